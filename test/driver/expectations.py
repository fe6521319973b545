"""Tests of what a job printed. Each returns what is wrong, or None."""
import re
from collections.abc import Callable
from typing import NamedTuple

from lib.comparison.results import ACROSS_NODES

from .outcomes import Finished

COLLECTIVES = ("allreduce", "allgatherv")
KERNELS = ("oneshot", "direct", "ring", "bcast")
HEADER = re.compile(r"^coll/gpu: +collective +algorithm +calls +bytes +fallback *$", re.MULTILINE)
ROW = re.compile(r"^coll/gpu: +(\w+) +(\w+) +(\d+) +(\d+) *(.*)$", re.MULTILINE)
TALLY = re.compile(r"^# kernels can serve (\d+) calls of (\w+), (\d+) of them short", re.MULTILINE)
BANNER = re.compile(r"^-{20,}\n(.*?)^-{20,}$", re.MULTILINE | re.DOTALL)


class Expectation(NamedTuple):
    name: str
    fault: Callable[[Finished], str | None]


class Row(NamedTuple):
    collective: str
    algorithm: str
    calls: int
    bytes: int
    fallback: str


def report(finished: Finished) -> list[Row]:
    return [Row(collective, algorithm, int(calls), int(size), fallback)
            for collective, algorithm, calls, size, fallback in ROW.findall(finished.output)]


def calls_by(finished: Finished, collective: str, algorithms: tuple[str, ...]) -> int:
    return sum(row.calls for row in report(finished)
               if row.collective == collective and row.algorithm in algorithms)


def shortfall(finished: Finished, collective: str, algorithms: tuple[str, ...],
              short_only: bool = False) -> str | None:
    """Holds the report against the test program's own count of calls that kernels can serve."""
    wanted = [int(short if short_only else calls)
              for calls, name, short in TALLY.findall(finished.output) if name == collective]
    if not wanted or not HEADER.search(finished.output):
        return "the job printed no report, or no count of its calls"
    served = calls_by(finished, collective, algorithms)
    if served < wanted[0]:
        return f"{'/'.join(algorithms)} served {served} calls of {collective}, not {wanted[0]}"
    return None


ON_KERNELS = Expectation(
    "device_calls_run_on_kernels",
    lambda finished: (shortfall(finished, "allreduce", KERNELS)
                      or shortfall(finished, "allgatherv", KERNELS)))


def off_kernels(finished: Finished) -> str | None:
    """For a job whose device calls could all run on kernels."""
    rows = [row for row in report(finished) if row.fallback != "host buffers"]
    names = {form.format(name) for name in ACROSS_NODES for form in ("{}", "i{}", "{}_init")}
    missing = (names | {"reduce_local"}) - {row.collective for row in rows}
    strays = [row for row in rows if row.algorithm not in KERNELS]
    return f"no row of {sorted(missing)}" if missing else f"it has {strays[0]}" if strays else None


ALL_ON_KERNELS = Expectation("every_collective_runs_on_kernels_in_every_form", off_kernels)


def kernel_that_ran(finished: Finished) -> str | None:
    ran = [row.algorithm for row in report(finished) if row.algorithm in KERNELS]
    return f"{ran[0]} ran" if ran else None if report(finished) else "the job printed no report"


NO_KERNELS = Expectation("no_call_runs_on_kernels", kernel_that_ran)

NO_REPORT = Expectation(
    "nothing_is_printed_unasked",
    lambda finished: "coll/gpu printed something" if "coll/gpu:" in finished.output else None)


def served_by(collective: str, algorithm: str) -> Expectation:
    """One shot has room for short messages only. The other algorithms serve any length."""
    return Expectation(
        f"{collective}_really_runs_as_{algorithm}",
        lambda finished: shortfall(finished, collective, (algorithm,), algorithm == "oneshot"))


def falls_back(collective: str) -> Expectation:
    def fault(finished: Finished) -> str | None:
        explained = any(row.collective == collective and row.fallback for row in report(finished))
        return None if explained else f"no row of {collective} gives a reason"
    return Expectation(f"the_report_says_why_{collective}_fell_back", fault)


def warnings(name: str, count: int) -> Expectation:
    def fault(finished: Finished) -> str | None:
        found = sum("coll/gpu" in text for text in BANNER.findall(finished.output))
        return None if found == count else f"the job printed {found} warnings"
    return Expectation(name, fault)


NO_WARNING = warnings("the_job_does_not_warn", 0)
ONE_WARNING = warnings("the_job_warns_once", 1)


def prints(name: str, *patterns: str) -> Expectation:
    return Expectation(name, lambda finished: next(
        (f"nothing printed matches '{pattern}'" for pattern in patterns
         if not re.search(pattern, finished.output, re.MULTILINE)), None))
