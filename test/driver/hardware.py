"""The jobs for real GPUs. One card is enough: under MPS it stands in for a GPU a rank."""
import importlib.util
import shutil
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import replace

from lib.comparison.processes import MPS_CONTROL, Mps

from . import jobs
from .emulated import FORCED, HEALTHY
from .expectations import NO_WARNING, ON_KERNELS, prints
from .jobs import EVERYDAY, Job, forcing, served_as_forced
from .outcomes import Outcome, Result, Task, Verdict
from .setting import ROOT, Setting

SIZES = "--max-bytes 1500000"
SANITIZER = "compute-sanitizer"


def default_jobs(prefix: str) -> Iterator[Job]:
    yield Job(f"{prefix}-2", 2, "basic large many_blocks threads churn crowd mismatch",
              expect=[ON_KERNELS],
              options=f"{SIZES} --threads", rounds=10)
    for ranks, groups in ((3, f"{EVERYDAY} every_type halves"), (4, "memory property"),
                          (8, "basic large")):
        yield Job(f"{prefix}-{ranks}", ranks, groups, expect=HEALTHY, options=SIZES, rounds=10)


def forced_jobs() -> Iterator[Job]:
    groups = {2: "large", 3: "every_type ordering large", 4: "lifetime", 8: "large"}
    yield Job("launch-a-rank-auto-4", 4, f"{EVERYDAY} property large halves", {"share_device": 0},
              HEALTHY, SIZES, rounds=8)
    yield Job("launch-a-rank-soak", 3, "soak", {"share_device": 0}, options="--max-bytes 100000")
    for ranks in groups:
        for allreduce, allgatherv in FORCED:
            more = "rank_order" if allreduce != "ring" else ""
            if allreduce in ("direct", "ring") or ranks == 3:
                more += f" {groups[ranks]}"
            yield Job(f"launch-a-rank-{allreduce}-{allgatherv}-{ranks}", ranks, f"property {more}",
                      forcing(allreduce, allgatherv) | {"share_device": 0},
                      [*served_as_forced(allreduce, allgatherv), NO_WARNING], SIZES, rounds=8)


def placed(setting: Setting, mps: Mps, wanted: bool, job: Job) -> Task:
    """Runs the job under the private MPS daemon, or away from any."""
    # Some groups exist only on the emulator. This finds such a slip on a machine without a GPU too.
    unknown = set(job.groups.split()) - set(setting.groups)
    if unknown:
        raise LookupError(f"job {job.name} names {sorted(unknown)}, which this build lacks")

    def run() -> Result:
        try:
            mps.start() if wanted else mps.stop()
        except (OSError, subprocess.SubprocessError) as error:
            return Result([Outcome("", Verdict.SKIPPED, f"MPS does not start: {error}")])
        result = jobs.run(setting, replace(job, variables={**job.variables, **mps.variables()}))
        if result.finished is None or result.finished.status != 0:
            mps.stop()  # a client that was killed can leave the server unusable
        return result

    task = jobs.task(setting, job)._replace(run=run, serial=True)
    return task if shutil.which(MPS_CONTROL) or not wanted else task.skipped("no MPS")


def needing(library: str, task: Task) -> Task:
    found = all(map(importlib.util.find_spec, (library, "mpi4py")))
    return task if found else task.skipped(f"no {library} or no mpi4py")


def arrays_task(setting: Setting, name: str, library: str, **variables: str) -> Task:
    job = Job(name, 3, "", expect=HEALTHY, variables=variables,
              program=[sys.executable, str(ROOT / "test/mpi/arrays.py"), library])
    return needing(library, jobs.task(setting, job))


def memcheck_task(setting: Setting) -> Task:
    """Ranks share the launch: the tool runs kernels one at a time, so none may wait."""
    tool = shutil.which(SANITIZER) or shutil.which(SANITIZER, path="/usr/local/cuda/bin")
    # Asking the runtime about a host pointer is an API error, and is meant.
    wrapper = [str(tool), "--tool", "memcheck", "--report-api-errors", "no",
               "--error-exitcode", "9"]
    clean = prints("memcheck_finds_no_error", "ERROR SUMMARY: 0 errors")
    task = jobs.task(setting, Job("memcheck", 2, "basic arguments every_type memory",
                                  expect=[*HEALTHY, clean], wrapper=wrapper))
    return task if tool else task.skipped(f"no {SANITIZER}")


def tasks(setting: Setting, mps: Mps, memcheck: bool) -> Iterator[Task]:
    hidden = {f"{runtime}_VISIBLE_DEVICES": "-1" for runtime in ("CUDA", "HIP")}
    yield arrays_task(setting, "cupy", "cupy")
    yield arrays_task(setting, "torch", "torch")
    yield arrays_task(setting, "torch-expandable", "torch",
                      PYTORCH_CUDA_ALLOC_CONF="expandable_segments:True")
    if memcheck:
        yield memcheck_task(setting)
    for job in (*default_jobs("shared"), Job("shared-huge", 2, "huge", expect=HEALTHY),
                Job("shared-rank-without-a-gpu", 3, "basic",
                    rank_1_variables=hidden | {"COLL_GPU_TEST_NO_GPU": "1"})):
        yield placed(setting, mps, False, job)
    for job in default_jobs("shared-mps"):
        yield placed(setting, mps, True, job)
    # AMD's GPUs run several processes' kernels at once without a daemon.
    for job in forced_jobs():
        yield placed(setting, mps, setting.flavour != "rocm", job)
