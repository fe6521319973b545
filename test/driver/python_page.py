"""The programs of docs/python.md, run as the page has them, and the example that it describes."""
import ast
import re
import sys
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from lib.comparison.processes import Mps

from . import hardware, jobs
from .expectations import KERNELS, NO_WARNING, Expectation, prints, report
from .jobs import Job
from .outcomes import Finished, Result, Task, judged
from .setting import ROOT, Setting

PAGE = ROOT / "docs/python.md"
BLOCK = re.compile(r"^```python\n(# (\w+)\.py\n.*?)^```$", re.MULTILINE | re.DOTALL)
# Wider than BLOCK, to find what that would miss: any spelling of Python, or an import.
ANY_BLOCK = re.compile(r"^ *(?:```|~~~) *(?:py|\n(?:#.*\n)* *(?:import|from \S+ import) )",
                       re.MULTILINE | re.IGNORECASE)
LIBRARIES = ("cupy", "torch", "jax")
SMALL_MODEL = ("--layers", "3", "--width", "300", "--batch", "16")


class Program(NamedTuple):
    """A block of the page. Its first line names it, and that name begins with its library's."""
    text: str
    name: str

    @property
    def library(self) -> str:
        return self.name.partition("_")[0]


def programs() -> list[Program]:
    return [Program(*block) for block in BLOCK.findall(PAGE.read_text())]


def page_fault() -> str | None:
    found = programs()
    if len({program.name for program in found}) != len(ANY_BLOCK.findall(PAGE.read_text())):
        return "a block does not begin with ```python and a line '# NAME.py' of its own"
    if {program.library for program in found} != set(LIBRARIES):
        return f"the names must begin with each of {', '.join(LIBRARIES)}, and with nothing else"
    for program in found:
        try:
            tree = ast.parse(program.text, program.name)
            compile(tree, program.name, "exec")
        except SyntaxError as error:
            return str(error)
        if not any(isinstance(node, ast.Assert) for node in ast.walk(tree)):
            return f"{program.name} does not check its result"
    return None


def device_calls_fault(finished: Finished) -> str | None:
    """Also fails a call that waited for its stream, although a kernel served it."""
    rows = [row for row in report(finished)
            if row.collective == "allreduce" and not row.fallback.startswith("host buffers")]
    strays = [row for row in rows
              if row.algorithm not in KERNELS or "waited for the stream" in row.fallback]
    return f"it has {strays[0]}" if strays else None if rows else "the report shows none"


ENDS_WELL = Expectation("it_finds_its_answer", lambda finished: (
    None if finished.status == 0 else f"it {finished.ending()}"))
CHECKS = (ENDS_WELL, NO_WARNING, Expectation("device_calls_run_on_kernels", device_calls_fault))


def python_job(name: str, arguments: Sequence[str], expect: Sequence[Expectation]) -> Job:
    # The ranks may share a GPU, of which JAX would give each 75%.
    return Job(f"python-{name.replace('_', '-')}", 3, "", expect=expect, prints_tap=False,
               variables={"XLA_PYTHON_CLIENT_MEM_FRACTION": "0.05"},
               program=[sys.executable, "-B", "-m", "mpi4py", *arguments])


def gpu_jobs(setting: Setting) -> Iterator[tuple[str, Job]]:
    """Each with the library that it needs."""
    for program in programs():
        path = setting.scratch / f"{program.name}.py"
        path.write_text(program.text)
        yield program.library, python_job(program.name, [str(path)], CHECKS)
    yield "torch", python_job("training", [str(ROOT / "examples/data_parallel.py")], CHECKS)
    rows = prints("it_times_every_way", "^stream,", "^blocking,", "^staged,", "^none,")
    yield "torch", python_job("training-timed", [str(ROOT / "examples/time_data_parallel.py"),
                                                 *SMALL_MODEL], [ENDS_WELL, NO_WARNING, rows])


def tasks(setting: Setting, mps: Mps) -> Iterator[Task]:
    yield Task("python-page",
               lambda: Result([judged("every_block_is_extracted_and_compiles", page_fault())]))
    on_cpu = python_job("training-on-cpu", [str(ROOT / "examples/data_parallel.py"),
                                            "--device", "cpu", *SMALL_MODEL], [ENDS_WELL])
    yield hardware.needing("torch", jobs.task(setting, on_cpu))
    for library, job in gpu_jobs(setting):
        task = hardware.placed(setting, mps, setting.flavour != "rocm", job)
        yield (task.skipped("it needs a GPU") if setting.emulated
               else hardware.needing(library, task))
