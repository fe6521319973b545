"""The component beside Open MPI's others, on ranks that differ, and in jobs that change."""
import re
import signal
from collections.abc import Iterator
from dataclasses import replace

from . import jobs
from .emulated import HEALTHY
from .expectations import NO_WARNING, ONE_WARNING, prints
from .jobs import Job
from .nodes import SHORT, spread
from .outcomes import Outcome, Result, Task, Verdict, judged
from .parameters import refused
from .setting import Setting
from .site_tools import check, inactive

# What selects each of them, below us or above.
OTHERS = {"han": {"coll_han_priority": 50},
          "adapt": {"coll_adapt_priority": 50},
          "sm": {"coll_sm_priority": 50},
          "xhc": {"coll_xhc_priority": 50},
          "sync": {"coll_sync_barrier_before": 3, "coll_sync_barrier_after": 2},
          "monitoring": {"pml_monitoring_enable": 1}}
CASES = "basic communicators a_user_operation_that_does_not_commute_is_applied_in_rank_order"
FAULT_TOLERANT = "--with-ft ulfm"


def choosing(parameters: dict[str, int]) -> dict[str, str]:
    return {f"OMPI_MCA_{name}": str(value) for name, value in parameters.items()}


def crashed(result: Result) -> bool:
    return result.finished is not None and result.finished.status == 128 + signal.SIGSEGV


def beside(setting: Setting, name: str, job: Job) -> Task:
    def run() -> Result:
        """The coll/sync of 6.0's release candidates crashes at its first barrier."""
        result = jobs.run(setting, job)
        alone = replace(job, groups="basic", options=f"--host {job.options}",
                        variables={**job.variables, "OMPI_MCA_coll": "^gpu"})
        if crashed(result) and crashed(jobs.run(setting, alone)):
            return Result([Outcome("", Verdict.SKIPPED, f"{name} crashes without us too")])
        return result

    task = jobs.task(setting, job)._replace(run=run)
    return task if name in setting.components else task.skipped(f"this Open MPI has no {name}")


def above_others(setting: Setting) -> Iterator[Task]:
    for name, parameters in OTHERS.items():
        job = Job(f"beside-{name}", 4, f"host_only {CASES}", expect=[NO_WARNING], rounds=2,
                  options=f"--all {SHORT}", variables=choosing(parameters))
        if name != "han":
            yield beside(setting, name, job)
            continue
        # It leaves a communicator that has one rank on each node, or uneven nodes, to another.
        for ranks in 2, 3, 4:
            yield beside(setting, name, spread(2, replace(job, name=f"{job.name}-{ranks}",
                                                          ranks=ranks)))


def displaced(setting: Setting) -> Iterator[Task]:
    cure = prints("the_warning_gives_the_cure", "--mca coll_adapt_priority 94")
    variables = choosing({"coll_adapt_priority": 100})
    yield beside(setting, "adapt", Job("displaced", 2, "basic", expect=[ONE_WARNING, cure],
                                       options="--host", variables=variables))
    yield check(setting, inactive("displaced", "Lower that one's", **variables))


def differing_ranks(setting: Setting) -> Iterator[Task]:
    """Rank 0 ends the job in MPI_Init. Rank 1 skips the last fence there, because the mpirun of
    Open MPI 4.1 with PMIx 4.2 sometimes deadlocks if it kills ranks that are in a fence."""
    for name, variable, value, shown in (
            ("left-out", "coll", "^gpu", "not installed, or turned off"),
            ("turned-off", "coll_gpu_priority", "-1", "not installed, or turned off"),
            ("other-priority", "coll_gpu_priority", "20", "coll_gpu_priority=20")):
        yield refused(setting, Job(f"one-rank-{name}", 2, "",
                                   variables={"OMPI_MCA_async_mpi_init": "1"},
                                   rank_1_variables={f"OMPI_MCA_{variable}": value}),
                      prints("the_message_says_how_they_differ", f"Rank 1: +{shown}"))


def dead_rank_task(setting: Setting, job: Job) -> Task:
    def run() -> Result:
        finished = jobs.launch(setting, job, [setting.program, job.groups])
        survivors = len(re.findall(r"^# rank \d+ has survived", finished.output, re.MULTILINE))
        clean = survivors == job.ranks - 1 and not re.search(r"^# rank \d+:", finished.output, re.M)
        return Result([judged("the_others_get_an_error_and_go_on",
                              None if clean else f"{survivors} survived")], finished)
    return Task(job.name, run)


def where_built(setting: Setting, group: str, task: Task) -> Task:
    return task if group in setting.groups else task.skipped("this Open MPI is too old")


def changing_jobs(setting: Setting) -> Iterator[Task]:
    yield jobs.task(setting, Job("spawn", 1, "spawn", expect=[NO_WARNING], layout="--gpus 2",
                                 variables={"OMPI_MCA_btl": "self,tcp"}))
    revoked = Job("revoked", 3, "revoked", expect=HEALTHY, layout=FAULT_TOLERANT)
    yield where_built(setting, "revoked", jobs.task(setting, revoked))
    for gpus in 1, 3:
        yield where_built(setting, "dead_rank", dead_rank_task(setting, Job(
            f"dead-rank-on-{gpus}-gpus", 3, "dead_rank",
            layout=f"--gpus {gpus} {FAULT_TOLERANT}")))
    # Open MPI ignores the assertion in a job that has asked for no kinds of memory.
    yield where_built(setting, "host_assertion", jobs.task(setting, Job(
        "host-assertion", 2, "host_assertion",
        variables={"OMPI_MCA_mpi_memory_alloc_kinds": "mpi,system"})))


def tasks(setting: Setting) -> Iterator[Task]:
    for task in (*above_others(setting), *displaced(setting), *differing_ranks(setting),
                 *changing_jobs(setting)):
        yield task if setting.emulated else task.skipped("it needs the emulator")
