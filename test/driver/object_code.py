"""What the compiler made of the component and the benchmark, where no run can tell."""
import platform
import re
import shutil
from collections.abc import Iterator

from .outcomes import Result, Task, judged
from .setting import Setting

# On cached memory a streaming load acts as an ordinary one, and a missing fence goes unnoticed.
INSTRUCTIONS = {
    "streaming_loads_of_16_bytes": r"\tmovntdqa\s.*%xmm",
    "streaming_loads_of_32_bytes": r"\tvmovntdqa\s.*%ymm",
    "streaming_loads_of_64_bytes": r"\tvmovntdqa\s.*%zmm",
    "a_fence_for_write_combined_memory": r"\tmfence\b",
}


def portable_benchmark(setting: Setting) -> Task:
    """Open MPI 5 has no MPIX_*_init, and many systems bind all of a program's symbols at once."""
    name = "the_benchmark_needs_no_extension_of_one_release"

    def run() -> Result:
        # Unlike objdump, nm reads objects that were compiled for optimisation at link time.
        finished = setting.run(["nm", str(setting.build / "tools/.libs/libbench.a")])
        found = re.findall(r"\bMPIX_\w+", finished.output)
        fault = ("nm shows no MPI call" if "MPI_Allreduce" not in finished.output
                 else f"it needs {', '.join(found)}" if found else None)
        return Result([judged(name, fault)])

    task = Task("benchmark-symbols", run, (name,))
    return task if shutil.which("nm") else task.skipped("it needs nm")


def tasks(setting: Setting) -> Iterator[Task]:
    yield portable_benchmark(setting)

    def run() -> Result:
        component = setting.build / "component/mca_coll_gpu.so"
        finished = setting.run(["objdump", "--disassemble", "--no-show-raw-insn", str(component)])
        if finished.status != 0:
            return Result([judged("objdump_reads_it", f"it {finished.ending()}")], finished)
        return Result([judged(name, None if re.search(pattern, finished.output)
                              else f"nothing in {component} matches {pattern}")
                       for name, pattern in INSTRUCTIONS.items()])

    task = Task("object-code", run, tuple(INSTRUCTIONS))
    if platform.machine() != "x86_64":
        yield task.skipped("it needs x86-64")
    else:
        yield task if shutil.which("objdump") else task.skipped("it needs objdump")
