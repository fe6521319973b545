"""What hipcc makes of the kernels: the emulator has no caches, and so cannot miss a fence."""
import re
import shutil
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import NamedTuple

from .outcomes import Outcome, Result, Task, Verdict, judged
from .setting import ROOT, Setting


class Fences(NamedTuple):
    """Patterns for system scope, after the memory models in LLVM's AMDGPU guide."""
    release: tuple[str, ...]  # in this order, with anything between
    acquire: tuple[str, ...]
    on_loads: str
    on_stores: str
    writes_back: bool  # earlier kernels may have left their stores in a cache


LOADS_DONE = r"s_waitcnt .*vmcnt\(0\)"
CDNA2 = Fences(("buffer_wbl2", LOADS_DONE), ("buffer_invl2", "buffer_wbinvl1"), " glc", "", True)
CDNA3 = Fences(("buffer_wbl2 sc0 sc1", LOADS_DONE), ("buffer_inv sc0 sc1",), " sc0 sc1", " sc0 sc1",
               True)
RDNA = Fences(("s_waitcnt_vscnt null, 0x0",), ("buffer_gl[01]_inv",) * 2, " glc", "", False)
ARCHITECTURES = {"gfx90a": CDNA2, "gfx942": CDNA3, "gfx950": CDNA3, "gfx1030": RDNA,
                 "gfx1100": RDNA}
# The other kernels wait for no flag, or for flags that travel within the data.
WAIT_FOR_FLAGS = ("direct", "lean_direct", "pipeline", "strided_direct", "strided_pipeline")
WIDE = r"global_(load|store)_(dwordx4|b128) "


class Instruction(NamedTuple):
    text: str
    line: int  # of the assembly
    primitive: str  # the function of kernels/platform.h that it came from, if any


class Code:
    """One kernel's instructions, and the branches between them."""

    def __init__(self, assembly: str) -> None:
        self.instructions: list[Instruction] = []
        self.labels: dict[str, int] = {}
        self.entry: set[int] = set()
        platform = re.findall(r'^\s\.file\s+(\d+) .*kernels(?:/|" ")platform\.h"', assembly, re.M)
        primitive = ""
        for number, line in enumerate(assembly.splitlines(), 1):
            if place := re.match(r"\s\.loc\s+(\d+) (\d+)", line):
                primitive = primitives()[int(place[2])] if place[1] in platform else ""
            elif label := re.match(r"(\.LBB\w+):", line):
                self.labels[label[1]] = len(self.instructions)
            elif re.match(r"_ZN8coll_gpu6kernel\w+:", line):
                self.entry.add(len(self.instructions))
            elif re.match(r"\t[a-z]", line):
                text = " ".join(line.partition(";")[0].split())
                self.instructions.append(Instruction(text, number, primitive))

    def where(self, pattern: str, *among: str) -> set[int]:
        return {at for at, one in enumerate(self.instructions)
                if re.match(pattern, one.text) and (not among or one.primitive in among)}

    def after(self, at: int) -> Iterator[int]:
        text = self.instructions[at].text
        yield from (self.labels[label] for label in re.findall(r"\.LBB\w+", text))
        if not text.startswith(("s_branch", "s_setpc", "s_endpgm")):
            yield at + 1

    def unfenced(self, starts: Iterable[int], fence: tuple[str, ...], ends: set[int]) -> str | None:
        """Finds a path from a start to an end that does not pass the whole fence."""
        pending = [(at, 0, at) for at in starts]
        seen = set()
        while pending:
            at, passed, start = pending.pop()
            if (at, passed) in seen:
                continue
            seen.add((at, passed))
            if at in ends:
                return (f"line {self.instructions[start].line} leads to line"
                        f" {self.instructions[at].line} without {fence[passed]}")
            passed += bool(re.match(fence[passed], self.instructions[at].text))
            if passed < len(fence):
                pending.extend((following, passed, start) for following in self.after(at))
        return None

    def fenced(self, starts: set[int], fence: tuple[str, ...], ends: set[int]) -> str | None:
        if not self.unfenced(starts, ("no such instruction",), ends):
            return "no path joins the accesses, so this test misreads the code"
        return self.unfenced(starts, fence, ends)

    def lacking(self, places: set[int], bits: str) -> str | None:
        return next((f"'{self.instructions[at].text}' lacks{bits}" for at in sorted(places)
                     if bits not in self.instructions[at].text), None)


