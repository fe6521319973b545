"""The jobs that need the emulator: several GPUs, chosen links, counted resources and faults."""
import random
from collections.abc import Iterator
from itertools import combinations

from .expectations import (COLLECTIVES, NO_KERNELS, NO_WARNING, ON_KERNELS, ONE_WARNING, falls_back,
                           prints)
from .jobs import EVERYDAY, Job, forcing, served_as_forced

HEALTHY = (ON_KERNELS, NO_WARNING)
# Between them, these force each algorithm of each collective.
FORCED = (("oneshot", "oneshot"), ("direct", "direct"), ("ring", "ring"), ("ring", "bcast"),
          ("host", "host"))
GRAPHS = {"launch": "graph"}
MAPPING = forcing("direct", "direct") | {"ipc_min_zcopy": 0, "ipc_latency": 0}


def everyday_jobs() -> Iterator[Job]:
    yield Job("a-gpu-a-rank", 4, f"host_only {EVERYDAY} every_type resources footprint",
              expect=HEALTHY)
    yield Job("one-gpu", 3, f"{EVERYDAY} every_type footprint", layout="--gpus 1", expect=HEALTHY)
    yield Job("6-ranks-on-4-gpus", 6, "basic memory lifetime property footprint",
              layout="--gpus 4", rounds=8, expect=HEALTHY)
    yield Job("own-gpu-only", 3, "basic lifetime property footprint", layout="--own-gpu-only",
              rounds=8, expect=HEALTHY)
    for release in "601", "700":
        yield Job(f"rocm-{release}", 3, f"host_only {EVERYDAY} footprint", layout="--gpus 2",
                  expect=HEALTHY, rounds=5, variables={"COLL_GPU_EMU_RELEASE": release})
    yield Job("one-rank", 1, "basic arguments operations datatypes memory property")
    yield Job("64-ranks", 64, "basic", options="--max-bytes 20000", expect=HEALTHY)
    yield Job("other-gpu-current", 3, "other_gpu footprint", expect=HEALTHY)
    yield Job("unreported", 3, "host_only basic communicators", {"report": 0}, [NO_WARNING],
              rank_1_variables={"OMPI_MCA_coll_gpu_report": "1"})
    yield Job("eager", 3, "host_only basic communicators", {"eager": 1}, HEALTHY)
    for completion in "flag", "stream":
        yield Job(f"completion-{completion}", 3, "basic ordering", {"completion": completion},
                  HEALTHY, rounds=5)
    yield Job("graphs", 3, "graphs basic ordering property reset", GRAPHS, HEALTHY,
              "--max-bytes 100000", rounds=2)
    yield Job("soak", 3, "soak", GRAPHS | {"ipc_min_zcopy": 1024, "ipc_latency": 0},
              rounds=2, options="--max-bytes 20000")
    yield Job("long-soak", 3, "soak", {"share_device": 0}, rounds=20, options="--max-bytes 100000")
    yield Job("threads", 3, "threads", options="--threads", expect=[NO_WARNING])
    yield Job("many-communicators", 3, "churn crowd footprint", expect=[NO_WARNING])
    for ranks, gpus in (3, 3), (11, 3):
        yield Job(f"halves-{ranks}", ranks, "halves", expect=HEALTHY, layout=f"--gpus {gpus}")
    yield Job("halves-on-the-host", 3, "halves", forcing("host", "host"))
    yield Job("large", 2, "large many_blocks footprint", expect=HEALTHY)


def mapping_jobs() -> Iterator[Job]:
    yield Job("mapped", 3, "mappings lifetime", MAPPING | {"ipc_cache_size": 1 << 32}, HEALTHY)
    yield Job("mapped-on-one-gpu", 3, "mappings", {"ipc_cache_size": 1 << 32}, HEALTHY,
              layout="--gpus 1")
    for size in 0, 1 << 20:
        yield Job(f"cache-of-{size}", 2, "small_cache lifetime", MAPPING | {"ipc_cache_size": size},
                  HEALTHY)


