"""The memory that applications pass is mapped where that is safe, and the report says why not."""
from collections.abc import Iterator
from dataclasses import replace

from lib.comparison.processes import Mps

from . import emulated, hardware, jobs
from .expectations import NO_WARNING, Expectation, prints
from .harmless import release
from .jobs import Job
from .nodes import SHORT, SMALL, spread
from .outcomes import Task
from .setting import Setting

# With memory this slow, the selector takes mapped buffers wherever it can have them.
MAPPING = emulated.MAPPING | {"memory_bandwidth": 0.001}
ANYWHERE = "application_memory many_allocations most_of_the_gpu virtual_memory"


def explains(name: str, text: str) -> Expectation:
    return prints(f"the_report_explains_{name}", rf"^coll/gpu: +allreduce .*staged: .*{text}")


MAPPED_ROW = prints("the_report_has_a_row_of_mapped_calls", r"allreduce +direct +\d+ +\d+$")
EXPLAINED = (NO_WARNING, MAPPED_ROW, explains("no_room", "no room.*set ipc_cache_size"),
             explains("unexportable_memory", "cannot be exported; allocate"))
TAKING_TURNS = Job("taking-turns", 3, "taking_turns", {"host_max": "64K"},
                   [NO_WARNING, prints("the_report_says_why", "allreduce +host .*be exported")])


def emulated_jobs() -> Iterator[Job]:
    for name, gpus in ("a-gpu-a-rank", 3), ("shared-gpu", 1), ("3-ranks-on-2-gpus", 2):
        layout = f"--gpus {gpus}"
        yield Job(f"application-memory-{name}", 3,
                  f"{ANYWHERE} fresh_buffers filling_up virtual_mappings", MAPPING,
                  [*EXPLAINED, explains("first_use", "first use.*reuse"),
                   explains("a_peers_failure", "could not map")],
                  layout=layout, variables=release(700))
        yield Job(f"own-cache-size-{name}", 3, "small_cache no_thrashing",
                  MAPPING | {"ipc_cache_size": "16M"},
                  [NO_WARNING, explains("a_small_cache", "do not fit ipc_cache_size; raise")],
                  layout=layout)
    yield Job("large-cache", 2, "large_cache", MAPPING | {"ipc_cache_size": "48G"}, [NO_WARNING])
    yield replace(TAKING_TURNS, layout="--gpus 1")
    for links in "full", "none":
        yield Job(f"several-gpus-{links}", 3, "several_gpus", expect=[NO_WARNING],
                  layout=f"--links {links}")
    yield spread(2, Job("several-gpus", 4, "several_gpus", SMALL, [NO_WARNING], SHORT))


def hardware_tasks(setting: Setting, mps: Mps) -> Iterator[Task]:
    cuda = setting.flavour != "rocm"
    job = Job("", 3, ANYWHERE, MAPPING, EXPLAINED)
    yield hardware.placed(setting, mps, False, replace(job, name="shared-application-memory"))
    yield hardware.placed(setting, mps, cuda, replace(
        job, name="launch-a-rank-application-memory", parameters=MAPPING | {"share_device": 0}))
    yield hardware.placed(setting, mps, False, replace(TAKING_TURNS, name="shared-taking-turns"))


def tasks(setting: Setting, mps: Mps) -> Iterator[Task]:
    for job in emulated_jobs():
        task = jobs.task(setting, job)
        yield task if setting.emulated else task.skipped("it needs the emulator")
    for task in hardware_tasks(setting, mps):
        yield task.skipped("it needs a GPU") if setting.emulated else task
