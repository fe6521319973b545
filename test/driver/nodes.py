"""The jobs of several nodes, on the emulator and on real GPUs."""
import random
from collections.abc import Iterator
from dataclasses import replace

from lib.comparison import cluster
from lib.comparison.processes import Mps

from . import hardware, jobs
from .emulated import GRAPHS, HEALTHY
from .expectations import (COLLECTIVES, KERNELS, NO_WARNING, Expectation, prints, report,
                           shortfall)
from .jobs import Job
from .outcomes import Finished, Outcome, Result, Task, Verdict
from .setting import Setting

# With these, a message of SHORT is sliced over the ranks of a node, in many chunks.
SMALL = {"net_whole_max": 64, "net_short_max": 512, "net_chunk_size": 2000}
SHORT = "--max-bytes 30000"
LEFT_TO_OTHERS = ("a_user_operation_that_does_not_commute_is_applied_in_rank_order"
                  " maxloc_gives_ties_to_the_lowest_index_and_spares_padding"
                  " a_reduction_of_a_type_with_gaps_leaves_them_alone")


def left_below(finished: Finished) -> str | None:
    ours = (*KERNELS, "host")
    return shortfall(finished, "allreduce", ours) or shortfall(finished, "allgatherv", ours)


def taken_from_below(finished: Finished) -> str | None:
    algorithms = {row.algorithm for row in report(finished)}
    return None if algorithms == {"below"} else f"the report has {sorted(algorithms)}"


# For jobs in which a node may have no stage that needs a kernel.
SERVED = (Expectation("device_calls_do_not_go_below", left_below), NO_WARNING)
ALL_BELOW = Expectation("every_call_goes_below", taken_from_below)
FAULT_MET = prints("the_fault_is_met",
                   *(rf"^# launches failed in [1-9]\d* trials of {name}" for name in COLLECTIVES))
BOTH_CALLS = prints("the_message_names_both_calls",
                    r"Rank 0: +i?allreduce of 100 bytes of MPI_FLOAT with MPI_SUM.*\n"
                    r" *Rank \d: .* with MPI_MAX")


def spread(nodes: int, job: Job) -> Job:
    counted = prints("the_job_has_that_many_nodes", f"^# the job has {nodes} nodes")
    return replace(job, name=f"nodes-{nodes}-{job.name}", expect=[*job.expect, counted],
                   layout=f"--nodes {nodes} {job.layout}")


def layout_jobs() -> Iterator[Job]:
    yield spread(2, Job("defaults", 4, "host_only basic nodes matching datatypes footprint",
                        expect=HEALTHY, options="--max-bytes 300000"))
    yield spread(2, Job("large", 4, "large footprint", expect=HEALTHY))
    yield spread(2, Job("many-blocks", 2, "many_blocks", expect=[NO_WARNING]))
    yield spread(2, Job("chunks", 4, "arguments communicators operations every_type memory lifetime"
                        " ordering placement footprint", SMALL, HEALTHY, SHORT, rounds=3))
    yield spread(3, Job("uneven-round-robin", 7, "basic nodes matching operations property", SMALL,
                        HEALTHY, SHORT, rounds=6, layout="--round-robin"))
    yield spread(5, Job("uneven", 7, "basic nodes property", SMALL | GRAPHS, HEALTHY, SHORT,
                        rounds=6))
    yield spread(5, Job("a-rank-each", 5, "basic arguments operations memory footprint", SMALL,
                        SERVED, SHORT))
    yield spread(2, Job("shared-gpus", 6, "basic nodes memory property footprint", SMALL, HEALTHY,
                        SHORT, rounds=6, layout="--gpus 2"))
    # In rendezvous, a send that blocks returns only once its receive has been started.
    yield spread(3, Job("rendezvous", 3, "basic nodes property", {"net_whole_max": 4096}, SERVED,
                        "--max-bytes 300000", rounds=6,
                        variables={"OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self,tcp",
                                   "OMPI_MCA_btl_tcp_eager_limit": "256",
                                   "OMPI_MCA_btl_tcp_rndv_eager_limit": "256"}))
    yield spread(3, Job("ob1", 5, "basic nodes matching operations property", SMALL, HEALTHY, SHORT,
                        rounds=6, variables={"OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self,tcp"}))
    yield spread(9, Job("trees", 11, "property relatives", SMALL, [NO_WARNING], f"--all {SHORT}",
                        rounds=12, layout="--round-robin"))
    yield spread(2, Job("threads", 4, "threads", SMALL, [NO_WARNING], f"{SHORT} --threads"))
    yield spread(2, Job("below", 3, LEFT_TO_OTHERS, expect=[ALL_BELOW], options=SHORT))


