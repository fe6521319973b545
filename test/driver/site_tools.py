"""coll_gpu_check and coll_gpu_tune, as a site runs them."""
import re
from collections.abc import Iterator, Sequence

from . import jobs
from .expectations import Expectation, calls_by, prints
from .jobs import Job
from .outcomes import Finished, Result, Task, judged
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


def tune_task(setting: Setting) -> Task:
    def tune_twice_and_use() -> Result:
        path = setting.scratch / "node.tune"
        job = Job("", 2, "", expect=[exits(0)])
        first = run(setting, job, "coll_gpu_tune", [str(path)])
        if not path.exists():
            return first
        text = path.read_text()
        again = run(setting, Job("", 2, "", expect=[exits(1)]), "coll_gpu_tune", [str(path)])
        rule = re.search(r"^coll_gpu_allreduce_rules=2:0:(\w+)", text, re.MULTILINE)
        solved = jobs.launch(setting, Job("", 2, "", tune=path),
                             [str(setting.build / "examples/cg"), "100"])
        followed = rule and solved.status == 0 and calls_by(solved, "allreduce", (rule[1],))
        kept = path.read_text() == text
        return Result([*first.outcomes, *again.outcomes,
                       judged("its_file_is_kept", None if kept else "it was overwritten"),
                       judged("mpirun_takes_its_file", None if followed else text)], solved)
    return Task("tune", tune_twice_and_use)


def not_as_ruled(finished: Finished) -> str | None:
    """The job makes two calls of 25 floats and two of 255."""
    calls = [calls_by(finished, "allreduce", (name,)) for name in ("ring", "oneshot")]
    return None if calls == [2, 2] else f"ring and oneshot served {calls}"


def tasks(setting: Setting) -> Iterator[Task]:
    shown = prints("it_shows_the_node", r"node \S+ has 3 ranks on \d GPUs", r"rank 2: GPU \w+:")
    yield check(setting, Job("check", 3, "", layout="--gpus 2",
                             expect=[exits(0), shown, prints("it_finds_no_fault", "^no fault")]))
    yield check(setting, inactive("left-out", "leaves it out", OMPI_MCA_coll="^gpu"))
    yield check(setting, inactive("turned-off", "priority is -1", OMPI_MCA_coll_gpu_priority="-1"))
    yield check(setting, inactive("outranked", "priority above", OMPI_MCA_coll_gpu_priority="1"))
    yield tune_task(setting)
    yield jobs.task(setting, Job(
        "rules", 2, "both_collectives_are_right_short_and_long",
        {"allreduce_rules": "2:0:ring,2:1000:oneshot,3:0:direct", "share_device": 0},
        [Expectation("auto_follows_the_rules", not_as_ruled)], "--max-bytes 1024"))

    lossy = check(setting, Job("check-lost-writes", 2, "",
                               expect=[exits(1), prints("it_names_the_fault", "FELL BACK")],
                               rank_1_variables={"COLL_GPU_EMU_CORRUPT": "drop"}))
    yield lossy if setting.emulated else lossy.skipped("it needs the emulator")
