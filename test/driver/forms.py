"""The jobs of the nonblocking and persistent forms, and of the collectives beside the first two."""
from collections.abc import Iterator
from dataclasses import replace

from lib.comparison.processes import Mps
from lib.comparison.results import COLLECTIVES, GATHERS

from . import faults, hardware, jobs
from .expectations import ALL_ON_KERNELS, NO_KERNELS, NO_WARNING, ONE_WARNING, Expectation, prints
from .jobs import Job
from .nodes import SHORT, SMALL, spread
from .outcomes import Finished, Task
from .setting import Setting

SERVED = (ALL_ON_KERNELS, NO_WARNING)
ALL = "--all --max-bytes 40000"
# What holds for the first two collectives when they block.
KINDS = "basic arguments communicators datatypes memory lifetime ordering placement"
WARMS_UP = prints("only_the_first_call_goes_below",
                  r"iallreduce +below +1 +100 ", r"iallreduce +direct +8 ")


def replanned(finished: Finished) -> str | None:
    plans = finished.output.count("wrote a plan for allreduce_init")
    return None if plans == 2 else f"two ranks wrote {plans} plans"


PLANS_ONCE = Expectation("a_persistent_request_keeps_its_plan", replanned)


def forcing_all(reductions: str, gathers: str) -> dict[str, object]:
    return {f"{name}_algorithm": gathers if name in GATHERS else reductions
            for name in COLLECTIVES}


def emulated_jobs() -> Iterator[Job]:
    for name, ranks, layout in (("a-gpu-a-rank", 3, ""), ("shared-gpus", 5, "--gpus 2"),
                                ("islands", 4, "--links split")):
        yield Job(f"every-form-{name}", ranks, "every_form", expect=SERVED, options=SHORT,
                  layout=layout)
        yield Job(f"requests-{name}", ranks, "requests relatives property", {"ipc_min_zcopy": 4096},
                  [NO_WARNING], ALL, layout=layout)
    yield Job("only-requests", 3, "only_requests", expect=[WARMS_UP])
    yield Job("kept-plan", 2, "kept_plan", {"verbose": 2}, [PLANS_ONCE])
    yield Job("contending-calls", 4, "contention", options="--threads")
    later = Job("later-work", 3, "first_use later_work", SMALL, [NO_WARNING], f"{SHORT} --threads")
    yield later
    yield replace(later, name="later-work-shared-gpu", layout="--gpus 1")
    yield spread(2, replace(later, ranks=4))
    yield Job("two-gpus-a-call", 2, "two_gpus")
    yield Job("no-side-stream", 2, "no_side_stream")
    yield Job("started-below", 2, "started_below", variables={"OMPI_MCA_coll_adapt_priority": "50"})
    yield Job("failed-requests", 2, "failed_requests request_memory")
    yield Job("tags", 2, "tags", {"report": 0},
              variables={"OMPI_MCA_pml": "ucx", "UCX_TLS": "posix,self"})
    yield Job("requests-one-rank", 1, "every_form requests", options=ALL)
    for form in "", "--nonblocking", "--persistent":
        yield Job(f"all-collectives{form[1:]}", 3, f"host_only {KINDS} threads footprint",
                  expect=[NO_WARNING], options=f"{ALL} {form} --threads", rounds=3)
    yield Job("mismatch-nonblocking", 3, "mismatch", options="--nonblocking")
    for reductions, gathers in ("oneshot", "ring"), ("direct", "bcast"), ("host", "host"):
        yield Job(f"all-{reductions}-{gathers}", 5, "property", forcing_all(reductions, gathers)
                  | {"chunk_size": 1000}, [NO_WARNING], ALL, layout="--gpus 4")
    yield spread(2, Job("every-form", 4, "every_form", SMALL, SERVED, SHORT))
    yield spread(3, Job("requests", 5, "requests relatives property"
                        " equal_shares_and_broadcasts_leave_gaps_alone_too", SMALL, [NO_WARNING],
                        f"--all {SHORT}", rounds=12, layout="--round-robin"))
    # The race that this looks for is lost about one time in six.
    copying = "a_communicator_may_be_copied_while_it_carries_device_calls " * 20
    yield spread(3, Job("copying", 5, copying, SMALL, layout="--round-robin"))

    failing = next(faults.emulated_jobs())
    yield replace(failing, name="failing-calls-nonblocking",
                  options=f"{failing.options} --all --nonblocking")
    yield Job("requests-lost-writes", 3, "only_requests", expect=[ONE_WARNING, NO_KERNELS],
              parameters={"allreduce_algorithm": "oneshot"},
              rank_1_variables={"COLL_GPU_EMU_CORRUPT": "drop"})
    yield Job("requests-without-shared-memory", 2, "requests", wrapper=faults.SMALL_SHM,
              expect=[ONE_WARNING, NO_KERNELS], variables=faults.WITHOUT_SHM, rounds=4)


def hardware_jobs() -> Iterator[Job]:
    for name, shared in ("shared-mps", 1), ("launch-a-rank", 0):
        parameters = {"share_device": shared}
        yield Job(f"{name}-every-form", 4, "every_form", parameters, SERVED, hardware.SIZES)
        yield Job(f"{name}-requests", 3, "requests relatives property ordering", parameters,
                  [NO_WARNING], f"{hardware.SIZES} --all", rounds=12)
        yield Job(f"{name}-later-work", 2, "later_work", parameters, [NO_WARNING],
                  f"{SHORT} --threads")
    yield Job("launch-a-rank-nonblocking", 2, "memory ordering threads", {"share_device": 0},
              [NO_WARNING], f"{ALL} --nonblocking --threads", rounds=4)


def tasks(setting: Setting, mps: Mps) -> Iterator[Task]:
    for job in emulated_jobs():
        task = faults.confined(jobs.task(setting, job)) if job.wrapper else jobs.task(setting, job)
        if job.name == "tags" and not setting.long:
            task = task.skipped("it needs --long")
        yield task if setting.emulated else task.skipped("it needs the emulator")
    for job in hardware_jobs():
        task = hardware.placed(setting, mps, setting.flavour != "rocm", job)
        yield task.skipped("it needs a GPU") if setting.emulated else task