def names(collective: str, schedule: str) -> Expectation:
    return prints(f"the_report_names_the_schedule_of_{collective}",
                  rf"^coll/gpu: {collective} .* between nodes: {schedule}$")


def reduced_by_cpu(finished: Finished) -> str | None:
    long = [row for row in report(finished)
            if "by the CPU" in row.fallback and row.bytes > 1000 * row.calls]
    return f"the report has {long}" if long else None


def schedule_jobs() -> Iterator[Job]:
    named = [names("allreduce", "recursive halving, reduced by the GPU"),
             names("reduce", "binomial tree, reduced by the CPU"), names("bcast", "two trees"),
             names("allgather", "ring"), names("alltoallv", "combined by node"),
             names("alltoall", "pairwise"), names("scatterv", "linear"),
             prints("a_halo_exchange_has_its_reason",
                    "neighbor_alltoall .* no stages across nodes")]
    for nodes, ranks in (2, 4), (3, 6), (4, 8), (5, 5):
        yield spread(nodes, Job("volume", ranks, "node_volume", {"net_chunk_size": 65536},
                                [NO_WARNING, *named]))
    equal = Job("equal-parts", 6, "equal_parts", SMALL | {"net_chunk_size": 1000},
                [NO_WARNING, names("allgatherv", "ring")], SHORT)
    yield spread(2, equal)
    yield spread(3, replace(equal, layout="--gpus 1"))
    yield spread(2, replace(equal, name="equal-parts-mapped",
                            parameters=equal.parameters | {"ipc_min_zcopy": 0}))
    mismatch = Job("mismatch", 4, "mismatch", expect=[BOTH_CALLS], options="--max-bytes 300000")
    yield spread(2, mismatch)
    yield spread(2, replace(mismatch, name="changed-sizes", groups="changed_sizes",
                            parameters={"net_short_max": 512},
                            expect=[prints("the_message_names_the_cause", "^MPI_T must also")]))
    yield spread(3, replace(mismatch, options=f"{mismatch.options} --nonblocking",
                            variables={"OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self,tcp"}))
    yield spread(5, replace(mismatch, ranks=5))
    # UCX keeps early messages in a pool that grows by 128 segments, or 8 MiB with its defaults.
    yield spread(2, Job("many-requests", 4, "node_requests", {},
                        [Expectation("the_gpu_reduces_all_long_calls", reduced_by_cpu), NO_WARNING],
                        "--max-bytes 600000", variables={"UCX_TCP_RX_SEG_SIZE": "8k"}))
    yield spread(3, Job("stalled-request", 3, "stalled_request", {"net_chunk_size": "2M"}, [prints(
        "the_report_gives_the_reason", "outside MPI has the network staging.*by the CPU")]))
    yield spread(2, Job("cooling", 4, "cooling", expect=[prints(
        "the_report_gives_true_reasons", r"allreduce +below .* host buffers$",
        r"allreduce +host .* host buffers, in a call that asks whether any rank has device")]))


def fault_jobs() -> Iterator[Job]:
    for name, gpus in ("failing-launch", 2), ("failing-launch-shared-gpu", 1):
        yield spread(2, Job(name, 4, "failing_launch", SMALL, [FAULT_MET], SHORT,
                            layout=f"--gpus {gpus}"))
    yield spread(2, Job("rank-without-a-gpu", 3, "basic nodes", SMALL, options=SHORT,
                        rank_1_variables={"HIP_VISIBLE_DEVICES": "-1",
                                          "COLL_GPU_TEST_NO_GPU": "1"}))


