"""The names that runs and tables share, and the CSV between them."""
import csv
import re
from pathlib import Path
from typing import NamedTuple

Row = dict[str, str]

OURS = "ours"
PEERS = ("ompi5", "ucc", "nccl")
BASELINE = "staged"
FIRST_COLLECTIVES = ("allreduce", "allgatherv")
GATHERS = ("allgatherv", "allgather", "bcast")  # that have ring and bcast
REDUCTIONS = ("allreduce", "reduce", "reduce_scatter", "reduce_scatter_block")  # that have ring
ACROSS_NODES = (*FIRST_COLLECTIVES, "allgather", "bcast", "reduce", "reduce_scatter",
                "reduce_scatter_block")
EXCHANGES = ("alltoall", "alltoallv", "alltoallw", "gather", "gatherv", "scatter", "scatterv")
NEVER_SLOWER = ("scan", "exscan", "neighbor_allgather", "neighbor_allgatherv", "neighbor_alltoall",
                "neighbor_alltoallv", "neighbor_alltoallw")  # than any peer, or staging by hand
COLLECTIVES = (*ACROSS_NODES, *EXCHANGES, *NEVER_SLOWER)
SOLVER = "solver"  # in place of a collective; its size is that of a vector
FORMS = ("nonblocking", "persistent")  # beside the blocking one
STREAM_FORMS = {"queued": 1.4, "graph": 1.5}  # with their targets, over NCCL in the same form
GRAPH_TARGET_UP_TO = 1 << 20
RELATIVES_SPEED_UP = 1.3  # the target of the other collectives across nodes, in any layout
EXCHANGE_SPEED_UP, EXCHANGE_FLOOR = 1.5, 1.2
TRANSPOSE_TARGET = 1.5  # of alltoallw, against our own alltoall
REQUEST_ALLOWANCE = 2.0  # microseconds beyond a blocking call
FLOOR_TARGET = 1.25
FORCED_TARGET = 1.1
# The aims of the first collectives: with a launch a rank, and then when ranks share the GPU.
SPEED_UP_AIM, FLOOR_AIM = 1.8, 1.2
SHORT_AIM, SHORT_UP_TO = 1.5, 64 << 10
LONG_AIM, LONG_FROM = 1.1, 64 << 20
NODES_AIM, NODES_AIM_FROM = 2.0, 1 << 20
TRANSPORTS = ("tcp", "any", "ipc")

# A row is a measurement, or else has no collective and a note on what went wrong with a run.
COLUMNS = ("contender", "layout", "algorithm", "mps", "ranks", "collective", "counts", "buffers",
           "memory", "in_place", "bytes", "calls", "time_us", "floor_us", "launch_us",
           "copy_gb_per_s", "note")
OPTIONAL_COLUMNS = ("form", "hidden_pct", "written")  # a file may lack these
UNVERIFIED = "unverified"


class Layout(NamedTuple):
    mps: bool
    share_device: bool
    speed_up: float  # the target, over the fastest peer


LAYOUTS = {
    "launch-a-rank": Layout(mps=True, share_device=False, speed_up=1.5),
    "shared-mps": Layout(mps=True, share_device=True, speed_up=2.0),
    "shared": Layout(mps=False, share_device=True, speed_up=2.0),
}


class Usage(NamedTuple):
    """How a program holds and fills its buffers, in the benchmark's words."""
    buffers: str
    memory: str
    written: bool = False


SETTINGS = {
    "plain": Usage("reused", "rounded"),
    "odd": Usage("reused", "device"),
    "arena": Usage("reused", "arena"),
    "many": Usage("many", "rounded"),
    "virtual": Usage("reused", "virtual"),
    "pool": Usage("reused", "pool"),
    "written": Usage("reused", "rounded", written=True),
}
AS_FAST_AS_PLAIN = ("arena", "many", "virtual")
PLAIN_TARGET, PLAIN_ALLOWANCE = 1.15, 1.5  # of those: a factor, or microseconds
UNEXPORTED_SPEED_UP, UNEXPORTED_UP_TO = 1.5, 1 << 20  # of a pool; beyond that size it is 1


class Nodes(NamedTuple):
    """A layout of several nodes. Its name, such as 2x4-tcp, is in every contender's rows."""
    number: int
    ranks: int  # of each
    transport: str

    def __str__(self) -> str:
        return f"{self.number}x{self.ranks}-{self.transport}"

    @staticmethod
    def named(name: str) -> "Nodes | None":
        match = re.fullmatch(rf"([1-9]\d*)x([1-9]\d*)-({'|'.join(TRANSPORTS)})", name)
        return Nodes(int(match[1]), int(match[2]), match[3]) if match else None

    @property
    def limited(self) -> bool:
        return self.transport == "tcp"

    @property
    def one_machine(self) -> bool:
        """Whether UCX may see that the nodes are one machine, and so use its memory and its GPU."""
        return self.transport == "ipc"

    @property
    def slots(self) -> list[int]:
        return [self.ranks] * self.number


class Failure(Exception):
    """Ends the script with a message."""


def yes_no(value: bool) -> str:
    return "yes" if value else "no"


def read_rows(path: Path) -> list[Row]:
    with path.open(newline="", errors="replace") as file:
        reader = csv.DictReader(file, restval="")
        if not set(COLUMNS) <= set(reader.fieldnames or ()):
            raise Failure(f"{path} was not written by scripts/compare: its columns differ")
        rows = list(reader)
    for line, row in enumerate(rows, start=2):
        if row["collective"] and not is_measurement(row):
            raise Failure(f"{path}, line {line}: not a measurement")
    return rows


def is_measurement(row: Row) -> bool:
    def positive(text: str) -> bool:
        return re.fullmatch(r"\d+(\.\d+)?", text) is not None and float(text) > 0

    return (row["ranks"].isdecimal() and row["bytes"].isdecimal() and positive(row["time_us"])
            and (not row["floor_us"] or positive(row["floor_us"]))
            and re.fullmatch(r"(-?\d+(\.\d+)?)?", row.get("hidden_pct", "")) is not None)
