"""Rules, and the files of coll_gpu_tune: writing them, and using new and old ones."""
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from . import jobs
from .expectations import NO_WARNING, Expectation, prints
from .jobs import Job
from .outcomes import Finished, Result, Task, judged
from .setting import ROOT, Setting
from .site_tools import exits

Choices = Mapping[tuple[str, int], str]  # the algorithm, by collective and size

WITH_A_CHOICE = re.findall(r"^\| `(\w+)_algorithm` \|", (ROOT / "docs/parameters.md").read_text(),
                           re.MULTILINE)
RULED = re.compile(r"coll/gpu: (\w+) of (\d+) bytes: (\w+) \(.*\), by a rule")

# Written by the tuner of that commit, on the emulator. Its component chose as follows.
OLD_FILE = ROOT / "test/fixtures/9f83ce4.tune"
OLD_SIZES = (92, 96, 1532, 1536, 12288, 24576, 49152, 131072)
OLD_CHOICES = {"allreduce": "oneshot oneshot oneshot direct direct ring direct direct",
               "allgatherv": "oneshot bcast bcast oneshot direct bcast direct direct"}


def ruled(finished: Finished) -> Choices:
    """The last choice counts, since buffers are not mapped in their first call."""
    return {(name, int(size)): chosen for name, size, chosen in RULED.findall(finished.output)}


def chooses(wanted: Choices) -> Expectation:
    def fault(finished: Finished) -> str | None:
        found = ruled(finished)
        return next((f"{key} took {found.get(key)}, not {algorithm}"
                     for key, algorithm in wanted.items() if found.get(key) != algorithm), None)
    return Expectation("the_rules_are_followed", fault)


def run(setting: Setting, job: Job, tool: str, *arguments: object) -> Result:
    finished = jobs.launch(setting, job, [f"{setting.build}/tools/{tool}", *map(str, arguments)])
    return Result([judged(each.name, each.fault(finished)) for each in job.expect], finished)


def call(setting: Setting, job: Job, collectives: Sequence[str], sizes: Sequence[int],
         counts: str = "even") -> Result:
    """Has the benchmark make and check those calls, and traces the choices."""
    traced = replace(job, parameters={"verbose": 1, "share_device": 0, **job.parameters},
                     expect=[exits(0), NO_WARNING, *job.expect])
    return run(setting, traced, "coll_gpu_bench", "--collectives", ",".join(collectives),
               "--sizes", ",".join(map(str, sizes)), "--counts", counts, "--budget", 1e-6,
               "--floor-bytes", 0)


def every_collective(setting: Setting) -> Result:
    rules = {f"{name}_rules": "2:0:direct,2:4096:oneshot,3:0:direct" for name in WITH_A_CHOICE}
    wanted = {(name, size): algorithm for name in WITH_A_CHOICE
              for size, algorithm in ((3584, "direct"), (4096, "oneshot"))}
    return call(setting, Job("", 2, "", rules, [chooses(wanted)]),
                WITH_A_CHOICE, (3584, 4096))


def uneven_blocks(setting: Setting) -> Result:
    """Each rank sends 3072 bytes. Rank 0 receives 2048, and only rank 1 reaches the rule."""
    job = Job("", 2, "", {"alltoallv_rules": "2:0:direct,2:4096:oneshot"},
              [chooses({("alltoallv", 4096): "oneshot"})])
    return call(setting, job, ["alltoallv"], [3072], "skewed")


def old_file(setting: Setting, path: Path) -> Result:
    wanted = {(name, size): algorithm for name, algorithms in OLD_CHOICES.items()
              for size, algorithm in zip(OLD_SIZES, algorithms.split())}
    mapped = prints("it_maps_as_before", r"allreduce of 1536 bytes: direct \(mapped")
    return call(setting, Job("", 3, "", expect=[chooses(wanted), mapped], tune=path),
                list(OLD_CHOICES), OLD_SIZES)


def old_file_on_other_ranks(setting: Setting) -> Result:
    """None of its rules applies, so this shows its ipc_min_zcopy."""
    def is_cause(size: int) -> str:
        return rf"allreduce of {size} bytes: .*\n.*\(mapped buffers\): below ipc_min_zcopy"

    limit = Expectation("its_ipc_min_zcopy_holds", lambda finished: (
        None if re.search(is_cause(1532), finished.output)
        and not re.search(is_cause(1536), finished.output) else "the limit is not 1536"))
    return call(setting, Job("", 2, "", expect=[limit], tune=OLD_FILE), ["allreduce"], (1532, 1536))


def old_file_from_windows(setting: Setting) -> Result:
    path = setting.scratch / "notepad.tune"
    path.write_text(OLD_FILE.read_text(), newline="\r\n")
    return old_file(setting, path)


def file_with_byte_order_mark(setting: Setting) -> Result:
    """From Open MPI 5.0, mpirun parses the file itself, and starts no rank."""
    path = setting.scratch / "marked.tune"
    path.write_text(OLD_FILE.read_text(), encoding="utf-8-sig")
    result = old_file(setting, path)
    if result.finished and "Parsing error in variable file" in result.finished.output:
        return jobs.judge(Job("", 3, "", prints_tap=False, expect=[
            prints("mpirun_names_the_file_and_the_line", r"marked\.tune\n.*LINE:.*# Written by")]),
            result.finished)
    return result