@cache
def primitives() -> list[str]:
    """The function that each line of kernels/platform.h belongs to."""
    names = [""]
    for line in (ROOT / "kernels/platform.h").read_text().splitlines():
        start = re.match(r"MCA_COLL_GPU_DEVICE .*?(\w+)\(", line)
        names.append(start[1] if start else names[-1])
    return names


def releases(code: Code, fences: Fences) -> str | None:
    flags = code.where("global_store", "store_relaxed")
    data = code.where("global_store") - flags
    ends = flags or code.where("s_endpgm")
    return code.fenced(data, fences.release, ends) or (
        code.fenced(code.entry, fences.release, ends) if fences.writes_back else None)


def acquires(code: Code, fences: Fences, waits: bool) -> str | None:
    flags, data = code.where("global_load", "load_relaxed"), code.where("global_load", "load_if")
    return code.fenced(code.entry, fences.acquire, data) or (
        code.fenced(flags, fences.acquire, data) if waits else None)


def bypasses_caches(code: Code, fences: Fences) -> str | None:
    loads = code.where("global_load", "load_relaxed", "load_relaxed_if")
    stores = code.where("global_store", "store_relaxed", "store_relaxed_pair")
    return code.lacking(loads, fences.on_loads) or code.lacking(stores, fences.on_stores)


def moves_packs(code: Code) -> str | None:
    if code.where(r"flat_|global_\w+_(dwordx3|b96) "):
        return "it has flat or 12-byte accesses"
    return None if code.where(WIDE, "load_if") and code.where(WIDE, "store") else "it has none"


def checks(assembly: str, fences: Fences, kernel: str) -> list[Outcome]:
    code = Code(assembly)
    scratch = re.findall(r"\.private_segment_fixed_size: +(\d+)", assembly)
    outcomes = [
        judged("a_release_lies_between_data_and_flag_stores", releases(code, fences)),
        judged("no_scratch_memory", None if scratch == ["0"] else f"it has {scratch} bytes"),
    ]
    if kernel == "upload":  # it reads nothing but its arguments
        return outcomes
    return [
        *outcomes,
        judged("an_acquire_lies_between_flag_and_data_loads",
               acquires(code, fences, kernel in WAIT_FOR_FLAGS)),
        judged("flags_have_system_scope", bypasses_caches(code, fences)),
        judged("loads_and_stores_of_16_bytes", moves_packs(code)),
    ]


def compiler(architecture: str) -> list[str]:
    flags = re.search(r'coll_gpu_GPUFLAGS="(-x hip [^"]*)"', (ROOT / "configure.m4").read_text())
    assert flags, "configure.m4 no longer sets hipcc's flags in this way"
    # hipcc may prefer an nvcc that it finds, and passes the linker's options even with -S.
    return ["env", "HIP_PLATFORM=amd", "hipcc", *flags[1].split(), f"--offload-arch={architecture}",
            "-S", "--cuda-device-only", "-gline-tables-only", "-Wall", "-Wextra", "-Werror",
            "-Wno-unused-command-line-argument", f"-I{ROOT}"]


def task(setting: Setting, architecture: str, kernel: str, known: Callable[[str], bool]) -> Task:
    def run() -> Result:
        if not known(architecture):
            return Result([Outcome("", Verdict.SKIPPED, "this hipcc does not know the GPU")])
        output = setting.build / f"isa/{architecture}-{kernel}.s"
        output.parent.mkdir(exist_ok=True)
        finished = setting.run([*compiler(architecture), str(ROOT / f"kernels/{kernel}.cu"),
                                "-o", str(output)])
        if finished.status != 0:
            return Result([judged("it_compiles", f"hipcc {finished.ending()}")], finished)
        return Result(checks(output.read_text(), ARCHITECTURES[architecture], kernel), finished)
    return Task(f"isa-{architecture}-{kernel}", run)


def tasks(setting: Setting) -> Iterator[Task]:
    @cache
    def known(architecture: str) -> bool:
        return setting.run([*compiler(architecture), "/dev/null", "-o", "-"]).status == 0

    for architecture in ARCHITECTURES:
        for source in sorted(ROOT.glob("kernels/*.cu")):
            one = task(setting, architecture, source.stem, known)
            if setting.flavour != "emulator":
                yield one.skipped("it needs the emulator flavour")
            else:
                yield one if shutil.which("hipcc") else one.skipped("it needs hipcc")
