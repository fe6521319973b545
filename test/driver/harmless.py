"""A program gets the results that it would get without us, and its own use of the GPU is safe."""
import shutil
from collections.abc import Iterator
from dataclasses import replace

from lib.comparison.processes import Mps

from . import hardware, jobs
from .emulated import HEALTHY, MAPPING
from .expectations import NO_WARNING, ONE_WARNING, prints
from .jobs import Job
from .nodes import SHORT, SMALL, spread
from .outcomes import Result, Task
from .setting import Setting

NAMES_BUFFER = prints("the_message_names_the_cause", "its send buffer", "its receive buffer")


def release(number: int) -> dict[str, str]:
    return {"COLL_GPU_EMU_RELEASE": str(number)}


def common_jobs() -> Iterator[Job]:
    """For the emulator and for a real GPU."""
    yield Job("results", 3, "results late_input", expect=[NO_WARNING])
    yield Job("long-scatter", 2, "long_scatter", expect=[NO_WARNING])
    yield Job("bad-buffers", 3, "bad_buffers", expect=[NAMES_BUFFER])
    yield Job("eager-bits", 4, "eager_bits", {"eager": 1}, [NO_WARNING])
    yield Job("captures", 2, "captures", expect=[NO_WARNING])
    yield Job("resident", 2, "resident", expect=[NO_WARNING])
    yield Job("wait-for-none", 2, "wait_for_none", {"wait_for": "none"}, [NO_WARNING])
    yield Job("wait-for-device", 2, "wait_for_device", {"wait_for": "device"}, [NO_WARNING])


def emulated_jobs() -> Iterator[Job]:
    for job in common_jobs():
        yield job
        if job.name in ("results", "long-scatter", "captures", "resident"):
            yield replace(job, name=f"{job.name}-shared-gpu", layout="--gpus 1")
    yield spread(2, Job("results", 4, "results", SMALL, [NO_WARNING], SHORT))
    yield spread(2, Job("bad-buffers", 4, "bad_buffers", SMALL, [NAMES_BUFFER]))
    yield spread(2, Job("captures", 4, "captures", SMALL, [NO_WARNING], SHORT))
    ring = prints("a_ring_was_chosen", r"allreduce +ring")
    rings: dict[str, jobs.Parameters] = {"auto": {"step_latency": 0.05},
                                         "ring": {"allreduce_algorithm": "ring"}}
    for name, parameters in rings.items():
        yield Job(f"mapping-bits-{name}", 7, "mapping_bits", parameters, [NO_WARNING, ring],
                  "--max-bytes 600000", layout="--gpus 4 --links islands")
    yield Job("late-self-test", 2, "late_test", expect=HEALTHY,
              rank_1_variables={"COLL_GPU_EMU_FIRST_LAUNCH_DELAY": "3"})
    yield Job("unread-error", 2, "unread_error", MAPPING, [NO_WARNING], variables=release(700))
    for name, gpus in ("a-gpu-a-rank", 3), ("shared-gpu", 1):
        yield Job(f"rocm-602-{name}", 3, "basic ordering late_input rocm_habits pool_export",
                  MAPPING, HEALTHY, rounds=2, layout=f"--gpus {gpus}", variables=release(602))
    yield Job("over-pcie", 2, "over_pcie", MAPPING, HEALTHY, layout="--links pcie")
    yield Job("partitions", 2, "basic", {"show_node": 1},
              [prints("their_link_is_direct", r"links: - fabric")],
              variables=release(602) | {"COLL_GPU_EMU_PARTITIONS": "2"})
    yield Job("refused-mapping", 2, "refused_mapping", MAPPING,
              [ONE_WARNING,
               prints("it_gives_both_cures", "IPC_MODE_LEGACY=0", "network namespace")])


def second_runtime_task(setting: Setting) -> Task:
    def run() -> Result:
        copy = setting.scratch / "libhsa-runtime64.so.0"
        shutil.copy(setting.build / "test/emulator/.libs/libamdhip64.so", copy)
        named = prints("the_warning_names_it", f"The program's: +{copy}")
        return jobs.run(setting, Job("", 2, "two_runtimes", expect=[ONE_WARNING, named],
                                     variables={"COLL_GPU_TEST_SECOND_RUNTIME": str(copy)}))
    task = Task("two-runtimes", run)
    return task if setting.flavour == "emulator" else task.skipped("it needs the plain emulator")


def hardware_tasks(setting: Setting, mps: Mps) -> Iterator[Task]:
    own_context = [Job("own-context", 2, "own_context")] if setting.flavour == "cuda" else []
    for prefix, shared in ("shared", 1), ("launch-a-rank", 0):
        for job in (*common_jobs(), *own_context):
            yield hardware.placed(setting, mps, not shared and setting.flavour != "rocm", replace(
                job, name=f"{prefix}-{job.name}",
                parameters={**job.parameters, "share_device": shared}))


def tasks(setting: Setting, mps: Mps) -> Iterator[Task]:
    for job in emulated_jobs():
        task = jobs.task(setting, job)
        yield task if setting.emulated else task.skipped("it needs the emulator")
    yield second_runtime_task(setting)
    for task in hardware_tasks(setting, mps):
        yield task.skipped("it needs a GPU") if setting.emulated else task
