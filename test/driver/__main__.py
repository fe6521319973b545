"""Chooses the tasks, runs them, and prints what became of each."""
import argparse
import re
import signal
import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from lib.comparison.processes import Mps

from . import (components, emulated, exchanges, faults, forms, hardware, harmless, isa, jobs,
               memory, mutation, no_gpu, nodes, object_code, parameters, profiling, programs,
               python_page, release, rings, site_tools, streams, tuning)
from .outcomes import Result, Task, Verdict
from .setting import Setting

SHOWN_LINES = 60


def expression(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text)
    except re.error as error:
        raise argparse.ArgumentTypeError(f"'{text}' is not a regular expression: {error}")


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/test", description="Builds, and runs the tests.")
    parser.add_argument("pattern", nargs="?", default="", type=expression, metavar="PATTERN",
                        help="run only the jobs whose name, or a test's, this expression finds")
    parser.add_argument("--without", type=expression, metavar="PATTERN",
                        help="skip the jobs whose name this expression finds")
    parser.add_argument("--flavour", choices=("emulator", "sanitize", "cuda", "rocm"),
                        help="the build to test (default: the GPU's, or else the emulator)")
    parser.add_argument("--no-gpu", action="store_true",
                        help="skip the jobs that need a GPU or the emulator")
    parser.add_argument("--build", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--seed", type=int, default=1, help="of all random choices (default: 1)")
    parser.add_argument("--long", action="store_true",
                        help="more random nodes, and a hundred times the rounds")
    parser.add_argument("--memcheck", action="store_true",
                        help="on CUDA, also run a short job under compute-sanitizer")
    parser.add_argument("--jobs", type=int, default=2, help="jobs at a time (default: 2)")
    parser.add_argument("--timeout", type=float,
                        help="seconds for one job (default: 120, or 7200 with --long)")
    parser.add_argument("--list", action="store_true", help="name the jobs, and run none")
    parser.add_argument("--verbose", action="store_true", help="show each job's command and output")
    return parser.parse_args()


def all_tasks(setting: Setting, mps: Mps, memcheck: bool) -> Iterator[Task]:
    yield from programs.tasks(setting)
    yield from object_code.tasks(setting)
    yield from isa.tasks(setting)
    yield from parameters.tasks(setting)
    yield from site_tools.tasks(setting)
    yield from tuning.tasks(setting)
    yield from release.tasks(setting)
    yield from no_gpu.tasks(setting)
    for job in emulated.jobs(setting.seed, setting.long):
        task = jobs.task(setting, job)
        yield task if setting.emulated else task.skipped("it needs the emulator")
    yield from faults.tasks(setting)
    yield from mutation.tasks(setting)
    for task in hardware.tasks(setting, mps, memcheck):
        yield task.skipped("it needs a GPU") if setting.emulated else task
    yield from forms.tasks(setting, mps)
    yield from nodes.tasks(setting, mps)
    yield from components.tasks(setting)
    yield from harmless.tasks(setting, mps)
    yield from memory.tasks(setting, mps)
    yield from exchanges.tasks(setting, mps)
    yield from streams.tasks(setting, mps)
    yield from python_page.tasks(setting, mps)
    yield from rings.tasks(setting)
    yield from profiling.tasks(setting, mps)


def timed(task: Task) -> tuple[Task, Result, float]:
    start = time.monotonic()
    return task, task.run(), time.monotonic() - start


def abridged(lines: list[str]) -> list[str]:
    """Leaves out what one rank repeats of another, and then the middle if it is still long."""
    first: dict[str, str] = {}
    for line in lines:
        first.setdefault(re.sub(r"^# rank \d+:", "", line), line)
    kept = list(first.values())
    if len(kept) > SHOWN_LINES:
        kept[SHOWN_LINES // 2:-SHOWN_LINES // 2] = ["[--verbose shows what is left out]"]
    return kept


def show(task: Task, result: Result, seconds: float, verbose: bool) -> None:
    failures = [outcome for outcome in result.outcomes if outcome.verdict is Verdict.FAILED]
    verdict = Verdict.FAILED if failures else Verdict.PASSED
    print(f"{verdict.value:6} {task.name} ({len(result.outcomes)} tests, {seconds:.1f} s)")
    for failure in failures:
        print(f"       {failure.name}: {failure.reason or 'see its output'}")
    if result.finished and (failures or verbose):
        lines = result.finished.output.splitlines()
        lines = lines if verbose else abridged(lines)
        print(f"       $ {result.finished.command}", *lines, sep="\n       | ")
    sys.stdout.flush()


def tell(results: Iterable[tuple[Task, Result, float]], verbose: bool) -> bool:
    """Prints the results as they come, then the totals. Returns whether the run is a success."""
    totals: Counter[Verdict] = Counter()
    skips: dict[str, list[str]] = defaultdict(list)
    for task, result, seconds in results:
        totals.update(outcome.verdict for outcome in result.outcomes)
        skipped = [outcome for outcome in result.outcomes if outcome.verdict is Verdict.SKIPPED]
        for outcome in skipped:
            skips[outcome.reason].append(f"{task.name}/{outcome.name}".rstrip("/"))
        if len(skipped) < len(result.outcomes):
            show(task, result, seconds, verbose)
    named = "; ".join(f"{', '.join(names)} ({reason})" for reason, names in skips.items())
    print(f"{totals[Verdict.SKIPPED]} skipped" + (f": {named}" if named else ""))
    print(f"{totals[Verdict.PASSED]} passed, {totals[Verdict.FAILED]} failed")
    return totals[Verdict.FAILED] == 0 and totals[Verdict.PASSED] > 0


def main() -> int:
    options = parse()
    # Jobs and the MPS daemon are in sessions of their own, so they must be ended on the way out.
    for number in signal.SIGTERM, signal.SIGHUP:
        signal.signal(number, signal.default_int_handler)
    with tempfile.TemporaryDirectory(prefix="test-") as scratch:
        setting = Setting(options.flavour, options.build.resolve(), Path(scratch), options.seed,
                          options.long, options.timeout or (7200 if options.long else 120))
        mps = Mps(setting.scratch)
        tasks = [task for task in all_tasks(setting, mps, options.memcheck)
                 if any(map(options.pattern.search, (task.name, *task.tests)))]
        if options.no_gpu:
            tasks = [no_gpu.restricted(task) for task in tasks]
        if options.without:
            tasks = [task.skipped("left out") if options.without.search(task.name) else task
                     for task in tasks]
        if not tasks:
            sys.exit(f"test: no job or test matches '{options.pattern.pattern}'. Try --list.")
        if options.list:
            print(*(task.name for task in tasks), sep="\n")
            return 0
        parallel, serial = ThreadPoolExecutor(max(1, options.jobs)), ThreadPoolExecutor(1)
        try:
            started = [parallel.submit(timed, task) for task in tasks if not task.serial]
            serial.submit(parallel.shutdown)
            started += [serial.submit(timed, task) for task in tasks if task.serial]
            return 0 if tell((future.result() for future in started), options.verbose) else 1
        except KeyboardInterrupt:
            print("test: interrupted; waiting for the jobs under way", file=sys.stderr)
            return 130
        finally:
            serial.shutdown(wait=False, cancel_futures=True)
            parallel.shutdown(cancel_futures=True)
            serial.shutdown()
            mps.stop()


if __name__ == "__main__":
    sys.exit(main())
