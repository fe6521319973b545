"""Checks and times the step of data_parallel.py with each way to reduce a bucket, and prints CSV:
mpirun -n 4 python3 -m mpi4py time_data_parallel.py [--nccl LIBRARY]"""
import argparse
import ctypes
import os
import statistics
import sys
from typing import Any

import torch
from mpi4py import MPI

from data_parallel import (WORLD, DataParallel, Reduce, make_batch, make_parser, make_stream,
                           matches_one_process, on_bound_communicator)

BATCHES, BATCH_SECONDS = 7, 0.05
NCCL_FLOAT, NCCL_SUM = 7, 0


class NcclId(ctypes.Structure):
    _fields_ = [("bytes", ctypes.c_ubyte * 128)]


class Nccl:
    """Called directly, since the NCCL in PyTorch may be too old for ranks that share a GPU."""

    def __init__(self, path: str, stream: Any) -> None:
        if WORLD.Split_type(MPI.COMM_TYPE_SHARED).size == WORLD.size:
            os.environ.setdefault("NCCL_SOCKET_IFNAME", "lo")
            if WORLD.size > torch.cuda.device_count():
                # All ranks' kernels wait for each other, so they must fit on the GPU together.
                os.environ.setdefault("NCCL_MAX_CTAS", str(max(1, 64 // WORLD.size)))
                os.environ.setdefault("NCCL_MULTI_RANK_GPU_ENABLE", "1")
                os.environ.setdefault("NCCL_NVLS_ENABLE", "0")
        # Without RTLD_DEEPBIND, its calls of its own functions could reach PyTorch's NCCL.
        self.library = ctypes.CDLL(os.path.abspath(path), os.RTLD_LOCAL | os.RTLD_DEEPBIND)
        self.library.ncclGetErrorString.restype = ctypes.c_char_p
        self.stream, self.comm = ctypes.c_void_p(stream.cuda_stream), ctypes.c_void_p()
        unique = NcclId()
        if WORLD.rank == 0:
            self.call("ncclGetUniqueId", ctypes.byref(unique))
        unique = NcclId.from_buffer_copy(WORLD.bcast(bytes(unique)))
        self.call("ncclCommInitRank", ctypes.byref(self.comm), WORLD.size, unique, WORLD.rank)

    def call(self, name: str, *arguments: object) -> None:
        if status := getattr(self.library, name)(*arguments):
            raise RuntimeError(f"{name}: {self.library.ncclGetErrorString(status).decode()}")

    def reduce(self, bucket: torch.Tensor) -> None:
        data = ctypes.c_void_p(bucket.data_ptr())
        self.call("ncclAllReduce", data, data, ctypes.c_size_t(bucket.numel()), NCCL_FLOAT,
                  NCCL_SUM, self.comm, self.stream)

    def close(self) -> None:
        self.call("ncclCommDestroy", self.comm)


def blocking() -> Reduce:
    """The call waits for the default stream, which has the backward pass, so nothing overlaps."""
    comm = WORLD.Dup()
    return lambda bucket: comm.Allreduce(MPI.IN_PLACE, bucket)


def staged_by_hand(options: argparse.Namespace) -> Reduce:
    comm = WORLD.Dup()
    host = torch.empty(options.width * (options.width + 1), pin_memory=options.device == "cuda")

    def reduce(bucket: torch.Tensor) -> None:
        host.copy_(bucket)  # waits for the stream, and so for the last bucket's copy back
        comm.Allreduce(MPI.IN_PLACE, host.numpy())
        bucket.copy_(host, non_blocking=True)
    return reduce


def mean_seconds(trainer: DataParallel, batch: torch.Tensor, steps: int) -> float:
    """Of the slowest rank."""
    inputs, targets = batch[:, WORLD.rank]
    trainer.backend.synchronize()
    WORLD.Barrier()
    start = MPI.Wtime()
    for _ in range(steps):
        trainer.step(inputs, targets)
    trainer.backend.synchronize()
    return float(WORLD.allreduce((MPI.Wtime() - start) / steps, MPI.MAX))


def print_times(trainers: dict[str, DataParallel], options: argparse.Namespace) -> None:
    batch = make_batch(options, 0)
    steps = {way: int(BATCH_SECONDS / min(mean_seconds(trainer, batch, 1) for _ in range(2))) + 1
             for way, trainer in trainers.items()}
    times: dict[str, list[float]] = {way: [] for way in trainers}
    # The ways take turns, so that a slow spell of the machine falls on them alike.
    for _ in range(BATCHES):
        for way, trainer in trainers.items():
            times[way].append(1e3 * mean_seconds(trainer, batch, steps[way]))
    if WORLD.rank == 0:
        print("way,ranks,buckets,bucket_bytes,batch,median_ms,least_ms,most_ms")
        for way, means in times.items():
            buckets = trainers[way].buckets
            print(f"{way},{WORLD.size},{len(buckets)},{buckets[0].nbytes},{options.batch},"
                  f"{statistics.median(means):.3f},{min(means):.3f},{max(means):.3f}", flush=True)


def main() -> int:
    parser = make_parser(__doc__)
    parser.add_argument("--nccl", metavar="LIBRARY", help="the path of libnccl.so.2, to time it")
    options = parser.parse_args()
    if options.nccl and (options.device != "cuda" or not os.path.isfile(options.nccl)):
        parser.error("--nccl needs the path of a file, and --device cuda")
    stream = make_stream(options.device)
    ways = {"stream": on_bound_communicator(stream), "blocking": blocking(),
            "staged": staged_by_hand(options)}
    nccl = Nccl(options.nccl, stream) if options.nccl else None
    if nccl:
        ways["nccl"] = nccl.reduce

    trainers = {way: DataParallel(options, stream, reduce) for way, reduce in ways.items()}
    wrong = [way for way, trainer in trainers.items() if not matches_one_process(trainer, options)]
    if wrong and WORLD.rank == 0:
        print("Not timed, since their gradients are wrong:", *wrong, file=sys.stderr, flush=True)
    trainers = {way: trainer for way, trainer in trainers.items() if way not in wrong}
    print_times({**trainers, "none": DataParallel(options, stream, lambda bucket: None)}, options)
    if nccl:
        nccl.close()
    return int(bool(wrong))


if __name__ == "__main__":
    sys.exit(main())
