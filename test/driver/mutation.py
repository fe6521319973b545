"""Shows that the tests notice a broken kernel: each mutant has one line of the pipeline changed."""
import re
import shutil
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from . import jobs
from .jobs import Job, forcing, served_as_forced
from .outcomes import Finished, Result, Task, judged
from .setting import ROOT, Setting


class Mutant(NamedTuple):
    name: str
    file: str
    old: str
    new: str


MUTANTS = (
    Mutant("no-wait-for-data", "link.h", "ready > received", "ready + 1 > 0"),
    Mutant("no-wait-for-room", "link.h", "freed + MCA_COLL_GPU_LINK_DEPTH > sent", "freed + 1 > 0"),
    Mutant("wrong-slot", "pipeline.h", " + number % MCA_COLL_GPU_LINK_DEPTH;", ";"),
)
# Built and run like the others, it shows that they fail through their change alone.
CONTROL = Mutant("unchanged", "link.h", "struct link {", "struct link {")

# Small chunks make long pipelines.
JOB = Job("", 3, "any_allreduce_matches_the_reference any_allgatherv_matches_the_reference",
          forcing("ring", "bcast") | {"chunk_size": 256}, served_as_forced("ring", "bcast"),
          "--max-bytes 50000", rounds=8)
WRONG_DATA = re.compile(r"^not ok \d|Cause: .* gave a wrong result", re.MULTILINE)


def unnoticed(finished: Finished) -> str | None:
    """A timeout or a crash proves nothing, since a busy machine or a bad build gives the same."""
    return None if WRONG_DATA.search(finished.output) else (
        f"no check found wrong data, and the job {finished.ending()}")


def run(setting: Setting, mutant: Mutant) -> Result:
    builds = setting.scratch / mutant.name
    source = shutil.copytree(ROOT / "kernels", builds / "kernels") / mutant.file
    text = source.read_text()
    if text.count(mutant.old) != 1:
        return Result([judged("applies", f"kernels/{mutant.file} has '{mutant.old}'"
                                         f" {text.count(mutant.old)} times. Update MUTANTS.")])
    source.write_text(text.replace(mutant.old, mutant.new))
    made = setting.run(["make", "-C", str(setting.build), f"MUTANT={builds}",
                        f"{builds}/mca_coll_gpu.la"])
    if made.status != 0:
        return Result([judged("builds", f"make {made.ending()}")], made)

    # A build directory that differs from the real one only in its component.
    build = builds / setting.flavour
    shutil.copytree(setting.build / "component", build / "component",
                    ignore=shutil.ignore_patterns("*.so"))
    shutil.copy(builds / ".libs/mca_coll_gpu.so", build / "component")
    (build / "test").symlink_to(setting.build / "test")

    job = replace(JOB, variables={"COLL_GPU_BUILD_DIR": str(builds)})
    result = jobs.run(setting, job)
    if mutant is CONTROL or result.finished is None:
        return result
    return Result([judged("is_noticed", unnoticed(result.finished))], result.finished)


def task(setting: Setting, mutant: Mutant) -> Task:
    return Task(f"mutant-{mutant.name}", lambda: run(setting, mutant))


def timeout_is_no_evidence() -> Result:
    counted = unnoticed(Finished("", None, "ok 1 - a_case\n")) is None
    return Result([judged("it_does_not_count_as_noticed", "it does" if counted else None)])


def tasks(setting: Setting) -> Iterator[Task]:
    yield Task("mutant-timeout", timeout_is_no_evidence)
    for mutant in CONTROL, *MUTANTS:
        yield (task(setting, mutant) if setting.flavour == "emulator"
               else task(setting, mutant).skipped("it needs the emulator flavour"))
