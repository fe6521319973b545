"""The jobs in which Reduce, the scatters and the first stage across nodes take the ring."""
from collections.abc import Iterator
from dataclasses import replace

from lib.comparison.results import REDUCTIONS

from . import jobs
from .expectations import NO_WARNING
from .jobs import Job
from .nodes import SHORT, SMALL, spread
from .outcomes import Task
from .setting import Setting

FORCED: dict[str, object] = {f"{name}_algorithm": "ring" for name in REDUCTIONS}
# With this, auto takes the ring for messages that are short enough to emulate.
QUICK_STEPS: dict[str, object] = {"step_latency": 0.05}
MI250X = "--links mi250x"


def emulated_jobs() -> Iterator[Job]:
    forced = Job("", 4, "ring_results ring_bits property", FORCED | {"chunk_size": 1000},
                 [NO_WARNING], f"--all {SHORT}", rounds=12)
    yield replace(forced, name="ring-parts-a-gpu-a-rank")
    yield replace(forced, name="ring-parts-shared-gpus", ranks=7, layout="--gpus 3")
    yield replace(forced, name="ring-parts-one-gpu", ranks=3, layout="--gpus 1")
    yield replace(forced, name="ring-parts-launch-a-rank", ranks=5, layout="--gpus 2",
                  parameters=FORCED | {"share_device": 0})
    yield replace(forced, name="ring-parts-islands", layout="--links split")
    yield replace(forced, name="ring-parts-streams", groups="enqueued", rounds=2)
    yield replace(forced, name="ring-parts-rounds", groups="ring_rounds", parameters=FORCED)
    yield spread(2, replace(forced, name="ring-parts", ranks=7, groups="property",
                            parameters=FORCED | SMALL))
    yield spread(2, replace(forced, name="ring-equal-parts", ranks=6, groups="equal_parts",
                            parameters=FORCED | SMALL | {"allgather_algorithm": "ring"}))

    chosen = Job("ring-parts-mi250x", 8, "mi250x_parts ring_bits", QUICK_STEPS, [NO_WARNING],
                 "--max-bytes 200000", layout=MI250X)
    yield chosen
    stages = replace(chosen, ranks=16, groups="mi250x_stages")
    yield spread(2, stages)
    yield spread(2, replace(stages, name="ring-parts-mi250x-forced", parameters=FORCED))


def tasks(setting: Setting) -> Iterator[Task]:
    for job in emulated_jobs():
        task = jobs.task(setting, job)
        yield task if setting.emulated else task.skipped("it needs the emulator")