def fault_jobs() -> Iterator[Job]:
    yield Job("rank-without-a-gpu", 3, "basic memory",
              rank_1_variables={"HIP_VISIBLE_DEVICES": "-1", "COLL_GPU_TEST_NO_GPU": "1"})
    for call in "hipIpcGetMemHandle", "hipIpcOpenMemHandle":
        yield Job(f"failing-{call}", 3, "basic placement", expect=[ONE_WARNING],
                  rank_1_variables={"COLL_GPU_EMU_FAIL": call})
    for call in "InstantiateWithFlags:3", "ExecKernelNodeSetParams:2", "Launch:5":
        yield Job(f"failing-hipGraph{call.partition(':')[0]}", 2, "basic", GRAPHS,
                  [ON_KERNELS, ONE_WARNING],
                  rank_1_variables={"COLL_GPU_EMU_FAIL": f"hipGraph{call}"})
    yield Job("failing-every-launch", 2, "graph_fault", GRAPHS, [ONE_WARNING])
    yield Job("failing-later", 3, "late_fault basic", MAPPING, [ONE_WARNING])
    for corruption in "flip", "drop":
        yield Job(f"corrupt-{corruption}", 3, "basic", expect=[NO_KERNELS],
                  rank_1_variables={"COLL_GPU_EMU_CORRUPT": corruption})
    yield Job("after-failed-test", 3, "after_failed_test", expect=[ONE_WARNING],
              rank_1_variables={"COLL_GPU_EMU_CORRUPT": "drop"})
    for gpus in 1, 3:
        yield Job(f"reset-on-{gpus}-gpus", 3, "reset", expect=HEALTHY, layout=f"--gpus {gpus}")
    yield Job("shadow", 2, "shadow")
    yield Job("ranks-disagree", 3, "mismatch basic")
    yield Job("parameters-differ", 3, "parameter_mismatch",
              expect=[prints("the_message_names_the_parameter", "chunk_size")],
              rank_1_variables={"OMPI_MCA_coll_gpu_chunk_size": "4112"})


def topology_jobs() -> Iterator[Job]:
    for allgatherv in "ring", "bcast":
        yield Job(f"islands-{allgatherv}", 4, "islands volume", forcing("ring", allgatherv),
                  served_as_forced("ring", allgatherv), layout="--links split")
    yield Job("islands-direct", 4, "basic", forcing("direct", "direct"),
              [falls_back(collective) for collective in COLLECTIVES], layout="--links split")
    for links, ranks in ("mi250x", 8), ("none", 3):
        yield Job(f"links-{links}", ranks, "basic property", layout=f"--links {links}", rounds=6,
                  expect=[NO_WARNING])


def any_links(dice: random.Random, gpus: int, kinds: str) -> str:
    matrix = [["."] * gpus for _ in range(gpus)]
    for a, b in combinations(range(gpus), 2):
        matrix[a][b] = matrix[b][a] = dice.choice(kinds)
    return "/".join(map("".join, matrix))


def property_job(dice: random.Random, number: int, allreduce: str, allgatherv: str) -> Job:
    """A random node on which these algorithms can run. The first has a GPU for each rank."""
    ranks = dice.choice((3, 5, 7) if number % 2 == 0 else (2, 3, 4, 5, 6, 8))
    gpus = ranks if number % 3 == 0 else dice.randint(2, ranks)
    # Only the pipelines and the host can join GPUs that have no peer access.
    kinds = "124px" + (".." if allreduce in ("ring", "host") and number % 2 else "")
    layout = f"--gpus {gpus} --links {any_links(dice, gpus, kinds)}"
    layout += dice.choice(("", "", " --own-gpu-only"))

    chunk = dice.choice((16, 48, 1000, 4096, 20000, 1 << 20))
    parameters = forcing(allreduce, allgatherv) | {
        "share_device": int(number % 3 != 2), "chunk_size": chunk,
        "completion": dice.choice(("flag", "stream")),
        "ipc_min_zcopy": dice.choice((0, 4096, 1 << 30)),
        "launch": dice.choice(("graph", "plain"))}
    groups = ["property", "footprint"]
    groups += ["rank_order"] if allreduce != "ring" else []
    groups += ["volume"] if allreduce != "host" else []
    groups += ["every_type"] if number == 0 and allgatherv != "bcast" else []
    return Job(f"property-{allreduce}-{allgatherv}-{number}", ranks, " ".join(groups), parameters,
               [*served_as_forced(allreduce, allgatherv), NO_WARNING], layout=layout, rounds=12,
               options=f"--max-bytes {min(200 * chunk, 150000)}")


def jobs(seed: int, long: bool) -> Iterator[Job]:
    yield from everyday_jobs()
    yield from mapping_jobs()
    yield from fault_jobs()
    yield from topology_jobs()
    for allreduce, allgatherv in FORCED:
        for number in range(1 if allreduce == "host" else 12 if long else 4):
            dice = random.Random(f"{seed} {allreduce} {allgatherv} {number}")
            yield property_job(dice, number, allreduce, allgatherv)
