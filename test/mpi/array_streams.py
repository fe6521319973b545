"""array_streams.py cupy|torch: a communicator that is bound to that library's stream, through
mpi4py. Rank 0 prints TAP."""
import importlib
import sys

from mpi4py import MPI

library = importlib.import_module(sys.argv[1])
WORLD = MPI.COMM_WORLD
LENGTH, STEPS = 100_000, 3

if library.__name__ == "cupy":
    library.cuda.Device(WORLD.rank % library.cuda.runtime.getDeviceCount()).use()
    stream = library.cuda.Stream(non_blocking=True)
    stream.use()
    handle, data = stream.ptr, library.ones(LENGTH, "int64")
else:
    library.cuda.set_device(WORLD.rank % library.cuda.device_count())
    stream = library.cuda.Stream()
    library.cuda.set_stream(stream)
    handle, data = stream.cuda_stream, library.ones(LENGTH, dtype=library.int64, device="cuda")

info = MPI.Info.Create()
info["coll_gpu_stream"] = hex(handle)
comm = WORLD.Dup(info)


def steps():
    for _ in range(STEPS):
        data.__iadd__(1)
        comm.Allreduce(MPI.IN_PLACE, data)


def after(times, value):
    for _ in range(times * STEPS):
        value = (value + 1) * WORLD.size
    return value


def calls_are_ordered_by_the_stream():
    steps()
    return "coll_gpu_stream" in comm.Get_info() and bool((data == after(1, 1)).all())


def calls_are_replayed_by_a_graph():
    data[:] = 1
    if library.__name__ == "cupy":
        stream.begin_capture()
        steps()
        replay = stream.end_capture().launch
    else:
        graph = library.cuda.CUDAGraph()
        with library.cuda.graph(graph, stream=stream):
            steps()
        replay = graph.replay
    replay()
    replay()
    return bool((data == after(2, 1)).all())


def main():
    tests = calls_are_ordered_by_the_stream, calls_are_replayed_by_a_graph
    results = [WORLD.allreduce(test(), MPI.LAND) for test in tests]
    if WORLD.rank == 0:
        print(f"1..{len(tests)}")
        for number, (test, right) in enumerate(zip(tests, results), 1):
            print(f"{'ok' if right else 'not ok'} {number} - {test.__name__}", flush=True)
    return int(not all(results))


if __name__ == "__main__":
    sys.exit(main())
