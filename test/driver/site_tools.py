"""coll_gpu_check, as a site runs it."""
from collections.abc import Iterator, Sequence

from . import jobs
from .expectations import Expectation, prints
from .jobs import Job
from .outcomes import Result, Task, judged
from .setting import Setting


def exits(status: int) -> Expectation:
    return Expectation(f"it_exits_with_{status}", lambda finished:
                       None if finished.status == status else f"it {finished.ending()}")


def run(setting: Setting, job: Job, tool: str, arguments: Sequence[str]) -> Result:
    quick = ["--quick"] if setting.emulated else []
    finished = jobs.launch(setting, job, [str(setting.build / "tools" / tool), *quick, *arguments])
    return Result([judged(each.name, each.fault(finished)) for each in job.expect], finished)


def check(setting: Setting, job: Job) -> Task:
    return Task(job.name, lambda: run(setting, job, "coll_gpu_check", []))


def inactive(name: str, why: str, **variables: str) -> Job:
    return Job(f"check-{name}", 2, "", variables=variables,
               expect=[exits(1), prints("it_says_why", f"not active on rank 0: .*{why}")])


def tasks(setting: Setting) -> Iterator[Task]:
    shown = prints("it_shows_the_node", r"node \S+ has 3 ranks on \d GPUs", r"rank 2: GPU \w+:")
    yield check(setting, Job("check", 3, "", layout="--gpus 2",
                             expect=[exits(0), shown, prints("it_finds_no_fault", "^no fault")]))
    yield check(setting, inactive("left-out", "leaves it out", OMPI_MCA_coll="^gpu"))
    yield check(setting, inactive("turned-off", "priority is -1", OMPI_MCA_coll_gpu_priority="-1"))
    yield check(setting, inactive("outranked", "priority above", OMPI_MCA_coll_gpu_priority="1"))

    lossy = check(setting, Job("check-lost-writes", 2, "",
                               expect=[exits(1), prints("it_names_the_fault", "FELL BACK")],
                               rank_1_variables={"COLL_GPU_EMU_CORRUPT": "drop"}))
    yield lossy if setting.emulated else lossy.skipped("it needs the emulator")
