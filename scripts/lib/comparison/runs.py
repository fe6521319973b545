"""Decides which jobs to run, and how each contender is started. Records what they measure."""
import csv
import os
import re
import shlex
import subprocess
import sys
import tempfile
import time
from argparse import Namespace
from collections.abc import Iterator
from itertools import groupby, product
from pathlib import Path
from typing import NamedTuple, TextIO

from . import cluster, processes
from .options import ALGORITHMS, DEFAULT_SIZES, DEFAULT_SMALLEST
from .results import (BASELINE, COLUMNS, FORMS, LAYOUTS, OPTIONAL_COLUMNS, OURS, SOLVER,
                      STREAM_FORMS, UNVERIFIED, Failure, Nodes, Row, Usage, is_measurement, yes_no)

BENCHMARK = "tools/coll_gpu_bench"
EXAMPLE = "examples/cg"
COMPONENT_PATH = "OMPI_MCA_mca_base_component_path"
REPORT_PREFIX = "coll/gpu"
NOT_IN_NCCL = ("alltoallw", "scan", "exscan")


class Run(NamedTuple):
    """One mpirun. Only ours has an algorithm, and on one node only ours has a layout."""
    contender: str
    mps: bool
    ranks: int
    layout: str = ""
    algorithm: str = ""

    @property
    def nodes(self) -> Nodes | None:
        return Nodes.named(self.layout)

    def __str__(self) -> str:
        setting = (", ".join(filter(None, (self.layout, self.algorithm)))
                   or f"MPS {yes_no(self.mps)}")
        return f"{self.contender} ({self.ranks} ranks, {setting})"

    def columns(self) -> Row:
        return {"contender": self.contender, "mps": yes_no(self.mps), "ranks": str(self.ranks),
                "layout": self.layout, "algorithm": self.algorithm}


def why_missing(contender: str, options: Namespace) -> str | None:
    if contender in ("ompi5", "ucc"):
        if options.peer_mpi is None:
            return "no --peer-mpi"
        if not (options.peer_mpi / "bin/mpirun").is_file():
            return f"{options.peer_mpi} has no bin/mpirun"
    # Without this test the default components would be timed under UCC's name.
    if contender == "ucc" and "coll:ucc" not in ompi_info(options.peer_mpi / "bin/ompi_info"):
        return f"the Open MPI in {options.peer_mpi} has no coll/ucc"
    if contender in ("nccl", BASELINE) and options.solver:
        return "the solver calls only MPI"
    if contender == "nccl":
        if options.nccl is None:
            return "no --nccl"
        if not options.nccl.is_file():
            return f"{options.nccl} is not a file"
    if contender in ("nccl", BASELINE) and options.memory == "host":
        return "it needs device memory"
    return None


def ompi_info(program: str | Path, *arguments: str) -> str:
    return subprocess.run([program, "--parsable", *arguments], env=common_environment(),
                          stdout=subprocess.PIPE, text=True).stdout


def plan(contenders: list[str], options: Namespace) -> Iterator[Run]:
    for transport in options.transports:
        for nodes in (Nodes(number, ranks, transport) for number, ranks in options.nodes):
            # On one machine, the others would not see the nodes.
            yield from (Run(contender, True, sum(nodes.slots), str(nodes),
                            "auto" if contender == OURS else "")
                        for contender in contenders
                        if contender == OURS or contender != "nccl" and not nodes.one_machine)
    for mps in True, False:
        layouts = [name for name in options.layouts if LAYOUTS[name].mps == mps]
        for ranks in options.ranks if layouts else ():
            for contender in contenders:
                if contender == OURS:
                    yield from (Run(OURS, mps, ranks, layout, algorithm) for layout in layouts
                                for algorithm in ("auto", *options.algorithms))
                elif mps or contender != "nccl":
                    yield Run(contender, mps, ranks)


def repeated(runs: Iterator[Run], times: int) -> Iterator[Run]:
    """Rivals take turns, so that a slow spell of the machine falls on them alike."""
    for _, rivals in groupby(runs, lambda run: (run.mps, run.ranks, run.nodes)):
        yield from list(rivals) * times


