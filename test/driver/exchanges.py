"""The jobs of the all-to-alls, gathers, scatters, scans and neighbourhood collectives."""
from collections.abc import Iterator
from dataclasses import replace

from lib.comparison.processes import Mps

from . import hardware, jobs
from .expectations import NO_WARNING, prints
from .forms import forcing_all
from .harmless import release
from .jobs import Job
from .nodes import SMALL, spread
from .outcomes import Task
from .setting import Setting

RIGHT = "exchanges neighbours exchange_property"
ON_KERNELS = "exchanges_on_kernels neighbours_on_kernels"
SIZES = "--max-bytes 60000"
MISTAKES = Job("exchange-mistakes", 3, "exchange_mistakes", expect=[prints(
    "the_message_names_the_pair", r"Rank 2 sends \d+ bytes to rank \d, which expects \d+")])


def emulated_jobs() -> Iterator[Job]:
    for name, ranks, layout, more in (
            ("a-gpu-a-rank", 4, "", "exchanges_mapped exchange_volume"),
            ("one-gpu", 3, "--gpus 1", "exchanges_mapped"),
            ("shared-gpus", 5, "--gpus 2", ""), ("islands", 4, "--links split", "")):
        yield Job(f"exchanges-{name}", ranks, f"{ON_KERNELS} {RIGHT} {more} footprint",
                  expect=[NO_WARNING], options=SIZES, rounds=12, layout=layout,
                  variables=release(700))
    yield Job("exchanges-one-rank", 1, RIGHT, options=SIZES, rounds=6)
    yield Job("exchanges-on-stock-open-mpi", 3, "exchange_property", options=f"{SIZES} --host",
              variables={"OMPI_MCA_coll": "^gpu"})
    for reductions, gathers in ("oneshot", "ring"), ("direct", "bcast"), ("host", "host"):
        kernels = "" if gathers == "host" else "gathers_and_broadcasts_with_strides_run_on_kernels"
        yield Job(f"exchanges-{reductions}-{gathers}", 5, f"exchange_property {kernels}",
                  forcing_all(reductions, gathers) | {"chunk_size": 1000, "ipc_min_zcopy": 0},
                  [NO_WARNING], "--max-bytes 30000", rounds=10, layout="--gpus 4")
    yield Job("exchanges-eager", 3, "exchange_property", {"eager": 1}, [NO_WARNING], SIZES, 8)
    yield Job("exchanges-without-a-gpu", 3, "exchange_property", options="--max-bytes 2000000",
              rounds=3, rank_1_variables={"HIP_VISIBLE_DEVICES": "-1", "COLL_GPU_TEST_NO_GPU": "1"})
    yield MISTAKES
    yield spread(2, Job("exchanges", 4, RIGHT, expect=[NO_WARNING], options=SIZES, rounds=10))
    long = Job("long-exchanges", 5, "exchange_property", SMALL, [NO_WARNING], SIZES, rounds=25)
    yield spread(3, replace(long, layout="--round-robin"))
    yield spread(2, replace(long, parameters=SMALL | {"net_device_buffers": 1},
                            layout="--large-bar --gpus 2"))
    yield spread(5, replace(long, name="short-exchanges", ranks=7, parameters={},
                            options="--max-bytes 9000", rounds=15))
    yield spread(2, replace(MISTAKES, expect=[prints("the_message_names_the_cause",
                                                     r"the ranks' counts do not match")]))


def hardware_tasks(setting: Setting, mps: Mps) -> Iterator[Task]:
    for name, shared in ("shared-mps", 1), ("launch-a-rank", 0):
        for job in (Job("exchanges", 4, f"{ON_KERNELS} {RIGHT} exchanges_mapped",
                        expect=[NO_WARNING], options=hardware.SIZES, rounds=12),
                    Job("huge-exchange", 2, "huge_exchange", expect=[NO_WARNING]), MISTAKES):
            yield hardware.placed(setting, mps, setting.flavour != "rocm", replace(
                job, name=f"{name}-{job.name}", parameters={"share_device": shared}))


def tasks(setting: Setting, mps: Mps) -> Iterator[Task]:
    for job in emulated_jobs():
        task = jobs.task(setting, job)
        yield task if setting.emulated else task.skipped("it needs the emulator")
    for task in hardware_tasks(setting, mps):
        yield task.skipped("it needs a GPU") if setting.emulated else task
