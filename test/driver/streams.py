"""The jobs of communicators that are bound to streams, and of the helper thread."""
import sys
from collections.abc import Iterator
from dataclasses import replace

from lib.comparison.processes import Mps

from . import emulated, hardware, jobs
from .expectations import NO_WARNING, Expectation, prints
from .forms import forcing_all
from .jobs import Job
from .nodes import spread
from .outcomes import Result, Task, judged
from .setting import ROOT, Setting

SIZES = "--max-bytes 60000"
MISTAKES = Job("stream-mistakes", 3, "stream_mistakes", expect=[prints(
    "each_message_names_its_cause", r"wait for its stream \(some buffers are in host memory\)",
    "a graph cannot hold a request", "but another has not", "is not a handle as %p prints it")])
WITHOUT_COMPONENT = Job("mpix-on-stock-open-mpi", 2, "mpix", variables={"OMPI_MCA_coll": "^gpu"})


def waits(reason: str) -> list[Expectation]:
    return [NO_WARNING, prints("the_report_says_that_calls_waited",
                               f"allreduce .* waited for the stream: {reason}")]


def emulated_jobs() -> Iterator[Job]:
    for name, ranks, layout in ("a-gpu-a-rank", 3, ""), ("pcie", 4, "--links pcie"), ("one", 1, ""):
        yield Job(f"streams-{name}", ranks, "streams enqueued mpix", {"ipc_min_zcopy": 4096},
                  [NO_WARNING], SIZES, rounds=4, layout=layout)
    # Several rings make programs that are too long for a kernel's arguments.
    for reductions, gathers, ranks, layout in (("oneshot", "bcast", 3, ""),
                                               ("direct", "ring", 8, "--links mi250x")):
        yield Job(f"streams-{reductions}-{gathers}", ranks, "enqueued",
                  forcing_all(reductions, gathers) | {"chunk_size": 1000}, [NO_WARNING],
                  "--max-bytes 20000", rounds=2, layout=layout)
    yield Job("streams-long", 2, "long_on_stream stream_resources", expect=[NO_WARNING])
    waiting = Job("", 4, "streams", options=SIZES, rounds=2)
    yield replace(waiting, name="streams-islands", expect=waits("pairs without peer access"),
                  layout="--links split")
    yield spread(2, replace(waiting, name="streams", expect=waits("the communicator spans nodes")))
    yield MISTAKES
    yield spread(2, replace(MISTAKES, ranks=4, expect=[]))
    yield WITHOUT_COMPONENT
    yield Job("stream-faults", 3, "stream_faults", expect=[prints(
        "each_message_names_its_cause", "an earlier collective on this stream has failed",
        "cannot set up the memory of a communicator")])
    yield Job("stream-mappings", 2, "stream_mappings",
              {"ipc_min_zcopy": 0, "allreduce_algorithm": "direct", "ipc_cache_size": "20M"})

    for name, layout in ("a-gpu-a-rank", ""), ("shared-gpu", "--gpus 1"):
        yield Job(f"background-{name}", 3, "background slow_rank sweeps", emulated.MAPPING,
                  [NO_WARNING], SIZES, layout=layout)
    yield Job("helper-thread", 2, "helper_thread", options=SIZES)
    yield Job("no-helper-thread", 2, "no_helper_thread", {"progress_thread": 0})


def hardware_tasks(setting: Setting, mps: Mps) -> Iterator[Task]:
    for name, shared in ("shared-mps", 1), ("launch-a-rank", 0):
        for job in (Job("streams", 4, "streams enqueued mpix long_on_stream", expect=[NO_WARNING],
                        options=hardware.SIZES, rounds=6),
                    Job("background", 3, "background slow_rank freed_memory", expect=[NO_WARNING],
                        options=hardware.SIZES), MISTAKES):
            task = hardware.placed(setting, mps, setting.flavour != "rocm", replace(
                job, name=f"{name}-{job.name}", parameters={"share_device": shared}))
            yield task.skipped("ROCm has no MPS") if shared and setting.flavour == "rocm" else task
    for library in "cupy", "torch":
        job = Job(f"{library}-stream", 3, "", {"share_device": 0}, [NO_WARNING],
                  program=[sys.executable, str(ROOT / "test/mpi/array_streams.py"), library])
        task = hardware.placed(setting, mps, setting.flavour != "rocm", job)
        yield hardware.needing(library, task)
    turns = waits("ranks share a GPU without MPS")
    for job in Job("streams", 3, "streams", expect=turns, rounds=2), WITHOUT_COMPONENT:
        yield hardware.placed(setting, mps, False, replace(job, name=f"shared-{job.name}"))


def header_task(setting: Setting) -> Task:
    """One program of a C file and a C++ file that both include it, and with no GPU runtime."""
    def run() -> Result:
        sources = {"header.c": "", "header_main.cpp": "int main() { return 0; }"}
        for name, text in sources.items():
            (setting.scratch / name).write_text(f"#include <mpix_stream.h>\n{text}\n")
        flags = f"-Wall -Wextra -Wpedantic -Werror -DOMPI_SKIP_MPICXX -I{ROOT}/include"
        finished = setting.run(["env", "-C", str(setting.scratch), "sh", "-c",
                                f"mpicc -std=c99 {flags} -c header.c &&"
                                f" mpicxx {flags} header_main.cpp header.o -o header"])
        return Result([judged("it_compiles_as_c_and_cpp_and_needs_no_library",
                              None if finished.status == 0 else "it does not")], finished)
    return Task("mpix-header", run)


def tasks(setting: Setting, mps: Mps) -> Iterator[Task]:
    yield header_task(setting)
    for job in emulated_jobs():
        task = jobs.task(setting, job)
        yield task if setting.emulated else task.skipped("it needs the emulator")
    for task in hardware_tasks(setting, mps):
        yield task.skipped("it needs a GPU") if setting.emulated else task