def collectives_of(run: Run, options: Namespace) -> list[str]:
    served = ALGORITHMS.get(run.algorithm, options.collectives)
    lacking = NOT_IN_NCCL if run.contender == "nccl" else ()
    return [name for name in options.collectives if name in served and name not in lacking]


def forms_of(run: Run, options: Namespace) -> list[str]:
    """Beside the blocking one. A graph needs kernels that can wait for each other."""
    on_stream = run.mps and not run.nodes and (run.algorithm == "auto" or run.contender == "nccl")
    return [form for form in options.forms
            if (on_stream if form in STREAM_FORMS else run.algorithm == "auto")]


def sizes_of(run: Run, options: Namespace) -> list[int]:
    limit = dict(options.cap).get(run.contender, sys.maxsize)
    return sorted(size for size in options.sizes or DEFAULT_SIZES if size <= limit)


def common_environment() -> dict[str, str]:
    environment = {name: value for name, value in os.environ.items() if name != COMPONENT_PATH}
    return environment | {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
                          "UCX_NET_DEVICES": "lo"}


def across_nodes(run: Run, nodes: Nodes, options: Namespace) -> list[str]:
    """What goes between mpirun's options and the program."""
    peer = run.contender in ("ompi5", "ucc")
    settings = ["-u", "UCX_TLS"]
    if nodes.limited:
        # Without cuda_copy a peer cannot touch device memory at all.
        copies = ",cuda_copy" if peer and options.memory != "host" else ""
        settings.append(f"UCX_TLS=tcp,self{copies}")
    if peer:
        settings.append(f"LD_LIBRARY_PATH={peer_libraries(options)}")
    elif nodes.one_machine and options.peer_mpi:
        # Debian's and Ubuntu's UCX knows no GPU.
        libraries = options.peer_mpi.resolve() / "lib"
        settings.append("LD_PRELOAD=" + ":".join(f"{libraries}/libuc{x}.so.0" for x in "ptsm"))
    # pml/ucx gives another daemon's ranks only its network address. So with one machine there is
    # one daemon, and only the host names tell the nodes apart.
    renaming = [*cluster.NAMESPACES, "rank", str(nodes.ranks)] if nodes.one_machine else []
    return [*renaming, *cluster.WITNESS, "env", *settings]


def peer_libraries(options: Namespace) -> str:
    paths = [str(options.peer_mpi.resolve() / "lib"), os.environ.get("LD_LIBRARY_PATH")]
    return ":".join(filter(None, paths))


