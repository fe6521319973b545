"""Profilers' ranges, the report's times, MPI_T's totals, and the warning about sums of bytes."""
import os
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from lib.comparison.processes import Mps

from . import hardware, jobs
from .expectations import NO_REPORT, NO_WARNING, ONE_WARNING, Expectation, prints, report
from .jobs import Job
from .nodes import spread
from .outcomes import Finished, Task
from .setting import Setting

EVENT = re.compile(r"# profiler: (push|pop|start|stop) (\S+) (.*)$", re.MULTILINE)
TIME = re.compile(r"^coll/gpu-time: +(\w+) +(\w+) +([\d.]+) +([\d.]+) *(.*)$", re.MULTILINE)

# The device calls of the group `ranges`, each of which is made three times.
CALLS = ("allreduce, 100 bytes", "iallreduce, 104 bytes", "allreduce_init, 108 bytes",
         "allreduce, 116 bytes", "iallreduce, 4 bytes", "allreduce, 240000 bytes",
         "allreduce, 120 bytes")


def unbalanced(finished: Finished) -> str | None:
    under_way: dict[tuple[bool, str], str] = {}
    for event, number, text in EVENT.findall(finished.output):
        key = (event in ("push", "pop"), number)
        if event in ("pop", "stop"):
            if under_way.pop(key, None) is None:
                return f"'{event} {number}' ends no range"
        elif ":" in text and text.split(":")[0] not in under_way.values():
            return f"'{text}' is not within its call's range"
        else:
            under_way[key] = text
    return f"{list(under_way.values())} did not end" if under_way else None


def misnamed(finished: Finished) -> str | None:
    """The algorithm of a call is that of its last inner range."""
    calls: list[str] = []
    for event, _, text in EVENT.findall(finished.output):
        if ":" in text and calls:
            calls[-1] = text
        elif text:
            calls.append(text)
    if Counter(call.split(":")[0] for call in calls) != Counter(CALLS * 3):
        return f"the ranges are {calls}"
    shown = Counter((call.split(",")[0], call.split()[-1]) for call in calls)
    counted: Counter[tuple[str, str]] = Counter()
    for row in report(finished):
        if not row.fallback.startswith("host buffers"):
            counted[row.collective, row.algorithm] += row.calls
    return None if shown == counted else f"the ranges have {shown}, and the report {counted}"


def untimed(finished: Finished) -> str | None:
    rows, times = report(finished), TIME.findall(finished.output)
    if not rows or [(row.collective, row.algorithm, row.fallback) for row in rows] != [
            (collective, algorithm, fallback) for collective, algorithm, _, _, fallback in times]:
        return "the two tables differ in their rows"
    return next((f"{row} took {seconds} s, and {each} us a call"
                 for row, (_, _, seconds, each, _) in zip(rows, times)
                 if not 0 < float(each) or abs(float(each) * row.calls - float(seconds) * 1e6)
                 > 1 + row.calls / 100), None)


BALANCED = Expectation("ranges_nest_and_end", unbalanced)
RANGES = [NO_WARNING, BALANCED,
          Expectation("each_device_call_has_a_range_with_its_size_and_algorithm", misnamed),
          Expectation("the_report_has_a_time_for_each_row", untimed)]
NO_RANGES = Expectation("no_range_is_made",
                        lambda finished: "one was" if EVENT.search(finished.output) else None)
NOT_LOADED = Expectation("the_profilers_library_is_not_loaded",
                         lambda finished: "it was" if "# profiler:" in finished.output else None)


def profiler_jobs(setting: Setting) -> Iterator[Job]:
    mocks = setting.build / "test/mpi/mocks"
    if setting.flavour == "cuda":
        library = mocks / "libnvtx_injection.so"
        if b"InitializeInjectionNvtx2" not in library.read_bytes():
            return  # the toolkit has no NVTX
        asking = {"NVTX_INJECTION64_PATH": str(library)}
        missing = {"NVTX_INJECTION64_PATH": str(mocks / "missing.so")}
    else:
        missing = {"ROCPROF_MARKER_API_TRACE": "1"}
        found = {"LD_LIBRARY_PATH": f"{mocks}:{os.environ.get('LD_LIBRARY_PATH', '')}".rstrip(":")}
        asking = missing | found
        yield Job("ranges-rocprof-1", 2, "ranges", expect=RANGES,
                  variables=found | {"ROCTRACER_DOMAIN": ":roctx:hip"})
        yield Job("ranges-unasked", 2, "ranges", expect=[NO_RANGES],
                  wrapper=["env", f"LD_PRELOAD={mocks}/libroctx64.so.4"],
                  variables=found | {"ASAN_OPTIONS": "verify_asan_link_order=0",
                                     "ROCPROF_MARKER_API_TRACE": "0"})
    ranges = Job("ranges", 2, "ranges", expect=RANGES, variables=asking)
    yield ranges
    yield replace(ranges, name="ranges-without-report", parameters={"report": 0},
                  expect=[NO_REPORT, BALANCED, prints("it_has_ranges", "allreduce, 100 bytes: ")])
    yield replace(ranges, name="ranges-without-library", variables=missing, expect=[NO_WARNING])
    yield Job("ranges-host-only", 2, "basic", expect=[NOT_LOADED], options="--host --all",
              rounds=2, variables=asking)
    if setting.emulated:
        yield spread(2, replace(ranges, ranks=4))


def other_jobs(setting: Setting) -> Iterator[Job]:
    yield Job("totals", 2, "totals", {"report": 0}, [NO_WARNING, NO_REPORT])
    sums = Job("byte-sums", 4, "byte_sums byte_sums_apart", {"report": 0}, [
        ONE_WARNING, prints("it_names_the_cause_and_the_cure", "MPI_Allreduce with MPI_SUM",
                            "coll_gpu:bfloat16:sum", "docs/python.md")])
    proper = Job("byte-sums-proper", 4, "proper_bytes", expect=[NO_WARNING])
    for job in sums, proper:
        yield job
        if setting.emulated:
            yield spread(2, job)
    yield Job("byte-sums-apart", 4, "byte_sums_apart", expect=[ONE_WARNING])
    yield Job("byte-sums-mixed", 2, "byte_sums_mixed", expect=[ONE_WARNING])


def tasks(setting: Setting, mps: Mps) -> Iterator[Task]:
    for job in (*profiler_jobs(setting), *other_jobs(setting)):
        yield (jobs.task(setting, job) if setting.emulated
               else hardware.placed(setting, mps, False, job))
