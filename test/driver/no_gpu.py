"""What a machine without a GPU can test of a build for CUDA or ROCm."""
import re
from collections.abc import Iterator

from . import jobs
from .expectations import NO_WARNING, prints
from .jobs import Job
from .outcomes import Task
from .parameters import BAD_VALUES
from .setting import Setting
from .site_tools import check, exits

NEEDS_NO_GPU = re.compile("|".join([
    "unit(-.*)?", "test_.*", "host-buffers.*", "release-.*", "object-code", "benchmark-symbols",
    "mpix-header", "ompi_info", "named-alone", "check-(left-out|turned-off|outranked|no-gpu)",
    *(f"bad-{name}" for name in BAD_VALUES)]))


def restricted(task: Task) -> Task:
    if NEEDS_NO_GPU.fullmatch(task.name):
        return task
    return task.skipped("it needs a GPU or the emulator")


def tasks(setting: Setting) -> Iterator[Task]:
    hidden = {f"{runtime}_VISIBLE_DEVICES": "-1" for runtime in ("CUDA", "HIP")}
    served = prints("its_calls_pass_through_the_component", r"^coll/gpu: \w+ +below")
    for form in "", "--nonblocking", "--persistent":
        yield jobs.task(setting, Job(f"host-buffers{form[1:]}", 3, "basic", {},
                                     [served, NO_WARNING], f"--host --all {form}", rounds=2,
                                     variables=hidden))
    yield check(setting, Job("check-no-gpu", 2, "", variables=hidden, expect=[
        exits(1), prints("it_says_why", "only 0 of the 2 ranks see a GPU")]))