def launcher(run: Run, options: Namespace, scratch: Path) -> tuple[list[str], dict[str, str]]:
    """The mpirun command up to the program, and its environment."""
    environment = common_environment()
    peer = run.contender in ("ompi5", "ucc")
    if run.nodes:
        # Open MPI 5's daemons do not use a loopback device, so ours start its ranks too.
        mpirun = cluster.mpirun([run.ranks] if run.nodes.one_machine else run.nodes.slots, scratch)
        mca = {"opal_cuda_support": "1"} if peer else {}
    elif peer:
        mpirun = [str(options.peer_mpi.resolve() / "bin/mpirun")]
        environment["LD_LIBRARY_PATH"] = peer_libraries(options)
        # Its launcher refuses to be held to lo, but on one node it has no other daemon to talk to.
        mca = {"opal_cuda_support": "1", "pml": "ucx", "pml_ucx_tls": "any",
               "pml_ucx_devices": "any", "btl_tcp_if_include": "lo"}
    else:
        mpirun = ["mpirun"]
        mca = {"pml": "ob1", "btl": "^tcp,ofi,openib,uct", "oob_tcp_if_include": "lo"}

    if run.contender == OURS:
        stock = ompi_info("ompi_info", "--path", "pkglibdir").strip().split(":", 2)[-1]
        environment[COMPONENT_PATH] = f"{options.build.resolve()}/component:{stock}"
        if not run.nodes and not LAYOUTS[run.layout].share_device:
            mca["coll_gpu_share_device"] = "0"
        mca |= dict(options.mca) | {"coll_gpu_report": "1"}
        if run.algorithm != "auto":
            mca |= {f"coll_gpu_{name}_algorithm": run.algorithm
                    for name in collectives_of(run, options)}
    elif run.contender == "ucc":
        mca |= {"coll_ucc_enable": "1", "coll_ucc_priority": "100"}
    elif run.contender != "ompi5":
        mca["coll"] = "^gpu"
    if run.contender == "nccl":
        environment |= {"NCCL_SOCKET_IFNAME": "lo", "NCCL_MULTI_RANK_GPU_ENABLE": "1"}
        if not options.no_daemon:
            # All ranks' kernels wait for each other, so they must fit on the one GPU together.
            environment |= {"NCCL_NVLS_ENABLE": "0", "NCCL_MAX_CTAS": str(max(1, 64 // run.ranks))}
    if run.nodes and run.ranks > len(os.sched_getaffinity(0)):
        # Each daemon believes that all cores are its own, so no rank would yield by itself.
        mca.setdefault("mpi_yield_when_idle", "1")

    command = [*mpirun, "-n", str(run.ranks), "--oversubscribe", "--bind-to", "none"]
    command += [word for item in mca.items() for word in ("--mca", *item)]
    return command + (across_nodes(run, run.nodes, options) if run.nodes else []), environment


def benchmark(run: Run, usage: Usage, options: Namespace, output: Path) -> list[str]:
    smallest = {} if options.sizes else DEFAULT_SMALLEST
    collectives = [f"{name}:{smallest[name]}" if name in smallest else name
                   for name in collectives_of(run, options)]
    command = [str(options.build.resolve() / BENCHMARK), "--collectives", ",".join(collectives),
               "--sizes", ",".join(map(str, sizes_of(run, options))),
               "--counts", ",".join(options.counts), "--buffers", usage.buffers,
               "--memory", usage.memory, "--budget", str(options.budget),
               "--format", "csv", "--output", str(output)]
    if usage.written:
        command.append("--write-input")
    if options.in_place:
        command.append("--in-place")
    if forms := forms_of(run, options):
        command += ["--forms", ",".join(["blocking", *forms])]
        command += ["--overlap"] if set(forms) & set(FORMS) and not usage.written else []
    if run.nodes:
        command += ["--floor-bytes", "0"]
    if run.contender != OURS:
        command += ["--give-up", str(options.give_up)]
    if run.contender == "nccl":
        command += ["--backend", "nccl", "--nccl-library", str(options.nccl.resolve())]
    if run.contender == BASELINE:
        command += ["--backend", "staged"]
    return command


def take_measurements(path: Path) -> list[Row]:
    """Reads and removes a job's file. One that was killed may have left half a line."""
    lines = path.read_text().split("\n")[:-1] if path.exists() else []
    path.unlink(missing_ok=True)
    return [row for row in csv.DictReader(lines, restval="") if is_measurement(row)]


def solver_measurements(printed: str) -> list[Row]:
    return [{"collective": SOLVER, "bytes": str(8 * int(rows)), "calls": iterations,
             "time_us": f"{1000 * float(milliseconds):.0f}", "buffers": "reused",
             "memory": "device"}
            for rows, iterations, milliseconds in re.findall(
                r"^cg: (\d+) rows .*: (\d+) iterations in (\S+) ms.*: correct$", printed, re.M)]


def doubt(run: Run, printed: str) -> str | None:
    """Why a job's times may not be those of what it was meant to measure."""
    if run.nodes and not cluster.witnessed(printed, run.nodes.slots, run.nodes.one_machine):
        return f"did not run on {run.nodes.number} nodes of {run.nodes.ranks} ranks"
    if run.contender == OURS and not any(
            line.startswith(REPORT_PREFIX) for line in printed.splitlines()):
        return "printed no report, so coll/gpu did not run"
    return None


class Session:
    """Runs jobs one after another, and writes their rows as each ends."""

    def __init__(self, options: Namespace, scratch: Path, table: TextIO, log: TextIO) -> None:
        self.options, self.scratch, self.log = options, scratch, log
        self.writer = csv.DictWriter(table, COLUMNS + OPTIONAL_COLUMNS, extrasaction="ignore",
                                     lineterminator="\n")
        self.writer.writeheader()
        self.mps = processes.Mps(scratch)
        self.ours_failed = False

    def note(self, text: str, columns: Row | None = None) -> None:
        print(f"compare: {text}", file=sys.stderr)
        self.writer.writerow((columns or {}) | {"note": text})

    def run_all(self) -> None:
        contenders = []
        for contender in self.options.contenders:
            if contender == "nccl" and not self.options.layouts:
                continue
            if reason := why_missing(contender, self.options):
                self.note(f"{contender} skipped: {reason}")
            else:
                contenders.append(contender)
        mps_works = True
        for run, usage in product(repeated(plan(contenders, self.options), self.options.repeat),
                                  self.options.usages):
            if not run.mps:
                self.mps.stop()
            elif mps_works and not self.options.no_daemon:
                try:
                    self.mps.start()
                except (OSError, subprocess.SubprocessError) as error:
                    self.note(f"runs under MPS skipped: cannot start its daemon: {error}")
                    mps_works = False
            if ((mps_works or not run.mps) and collectives_of(run, self.options)
                    and sizes_of(run, self.options)):
                self.run_one(run, usage)

    def run_one(self, run: Run, usage: Usage) -> None:
        output = self.scratch / "job.csv"
        command, environment = launcher(run, self.options, self.scratch)
        command += ([str(self.options.build.resolve() / EXAMPLE), str(self.options.solver)]
                    if self.options.solver else benchmark(run, usage, self.options, output))
        if not self.options.no_daemon:
            environment |= self.mps.variables()
        self.log.write(f"== {run}\n{shlex.join(command)}\n")
        start = time.monotonic()
        status, printed = processes.run(command, environment, self.options.timeout)
        self.log.write(f"{printed}\n")

        rows = take_measurements(output) + solver_measurements(printed)
        unverified = doubt(run, printed)
        self.writer.writerows(row | run.columns() | {"note": UNVERIFIED if unverified else ""}
                              for row in rows)
        if status == 0 and not unverified:
            print(f"compare: {run}: {time.monotonic() - start:.1f} s", file=sys.stderr)
            return
        self.ours_failed |= run.contender == OURS
        fault = ("timed out" if status is None else f"failed with status {status}" if status
                 else unverified)
        lines = cluster.TESTIMONY.sub("", printed).splitlines()
        cause = next((line for line in lines if any(map(str.isalpha, line))), "")
        self.note(f"{run} {fault}; {len(rows)} rows kept. {cause[:200]}".strip(), run.columns())
        if status != 0:
            self.mps.stop()  # a client that was killed can leave the server unusable


def run_all(options: Namespace) -> bool:
    """Writes options.output, and returns whether every job of ours succeeded."""
    for needed in BENCHMARK, "component":
        if not (options.build / needed).exists():
            raise Failure(f"{options.build} has no {needed}. Give the directory that"
                          " scripts/build prints")
    if options.nodes and (reason := cluster.why_impossible()):
        raise Failure(f"--nodes cannot run: {reason}")
    log_path = Path(f"{options.output}.log")
    for path in options.output, log_path:
        if path.exists():
            raise Failure(f"{path} exists, and is never overwritten. Choose another --output")
    with (options.output.open("x", buffering=1) as table, log_path.open("x", buffering=1) as log,
          tempfile.TemporaryDirectory(prefix="compare-") as scratch):
        session = Session(options, Path(scratch), table, log)
        try:
            session.run_all()
        finally:
            session.mps.stop()
    return not session.ours_failed
