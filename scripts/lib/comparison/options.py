"""The command line."""
import argparse
import re
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import TypeVar

from .cluster import MOST_NODES
from .results import (BASELINE, COLLECTIVES, FIRST_COLLECTIVES, FORMS, GATHERS, LAYOUTS, OURS,
                      PEERS, REDUCTIONS, SETTINGS, STREAM_FORMS, TRANSPORTS, Usage)

T = TypeVar("T")

CONTENDERS = (OURS, *PEERS, BASELINE)
ALGORITHMS = {"oneshot": COLLECTIVES, "direct": COLLECTIVES, "ring": (*REDUCTIONS, *GATHERS),
              "bcast": GATHERS, "host": COLLECTIVES}
DEFAULT_SIZES = [8, 4 << 10, 64 << 10, 1 << 20, 16 << 20, 64 << 20]
DEFAULT_SMALLEST = {name: 4 << 10 for name in COLLECTIVES if name != "allreduce"}


def size(text: str) -> int:
    match = re.fullmatch(r"(\d+)([KMG]?)", text.upper())
    value = int(match[1]) << {"": 0, "K": 10, "M": 20, "G": 30}[match[2]] if match else 0
    if value == 0 or value % 4 != 0:
        raise argparse.ArgumentTypeError(f"'{text}' is not a size of floats, such as 8, 4K or 16M")
    return value


def count(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"'{text}' is not a positive whole number")
    return int(text)


def seconds(text: str) -> float:
    if not 0 < float(text) <= 3600:
        raise argparse.ArgumentTypeError(f"'{text}' is not above 0 and up to 3600 seconds")
    return float(text)


def shape(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d+)x(\d+)", text)
    if not match or not 2 <= int(match[1]) <= MOST_NODES or int(match[2]) == 0:
        raise argparse.ArgumentTypeError(
            f"'{text}' is not NODESxRANKS, such as 2x4, with 2 to {MOST_NODES} nodes")
    return int(match[1]), int(match[2])


def one_of(names: Collection[str]) -> Callable[[str], str]:
    def parse_name(text: str) -> str:
        if text not in names:
            raise argparse.ArgumentTypeError(f"'{text}' is not one of {', '.join(names)}")
        return text
    return parse_name


def list_of(item: Callable[[str], T]) -> Callable[[str], list[T]]:
    return lambda text: list(dict.fromkeys(map(item, text.split(","))))


def cap(text: str) -> tuple[str, int]:
    name, _, limit = text.partition("=")
    return one_of(CONTENDERS)(name), size(limit)


def parse(arguments: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="scripts/compare", epilog="A LIST is separated by commas. See docs/benchmark.md.",
        description="Runs coll_gpu_bench on coll/gpu and on its peers, and prints the ratios.")
    add = parser.add_argument

    def add_names(option: str, names: Collection[str], default: Collection[str]) -> None:
        add(option, type=list_of(one_of(names)), default=list(default), metavar="LIST",
            help=f"of {', '.join(names)} ({','.join(default) or 'none'})")

    add("build", nargs="?", type=Path, help="the directory that scripts/build prints")
    add("--from", dest="saved", type=Path, metavar="CSV", help="only print an earlier run's tables")
    add("--against", type=Path, metavar="CSV",
        help="list the points whose ratio has fallen since that run, and exit with 1 if any has")
    add("--output", type=Path, default=Path("compare.csv"), metavar="CSV",
        help="a new file for all rows (%(default)s); the jobs' output goes to CSV.log")
    add("--peer-mpi", type=Path, metavar="DIR", help="the prefix of a GPU-aware Open MPI 5")
    add("--nccl", type=Path, metavar="LIB", help="NCCL's or RCCL's shared library")
    add_names("--contenders", CONTENDERS, CONTENDERS)
    add("--layouts", type=list_of(one_of(LAYOUTS)), metavar="LIST",
        help=f"of {', '.join(LAYOUTS)} (all, or none with --nodes)")
    add("--nodes", type=list_of(shape), default=[], metavar="LIST",
        help="layouts of several nodes on this machine, as NODESxRANKS, such as 2x4,4x2")
    add_names("--transports", TRANSPORTS, ("tcp", "any"))
    add_names("--collectives", COLLECTIVES, FIRST_COLLECTIVES)
    add_names("--forms", (*FORMS, *STREAM_FORMS), [])
    add_names("--counts", ("even", "skewed", "one-owner"), ["skewed"])
    add_names("--algorithms", ALGORITHMS, [])
    add("--ranks", type=list_of(count), default=[2, 4, 8], metavar="LIST", help="(2,4,8)")
    add("--sizes", type=list_of(size), metavar="LIST",
        help="(8,4K,64K,1M,16M,64M, with all but allreduce from 4K)")
    add("--buffers", choices=("reused", "rotating", "fresh", "many"), default="reused")
    add("--memory", choices=("device", "rounded", "arena", "virtual", "pool", "host"),
        default="device")
    add("--write-input", action="store_true", help="let a kernel write the input before each call")
    add_names("--settings", SETTINGS, [])
    add("--solver", type=count, metavar="ROWS", help="time the example solver instead")
    add("--in-place", action="store_true")
    add("--cap", type=list_of(cap), action="extend", default=[], metavar="NAME=SIZE,...",
        help="leave a contender out above a size")
    add("--give-up", type=seconds, default=0.2, metavar="SECONDS",
        help="leave a contender other than ours out after a call this slow (%(default)s)")
    add("--budget", type=seconds, default=0.1, metavar="SECONDS", help="a point (%(default)s)")
    add("--timeout", type=seconds, default=60, metavar="SECONDS", help="a job (%(default)s)")
    add("--repeat", type=count, default=1, metavar="N",
        help="run each job N times, and take medians (%(default)s)")
    add("--mca", nargs=2, action="append", default=[], metavar=("NAME", "VALUE"),
        help="a parameter for our runs")
    add("--no-daemon", action="store_true",
        help="start no MPS daemon, where each rank has a GPU or the GPU needs none")
    options = parser.parse_args(arguments)
    if (options.build is None) == (options.saved is None):
        parser.error("give either a build directory or --from CSV")
    if options.layouts is None:
        options.layouts = [] if options.nodes else list(LAYOUTS)
    chosen = Usage(options.buffers, options.memory, options.write_input)
    if options.settings and (chosen != Usage("reused", "device") or options.solver):
        parser.error("--settings excludes --buffers, --memory, --write-input and --solver")
    options.usages = [SETTINGS[name] for name in options.settings] or [chosen]
    return options
