"""Jobs in which something fails, dies or is late."""
import re
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from . import jobs
from .emulated import HEALTHY
from .expectations import NO_KERNELS, ONE_WARNING, prints
from .jobs import Job
from .outcomes import Result, Task, judged
from .setting import ROOT, Setting

NOT_CALLS = {"hipGetErrorString", "hipGetLastError", "hipPeekAtLastError"}
SMALL_SHM = ("unshare", "--user", "--map-root-user", "--mount", "sh", "-c",
             'mount -t tmpfs -o size=1M tmpfs /dev/shm && exec "$@"', "job")
WITHOUT_SHM = {"OMPI_MCA_btl": "self,tcp", "PMIX_MCA_gds": "hash"}


def runtime_calls() -> str:
    """Read from the source, so that a new call is tested without anyone adding it."""
    source = "".join(path.read_text() for path in (ROOT / "device").glob("*.c"))
    return ",".join(sorted(set(re.findall(r"\b(hip[A-Z]\w+|hsa_\w+)\(", source)) - NOT_CALLS))


def emulated_jobs() -> Iterator[Job]:
    variables = {"COLL_GPU_TEST_CALLS": runtime_calls()}
    met = prints("the_faults_are_met", r"^# [1-9]\d\d+ trials met their fault")
    parameters = {"ipc_min_zcopy": 4096, "ipc_latency": 0, "net_short_max": 512}
    for name, ranks, layout, launch in (("a-gpu-a-rank", 2, "", "plain"),
                                        ("shared-gpu", 3, "--gpus 2", "graph"),
                                        ("nodes", 3, "--nodes 2", "plain")):
        yield Job(f"failing-calls-{name}", ranks, "failing_calls",
                  parameters | {"launch": launch}, [met],
                  "--max-bytes 20000", layout=layout, variables=variables)
    # Only from ROCm 6.0 can memory that HSA fails to describe be mistaken for virtual memory.
    yield Job("failing-calls-rocm-604", 2, "failing_calls", parameters,
              [prints("the_faults_are_met", r"^# [1-9]\d* trials met their fault")],
              "--max-bytes 20000", variables={"COLL_GPU_TEST_CALLS": "hsa_amd_pointer_info",
                                              "COLL_GPU_EMU_RELEASE": "604"})
    yield Job("no-device-memory", 3, "no_device_memory", expect=[ONE_WARNING, NO_KERNELS])
    yield Job("no-pinned-memory", 3, "no_pinned_memory", expect=[ONE_WARNING, NO_KERNELS])
    named = prints("the_notice_names_the_late_rank", r"Waiting for ranks: 3$")
    yield Job("late-unasked", 4, "late privacy", expect=HEALTHY)
    yield Job("late-noticed", 4, "late", {"wait_notice": 0.5}, [named])
    yield Job("late-on-another-node", 2, "late", {"wait_notice": 0.5},
              [prints(named.name, r"Waiting for ranks: 1$")], layout="--nodes 2")


def killed_task(setting: Setting) -> Task:
    def run() -> Result:
        finished = jobs.launch(setting, Job("", 3, ""), [setting.program, "killed"])
        paths = set(map(Path, re.findall(r"^# shared memory in (\S+)$", finished.output, re.M)))
        deadline = time.monotonic() + 5
        while any(map(Path.exists, paths)) and time.monotonic() < deadline:
            time.sleep(0.1)
        left = [str(path) for path in paths if path.exists()]
        ended = None if finished.status not in (0, None) else f"it {finished.ending()}"
        clean = f"{left} remain" if left else None if len(paths) == 3 else "it named none"
        return Result([judged("the_job_ends", ended), judged("no_shared_memory_remains", clean)],
                      finished)
    return Task("killed-rank", run)


def confined(task: Task) -> Task:
    """For a job in which each rank has a /dev/shm of its own."""
    possible = subprocess.run([*SMALL_SHM, "true"], stderr=subprocess.DEVNULL).returncode == 0
    return task if possible else task.skipped("this system allows no new mount namespace")


def full_shm_task(setting: Setting) -> Task:
    return confined(jobs.task(setting, Job("no-shared-memory", 2, "basic", wrapper=SMALL_SHM,
                                           expect=[ONE_WARNING, NO_KERNELS],
                                           variables=WITHOUT_SHM)))


def small_shm_task(setting: Setting) -> Task:
    """All ranks share a /dev/shm of 1 MiB."""
    job = Job("small-dev-shm", 4, "basic", expect=HEALTHY, variables=WITHOUT_SHM, around=SMALL_SHM)
    return confined(jobs.task(setting, job))


def tasks(setting: Setting) -> Iterator[Task]:
    for task in (*(jobs.task(setting, job) for job in emulated_jobs()), killed_task(setting),
                 full_shm_task(setting), small_shm_task(setting)):
        yield task if setting.emulated else task.skipped("it needs the emulator")
