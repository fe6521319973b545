"""Tests that are programs of their own: unit tests, the emulator's, and those of the scripts."""
import os
import re
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from lib.comparison.results import COLLECTIVES

from . import jobs
from .expectations import KERNELS, ON_KERNELS, calls_by
from .jobs import Job
from .outcomes import Outcome, Result, Task, Verdict, judged, tap_outcomes
from .setting import ROOT, Setting

UNITTEST = re.compile(r"^(test\w+) \(.*\)(?:\n.*)? \.\.\. (ok|FAIL|ERROR|skipped)", re.MULTILINE)


def unit_task(setting: Setting, program: Path) -> Task:
    def run() -> Result:
        finished = setting.run([str(program)], {"CMOCKA_MESSAGE_OUTPUT": "TAP"})
        return Result(tap_outcomes(finished), finished)
    return Task(f"unit-{program.name}", run)


def selftest_task(setting: Setting) -> Task:
    job = Job("emulator-selftest", 1, "", layout="--gpus 4")
    program = setting.build / "test/emulator/selftest"
    task = Task(job.name, lambda: jobs.judge(job, jobs.launch(setting, job, [str(program)])))
    return task if program.exists() else task.skipped("it is not built")


def python_task(setting: Setting, script: Path) -> Task:
    def run() -> Result:
        finished = setting.run([sys.executable, str(script), "--verbose"])
        verdicts = {"ok": Verdict.PASSED, "skipped": Verdict.SKIPPED}
        outcomes = [Outcome(name, verdicts.get(word, Verdict.FAILED))
                    for name, word in UNITTEST.findall(finished.output)]
        if not outcomes or finished.status != 0:
            outcomes.append(judged("runs_to_its_end", f"it {finished.ending()}"))
        return Result(outcomes, finished)
    return Task(script.stem, run)


def example_task(setting: Setting, name: str, command: str, *collectives: str) -> Task:
    def run() -> Result:
        program, *arguments = command.split()
        finished = jobs.launch(setting, Job("", 3, ""),
                               [str(setting.build / "examples" / program), *arguments])
        served = all(calls_by(finished, each, KERNELS) for each in collectives)
        return Result([judged("it_finds_its_answer",
                              None if finished.status == 0 else f"it {finished.ending()}"),
                       judged(ON_KERNELS.name, None if served else "the report shows none")],
                      finished)
    return Task(name, run)


def benchmark_task(setting: Setting) -> Task:
    """The benchmark writes a row only for a result that it has checked."""
    def run() -> Result:
        finished = jobs.launch(setting, Job("", 3, ""), [
            str(setting.build / "tools/coll_gpu_bench"), "--collectives", ",".join(COLLECTIVES),
            "--forms", "blocking,nonblocking,persistent", "--overlap", "--sizes", "100,40K",
            "--budget", "0.001", "--floor-bytes", "0", "--format", "csv"])
        rows = len(re.findall(r"^\w+,(?:blocking|nonblocking|persistent),", finished.output, re.M))
        return Result([judged("it_checks_and_times_every_collective_in_every_form",
                              None if rows == 6 * len(COLLECTIVES) else f"it wrote {rows} rows")],
                      finished)
    return Task("benchmark", run)


def stream_benchmark_task(setting: Setting) -> Task:
    def run() -> Result:
        finished = jobs.launch(setting, Job("", 2, ""), [
            str(setting.build / "tools/coll_gpu_bench"), "--collectives", ",".join(COLLECTIVES),
            "--forms", "queued,graph", "--sizes", "100", "--budget", "0.001", "--floor-bytes", "0",
            "--format", "csv"])
        rows = len(re.findall(r"^\w+,(?:queued|graph),", finished.output, re.M))
        return Result([judged("it_checks_and_times_every_collective_on_a_stream",
                              None if rows == 2 * len(COLLECTIVES) else f"it wrote {rows} rows")],
                      finished)
    return Task("benchmark-on-a-stream", run)


def fortran_task(setting: Setting) -> Task:
    def run() -> Result:
        program, job = setting.scratch / "fortran", Job("", 3, "", expect=[ON_KERNELS])
        built = setting.run(["mpifort", "-Wall", "-Werror", str(ROOT / "test/mpi/in_place.f90"),
                             "-lamdhip64", "-o", str(program)])
        if built.status != 0:
            return Result([judged("it_compiles", "it does not")], built)
        return jobs.judge(job, jobs.launch(setting, job, [str(program)]))
    task = Task("fortran", run)
    if not setting.emulated:
        return task.skipped("it needs the emulator")
    return task if shutil.which("gfortran") else task.skipped("no gfortran")


def tasks(setting: Setting) -> Iterator[Task]:
    units = sorted(path for path in (setting.build / "test/unit").glob("*")
                   if path.is_file() and os.access(path, os.X_OK))
    yield from (unit_task(setting, program) for program in units)
    if not units:
        yield Task("unit", lambda: Result([])).skipped("they are not built, and need cmocka")
    yield selftest_task(setting)
    yield from (python_task(setting, script) for script in sorted(ROOT.glob("test/test_*.py")))
    yield example_task(setting, "example", "cg 500", "allreduce", "allgatherv")
    yield example_task(setting, "example-stream", "cg 500 stream", "allreduce", "allgatherv")
    for task in (example_task(setting, "example-graph", "cg 500 graph", "allreduce", "allgatherv"),
                 stream_benchmark_task(setting)):
        yield task if setting.emulated else task.skipped("it needs a GPU for each rank, or MPS")
    yield example_task(setting, "example-transpose", "transpose 500", "alltoallw")
    yield benchmark_task(setting)
    yield fortran_task(setting)