def large_bar_jobs() -> Iterator[Job]:
    """Only here can the emulator's device pointers be handed to a PML."""
    yield spread(2, Job("large-bar", 4, "large_bar basic ordering", {"net_device_buffers": 0},
                        SERVED, SHORT, rounds=3, layout="--large-bar"))
    handed_over = Job("device-buffers", 5, "basic nodes property",
                      SMALL | {"net_device_buffers": 1}, SERVED, SHORT, rounds=6,
                      layout="--large-bar")
    yield spread(3, handed_over)
    yield spread(2, replace(handed_over, name="device-buffers-differ", ranks=4,
                            rank_1_variables={"OMPI_MCA_coll_gpu_net_device_buffers": "0"}))


def property_job(dice: random.Random, number: int) -> Job:
    nodes = dice.choice((2, 3, 4, 5))
    ranks = dice.randint(nodes, 7)
    chunk = dice.choice((16, 48, 1000, 4096, 1 << 20))
    parameters = {"net_chunk_size": chunk, "net_short_max": dice.choice((0, 100, 4096, 2 << 20)),
                  "share_device": dice.choice((0, 1))}
    layout = f"--gpus {dice.randint(1, 3)} {dice.choice(('', '--round-robin'))}"
    parameters["net_whole_max"] = dice.choice((0, 1000, 2 << 20))
    job = spread(nodes, Job("", ranks, "property footprint", parameters, SERVED,
                            f"--max-bytes {min(40 * chunk, 100000)}", rounds=8, layout=layout))
    return replace(job, name=f"nodes-property-{number}")


def emulated_jobs(seed: int, long: bool) -> Iterator[Job]:
    yield from layout_jobs()
    yield from schedule_jobs()
    yield from fault_jobs()
    yield from large_bar_jobs()
    for number in range(12 if long else 3):
        yield property_job(random.Random(f"{seed} nodes {number}"), number)


def hardware_jobs() -> Iterator[Job]:
    # Each node takes the GPU for its own. But kernels that wait for each other must all be resident
    # at once, and those of two nodes would deadlock if together they had more blocks than fit.
    fitting = {"max_blocks": 12}
    chunked = fitting | {"net_chunk_size": 65536}
    yield spread(2, Job("gpu", 5, "basic nodes matching operations memory property large", fitting,
                        HEALTHY, hardware.SIZES, rounds=6, slots=(3, 2)))
    yield spread(3, Job("gpu", 6, "node_volume mismatch exchange_property relatives equal_parts",
                        chunked, [BOTH_CALLS], hardware.SIZES, rounds=6, slots=(2, 2, 2)))
    yield spread(4, Job("gpu", 8, "basic nodes property", chunked, HEALTHY,
                        hardware.SIZES, rounds=6, slots=(2, 2, 2, 2)))


def unless_unjoinable(task: Task) -> Task:
    """The btl/tcp of 6.0's release candidates cannot join emulated nodes, with or without us."""
    def run() -> Result:
        result = task.run()
        if result.finished and "Unable to find reachable pairing" in result.finished.output:
            return Result([Outcome("", Verdict.SKIPPED, "btl/tcp finds no way between the nodes")])
        return result
    return task._replace(run=run)


def tasks(setting: Setting, mps: Mps) -> Iterator[Task]:
    for job in emulated_jobs(setting.seed, setting.long):
        task = jobs.task(setting, job)
        if job.variables.get("OMPI_MCA_pml") == "ob1":
            task = unless_unjoinable(task)
        yield task if setting.emulated else task.skipped("it needs the emulator")
    for job in hardware_jobs():
        task = hardware.placed(setting, mps, setting.flavour != "rocm", job)
        reason = "it needs a GPU" if setting.emulated else cluster.why_impossible()
        yield task.skipped(reason) if reason else task
