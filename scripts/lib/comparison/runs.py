"""Decides which jobs to run, and how each contender is started. Records what they measure."""
import csv
import os
import shlex
import subprocess
import sys
import tempfile
import time
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, TextIO

from . import processes
from .options import ALGORITHMS, DEFAULT_SIZES, DEFAULT_SMALLEST
from .results import (BASELINE, COLUMNS, LAYOUTS, OURS, UNVERIFIED, Failure, Row, is_measurement,
                      yes_no)

BENCHMARK = "tools/coll_gpu_bench"
COMPONENT_PATH = "OMPI_MCA_mca_base_component_path"
REPORT_PREFIX = "coll/gpu"


class Run(NamedTuple):
    """One mpirun. Only ours has a layout and an algorithm."""
    contender: str
    mps: bool
    ranks: int
    layout: str = ""
    algorithm: str = ""

    def __str__(self) -> str:
        setting = f"{self.layout}, {self.algorithm}" if self.layout else f"MPS {yes_no(self.mps)}"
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
    for mps in True, False:
        layouts = [name for name in options.layouts if LAYOUTS[name].mps == mps]
        for ranks in options.ranks if layouts else ():
            for contender in contenders:
                if contender == OURS:
                    yield from (Run(OURS, mps, ranks, layout, algorithm) for layout in layouts
                                for algorithm in ("auto", *options.algorithms))
                elif mps or contender != "nccl":
                    yield Run(contender, mps, ranks)


def collectives_of(run: Run, options: Namespace) -> list[str]:
    served = ALGORITHMS.get(run.algorithm, options.collectives)
    return [name for name in options.collectives if name in served]


def sizes_of(run: Run, options: Namespace) -> list[int]:
    limit = dict(options.cap).get(run.contender, sys.maxsize)
    return sorted(size for size in options.sizes or DEFAULT_SIZES if size <= limit)


def common_environment() -> dict[str, str]:
    environment = {name: value for name, value in os.environ.items() if name != COMPONENT_PATH}
    return environment | {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
                          "UCX_NET_DEVICES": "lo"}


def launcher(run: Run, options: Namespace) -> tuple[list[str], dict[str, str]]:
    """The mpirun command up to the program, and its environment."""
    environment = common_environment()
    if run.contender in ("ompi5", "ucc"):
        prefix = options.peer_mpi.resolve()
        mpirun = str(prefix / "bin/mpirun")
        libraries = [str(prefix / "lib"), environment.get("LD_LIBRARY_PATH")]
        environment["LD_LIBRARY_PATH"] = ":".join(filter(None, libraries))
        # Its launcher refuses to be held to lo, but on one node it has no other daemon to talk to.
        mca = {"opal_cuda_support": "1", "pml": "ucx", "pml_ucx_tls": "any",
               "pml_ucx_devices": "any", "btl_tcp_if_include": "lo"}
    else:
        mpirun = "mpirun"
        mca = {"pml": "ob1", "btl": "self,vader", "oob_tcp_if_include": "lo"}

    if run.contender == OURS:
        stock = ompi_info("ompi_info", "--path", "pkglibdir").strip().split(":", 2)[-1]
        environment[COMPONENT_PATH] = f"{options.build.resolve()}/component:{stock}"
        if not LAYOUTS[run.layout].share_device:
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

    command = [mpirun, "-n", str(run.ranks), "--oversubscribe", "--bind-to", "none"]
    return command + [word for item in mca.items() for word in ("--mca", *item)], environment


def benchmark(run: Run, options: Namespace, output: Path) -> list[str]:
    smallest = {} if options.sizes else DEFAULT_SMALLEST
    collectives = [f"{name}:{smallest[name]}" if name in smallest else name
                   for name in collectives_of(run, options)]
    command = [str(options.build.resolve() / BENCHMARK), "--collectives", ",".join(collectives),
               "--sizes", ",".join(map(str, sizes_of(run, options))),
               "--counts", ",".join(options.counts), "--buffers", options.buffers,
               "--memory", options.memory, "--budget", str(options.budget),
               "--format", "csv", "--output", str(output)]
    if options.in_place:
        command.append("--in-place")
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


class Session:
    """Runs jobs one after another, and writes their rows as each ends."""

    def __init__(self, options: Namespace, scratch: Path, table: TextIO, log: TextIO) -> None:
        self.options, self.scratch, self.log = options, scratch, log
        self.writer = csv.DictWriter(table, COLUMNS, extrasaction="ignore", lineterminator="\n")
        self.writer.writeheader()
        self.mps = processes.Mps(scratch)
        self.ours_failed = False

    def note(self, text: str, columns: Row | None = None) -> None:
        print(f"compare: {text}", file=sys.stderr)
        self.writer.writerow((columns or {}) | {"note": text})

    def run_all(self) -> None:
        contenders = []
        for contender in self.options.contenders:
            if reason := why_missing(contender, self.options):
                self.note(f"{contender} skipped: {reason}")
            else:
                contenders.append(contender)
        mps_works = True
        for run in plan(contenders, self.options):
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
                self.run_one(run)

    def run_one(self, run: Run) -> None:
        output = self.scratch / "job.csv"
        command, environment = launcher(run, self.options)
        command += benchmark(run, self.options, output)
        if not self.options.no_daemon:
            environment |= self.mps.variables()
        self.log.write(f"== {run}\n{shlex.join(command)}\n")
        start = time.monotonic()
        status, printed = processes.run(command, environment, self.options.timeout)
        self.log.write(f"{printed}\n")

        rows = take_measurements(output)
        verified = run.contender != OURS or any(
            line.startswith(REPORT_PREFIX) for line in printed.splitlines())
        self.writer.writerows(row | run.columns() | {"note": "" if verified else UNVERIFIED}
                              for row in rows)
        if status == 0 and verified:
            print(f"compare: {run}: {time.monotonic() - start:.1f} s", file=sys.stderr)
            return
        self.ours_failed |= run.contender == OURS
        fault = ("timed out" if status is None else f"failed with status {status}" if status
                 else "printed no report, so coll/gpu did not run")
        cause = next((line for line in printed.splitlines() if any(map(str.isalpha, line))), "")
        self.note(f"{run} {fault}; {len(rows)} rows kept. {cause[:200]}".strip(), run.columns())
        if status != 0:
            self.mps.stop()  # a client that was killed can leave the server unusable


def run_all(options: Namespace) -> bool:
    """Writes options.output, and returns whether every job of ours succeeded."""
    for needed in BENCHMARK, "component":
        if not (options.build / needed).exists():
            raise Failure(f"{options.build} has no {needed}. Give the directory that"
                          " scripts/build prints")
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
