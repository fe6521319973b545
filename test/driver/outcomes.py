"""A test's result, how to read results from TAP, and the pieces of work that yield them."""
import re
from collections.abc import Callable
from enum import Enum
from typing import NamedTuple


class Verdict(Enum):
    PASSED = "ok"
    FAILED = "FAILED"
    SKIPPED = "skipped"


class Outcome(NamedTuple):
    name: str
    verdict: Verdict
    reason: str = ""


class Finished(NamedTuple):
    """A command that has ended. It has no status if it ran out of time."""
    command: str
    status: int | None
    output: str

    def ending(self) -> str:
        return "timed out" if self.status is None else f"ended with status {self.status}"


class Result(NamedTuple):
    outcomes: list[Outcome]
    finished: Finished | None = None


class Task(NamedTuple):
    """One piece of work. `tests` names those of its tests that are known before it runs."""
    name: str
    run: Callable[[], Result]
    tests: tuple[str, ...] = ()
    serial: bool = False  # runs while no other task does: it may read the GPU's free memory

    def skipped(self, reason: str) -> "Task":
        return Task(self.name, lambda: Result([Outcome("", Verdict.SKIPPED, reason)]), self.tests)


def judged(name: str, fault: str | None) -> Outcome:
    return Outcome(name, Verdict.FAILED, fault) if fault else Outcome(name, Verdict.PASSED)


TAP_TEST = re.compile(r"^(not )?ok\b *\d* *-? *(.*?)(?: *# (?i:SKIP)\S* *(.*))?$", re.MULTILINE)
TAP_PLAN = re.compile(r"^1\.\.(\d+)", re.MULTILINE)


def tap_outcomes(finished: Finished) -> list[Outcome]:
    """The TAP lines, and one more failure if the program did not end as they say it should."""
    outcomes = []
    for line in TAP_TEST.finditer(finished.output):
        failed, name, skip = line.groups()
        # cmocka 1.1.5 prints a skipped test as not ok.
        verdict = (Verdict.SKIPPED if skip is not None else Verdict.FAILED if failed
                   else Verdict.PASSED)
        outcomes.append(Outcome(name, verdict, skip or ""))
    planned = sum(map(int, TAP_PLAN.findall(finished.output)))
    explained = any(outcome.verdict is Verdict.FAILED for outcome in outcomes)
    if not outcomes or planned != len(outcomes) or (finished.status != 0 and not explained):
        outcomes.append(judged("runs_to_its_end",
                               f"it {finished.ending()} after {len(outcomes)} tests"))
    return outcomes
