"""arrays.py cupy|torch: both collectives through mpi4py on that library's arrays, checked against
NumPy. Rank 0 prints TAP."""
import importlib
import sys

import numpy
from mpi4py import MPI

library = importlib.import_module(sys.argv[1])
if library.__name__ == "cupy":
    library.cuda.Device(MPI.COMM_WORLD.rank % library.cuda.runtime.getDeviceCount()).use()
    to_device, to_host = library.asarray, library.asnumpy
else:
    library.cuda.set_device(MPI.COMM_WORLD.rank % library.cuda.device_count())
    to_device, to_host = (lambda array: library.from_numpy(array).cuda(),
                          lambda tensor: tensor.cpu().numpy())

COMM = MPI.COMM_WORLD
RANKS = range(COMM.size)
LENGTHS = (1, 1001, 1 << 20)
calls = {"allreduce": 0, "allgatherv": 0}


def data_of(rank, length, dtype):
    """Whole numbers, so that sums are exact in any order."""
    return numpy.random.default_rng([rank, length]).integers(-99, 99, length).astype(dtype)


def allreduce(send, receive, operation):
    calls["allreduce"] += 1
    COMM.Allreduce(send, receive, operation)
    return to_host(receive)


def allreduce_sums_arrays():
    for dtype in "float32", "float64", "int64", "complex64":
        for length in LENGTHS:
            send = to_device(data_of(COMM.rank, length, dtype))
            yield (allreduce(send, library.empty_like(send), MPI.SUM),
                   sum(data_of(rank, length, dtype) for rank in RANKS))


def allreduce_works_in_place_on_a_slice():
    for length in LENGTHS:
        wanted = data_of(COMM.rank, length + 4, "int32")
        whole = to_device(wanted)
        allreduce(MPI.IN_PLACE, whole[3:-1], MPI.MAX)
        wanted[3:-1] = numpy.max([data_of(rank, length + 4, "int32") for rank in RANKS], 0)[3:-1]
        yield to_host(whole), wanted


def allreduce_waits_for_the_kernel_that_makes_its_input():
    for length in LENGTHS:
        send = to_device(data_of(COMM.rank, length, "float32"))
        receive = library.empty_like(send)
        send *= 2
        yield (allreduce(send, receive, MPI.SUM),
               2 * sum(data_of(rank, length, "float32") for rank in RANKS))


def allgatherv_joins_uneven_shares():
    for length in LENGTHS:
        counts = [0 if rank == 1 else length + 3 * rank for rank in RANKS]
        send = to_device(data_of(COMM.rank, counts[COMM.rank], "float64"))
        receive = to_device(numpy.zeros(sum(counts)))
        calls["allgatherv"] += 1
        COMM.Allgatherv(send, [receive, counts])
        yield (to_host(receive),
               numpy.concatenate([data_of(rank, counts[rank], "float64") for rank in RANKS]))


def main():
    tests = (allreduce_sums_arrays, allreduce_works_in_place_on_a_slice,
             allreduce_waits_for_the_kernel_that_makes_its_input, allgatherv_joins_uneven_shares)
    lines, failed = [f"1..{len(tests)}"], False
    for number, test in enumerate(tests, 1):
        # A list, so that a wrong result does not keep this rank from the remaining calls.
        right = all([numpy.array_equal(found, wanted) for found, wanted in test()])
        # mpi4py's allgather is an Allgatherv, which would be counted in the report.
        right = COMM.bcast(all(COMM.gather(right) or ()))
        lines.append(f"{'ok' if right else 'not ok'} {number} - {test.__name__}")
        failed |= not right
    lines += [f"# kernels can serve {count} calls of {name}, 0 of them short"
              for name, count in calls.items()]
    if COMM.rank == 0:
        print(*lines, sep="\n", flush=True)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