def unreadable_file(setting: Setting, name: str, cause: str, encoding: str, newline: str) -> Result:
    path = setting.scratch / f"{name}.tune"
    path.write_text(OLD_FILE.read_text(), encoding=encoding, newline=newline)
    job = Job("", 1, "", expect=[prints("the_warning_names_the_cause", cause)],
              variables={"OMPI_MCA_mca_base_param_files": str(path)})
    return run(setting, job, "coll_gpu_bench", "--sizes", 4, "--budget", 1e-6, "--floor-bytes", 0)


def settings_in(path: Path) -> dict[str, str]:
    text = path.read_text() if path.exists() else ""
    return dict(re.findall(r"^coll_gpu_(\w+)=(.*)$", text, re.MULTILINE))


def beyond_measured(settings: Mapping[str, str], output: str) -> str | None:
    for name in WITH_A_CHOICE:
        sizes = [int(size) for size in re.findall(rf"^{name} of (\d+) bytes, in", output, re.M)]
        rules = settings.get(f"{name}_rules", "")
        if not (sizes and rules.startswith(f"2:{sizes[0]}:")
                and rules.endswith(f",2:{sizes[-1] + 1}:auto")):
            return f"{name} was measured at {sizes}, and has the rules '{rules}'"
    return None


def on_one_node(setting: Setting) -> Result:
    path = setting.scratch / "node.tune"
    arguments = ("--quick", "--max", 32, path)
    job = Job("", 2, "", {"share_device": 0} if setting.emulated else {}, [exits(0)])
    first = run(setting, job, "coll_gpu_tune", *arguments)
    if not path.exists() or not first.finished:
        return first
    text, settings = path.read_text(), settings_in(path)
    again = run(setting, replace(job, expect=[exits(1), prints("it_says_why", "it exists")]),
                "coll_gpu_tune", *arguments)

    # The last rule but one holds for the longest size that was measured.
    wanted = {(name, 32): settings[f"{name}_rules"].split(",")[-2].split(":")[2]
              for name in WITH_A_CHOICE if f"{name}_rules" in settings}
    left = Expectation("longer_messages_are_left_to_the_model", lambda finished: next(
        (f"{key} follows a rule" for key in ruled(finished) if key[1] > 64), None))
    used = call(setting, Job("", 2, "", expect=[chooses(wanted), left], tune=path),
                WITH_A_CHOICE, (32, 128))
    return Result([*first.outcomes, *again.outcomes, *used.outcomes,
                   judged("every_collective_has_rules_for_just_the_measured_sizes",
                          beyond_measured(settings, first.finished.output)),
                   judged("its_file_is_kept", None if path.read_text() == text else "it changed")],
                  used.finished)


def on_nodes(setting: Setting, nodes: int, ranks: int, largest: str, *printed: str) -> Result:
    """Which values win on the emulator is chance, but the file must have those that did."""
    path = setting.scratch / f"nodes-{nodes}.tune"
    job = Job("", ranks, "", expect=[exits(0), prints("it_measures_what_it_can", *printed)],
              layout=f"--nodes {nodes}")
    tuned = run(setting, job, "coll_gpu_tune", "--quick", "--max", largest, path)
    output = tuned.finished.output if tuned.finished else ""
    chosen = dict(re.findall(r"^(net_\w+) -> (\d+)$", output, re.MULTILINE))
    written = {name: value for name, value in settings_in(path).items() if name.startswith("net_")}
    outcomes = [judged("it_writes_what_it_chose",
                       None if written == chosen else f"it wrote {written}, not {chosen}")]
    if ranks > nodes:
        outcomes.append(judged("the_first_node_gets_its_rules",
                               beyond_measured(settings_in(path), output)))
    return Result([*tuned.outcomes, *outcomes], tuned.finished)


def tasks(setting: Setting) -> Iterator[Task]:
    yield Task("tune", lambda: on_one_node(setting))
    for task in (
            Task("rules-every-collective", lambda: every_collective(setting)),
            Task("rules-uneven-blocks", lambda: uneven_blocks(setting)),
            Task("tune-old-file", lambda: old_file(setting, OLD_FILE)),
            Task("tune-old-file-other-ranks", lambda: old_file_on_other_ranks(setting)),
            Task("tune-old-file-from-windows", lambda: old_file_from_windows(setting)),
            Task("tune-file-with-byte-order-mark", lambda: file_with_byte_order_mark(setting)),
            Task("tune-file-in-utf16", lambda: unreadable_file(
                setting, "utf16", "because it is in UTF-16", "utf-16", "\n")),
            Task("tune-file-with-carriage-returns", lambda: unreadable_file(
                setting, "returns", "end in a carriage return alone", "utf-8", "\r")),
            Task("tune-nodes-2", lambda: on_nodes(
                setting, 2, 3, "16", "^net_chunk_size is left out", "^net_whole_max is left out",
                "^16 bytes, .* within net_short_max")),
            Task("tune-nodes-4", lambda: on_nodes(
                setting, 4, 4, "256K", "^net_chunk_size of 131072 ", "^net_chunk_size of 65536 ",
                "^262144 bytes, .* within net_whole_max", "^4 bytes, .* within net_short_max"))):
        yield task if setting.emulated else task.skipped("it needs the emulator")
