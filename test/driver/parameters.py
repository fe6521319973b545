"""The component as a user meets it: selection, parameters, ompi_info, the report and tracing."""
import re
from collections.abc import Iterator
from dataclasses import replace

from . import jobs
from .expectations import (NO_REPORT, ON_KERNELS, ONE_WARNING, Expectation, calls_by, prints,
                           report)
from .jobs import Job, forcing
from .outcomes import Finished, Result, Task, judged
from .setting import ROOT, Setting

SELECTION = "gpu,tuned,basic,libnbc,self"
BAD_VALUES = {
    "allreduce_algorithm": ("bcast", "auto oneshot direct ring host"),
    "allgatherv_algorithm": ("fastest", "auto oneshot direct ring bcast host"),
    "allreduce_rules": ("2:0:bcast", "oneshot direct ring"),
    "alltoallv_rules": ("2:0:ring", "2:0:ring auto oneshot direct(?=\\.)"),
    "launch": ("fast", "auto graph plain"),
    "completion": ("never", "auto flag stream"),
    "chunk_size": ("15", "16"),
    "ipc_min_zcopy": ("-1", "bytes"),
    "ipc_cache_size": ("plenty", "bytes"),
    "oneshot_max": ("1.5M", "bytes"),
    "net_whole_max": ("17179869184G", "bytes"),
    "max_blocks": ("4294967297", "192"),
    "wait_for": ("all", "default_stream device none"),
    "share_device": ("perhaps", "0 1"),
    "step_latency": ("soon", "0"),
}


def ompi_info(setting: Setting, options: str) -> Finished:
    variables = {"OMPI_MCA_mca_base_component_path": str(setting.build / "component")}
    if setting.flavour == "sanitize":
        libraries = setting.run(["ldd", setting.program]).output
        variables |= {"LD_PRELOAD": " ".join(re.findall(r"/\S*libasan\S*", libraries)),
                      "ASAN_OPTIONS": "detect_leaks=0"}
    return setting.run(["ompi_info", *options.split()], variables)


def described(setting: Setting) -> Task:
    def run() -> Result:
        finished = ompi_info(setting, "--param coll gpu --level 9 --parsable")
        explained = set(re.findall(r":param:coll_gpu_(\w+):help:\W*\w+\W+\w+", finished.output))
        manual = (ROOT / "docs/parameters.md").read_text()
        listed = set(re.findall(r"^\| `([a-z_]+)` \|", manual, re.MULTILINE))
        differing = explained ^ (listed | {name.replace("_algorithm", "_rules") for name in listed})
        return Result([judged("it_explains_the_parameters_that_the_manual_lists",
                              f"they differ in {sorted(differing)}" if differing else None)],
                      finished)
    return Task("ompi_info", run)


def refused(setting: Setting, job: Job, message: Expectation) -> Task:
    """The job must end before its first case does. By default that case uses no GPU."""
    def run() -> Result:
        arguments = (job.groups or "--host basic").split()
        finished = jobs.launch(setting, job, [setting.program, *arguments])
        stopped = finished.status not in (0, None) and "ok 1" not in finished.output
        return Result([judged("the_job_stops", None if stopped else f"it {finished.ending()}"),
                       judged(message.name, message.fault(finished))], finished)
    return Task(job.name, run)


def miscounted(finished: Finished) -> str | None:
    """The job makes two calls of 25 floats and two of 255."""
    calls = calls_by(finished, "allreduce", ("direct",))
    size = sum(row.bytes for row in report(finished) if row.collective == "allreduce")
    return None if (calls, size) == (4, 2240) else f"it has {calls} calls of {size} bytes"


def typed_tasks(setting: Setting) -> Iterator[Task]:
    """A value shows in the message about ranks that differ."""
    def shows(name: str, first: str, second: str) -> Expectation:
        return prints("both_values_are_read_rightly", f"coll_gpu_{name}$", f"Rank 0: +{first}$",
                      f"Rank 1: +{second}$")

    for name, typed, meant in (("chunk_size", ("0100K", "48KiB"), ("102400", "49152")),
                               ("ipc_cache_size", ("", "0x1000"), ("4294967296", "4096")),
                               ("share_device", ("", "0"), ("1", "0")),
                               ("allreduce_rules", ("2:0:ring", "2:1K:direct"),
                                ("2:0:ring", "2:1K:direct"))):
        yield jobs.task(setting, Job(f"typed-{name}", 2, "parameter_mismatch", {name: typed[0]},
                                     [shows(name, *meant)],
                                     rank_1_variables={f"OMPI_MCA_coll_gpu_{name}": typed[1]}))

    yield from windows_files(setting)


def windows_files(setting: Setting) -> Iterator[Task]:
    """From 5.0, mpirun itself refuses a --tune file that has spaces in a line."""
    spaced = (b"coll_gpu_share_device = 0\r\ncoll_gpu_oneshot_max=48 KiB\r\n"
              b"coll_gpu_launch=Plain\r\ncoll_gpu_allreduce_rules=2:0:RING, 2 : 1KiB : Direct\r\n"
              b"coll_gpu_chunksize=4096\r\n")
    job = Job("", 2, "both_collectives_are_right_short_and_long", {"verbos": 1},
              [ONE_WARNING, prints("its_rules_hold", "allreduce +ring", "allreduce +direct"),
               prints("the_warning_names_both_typos", "coll_gpu_verbos", "coll_gpu_chunksize")],
              "--max-bytes 40000")

    def use_file(by_tune: bool) -> Result:
        path = setting.scratch / f"windows-{by_tune}.conf"
        path.write_bytes(b"# saved on Windows\r\n"
                         + (spaced.replace(b" ", b"") if by_tune else spaced))
        return jobs.run(setting, replace(job, tune=path) if by_tune else replace(
            job, variables={"OMPI_MCA_mca_base_param_files": str(path)}))

    for task in (Task("typed-tune-file", lambda: use_file(True)),
                 Task("typed-parameter-file", lambda: use_file(False))):
        yield task if setting.emulated else task.skipped("it needs the emulator")


def tasks(setting: Setting) -> Iterator[Task]:
    yield described(setting)
    yield from typed_tasks(setting)
    for name, (value, valid) in BAD_VALUES.items():
        yield refused(setting, Job(f"bad-{name}", 1, "", {name: value}),
                      prints("the_message_lists_the_valid_values", name,
                             *(rf"\b{word}\b" for word in valid.split())))
    yield refused(setting, Job("named-alone", 1, "", variables={"OMPI_MCA_coll": "gpu"}),
                  prints("the_message_gives_the_cure", f"--mca coll {SELECTION}"))
    fatal = refused(setting, Job("failing-copy-below", 2, "fatal"),
                    prints("the_message_gives_the_cause", "Cause: +copying to or from the GPU"))
    yield fatal if setting.emulated else fatal.skipped("it needs the emulator")

    short = Job("", 2, "both_collectives_are_right_short_and_long", options="--max-bytes 1024")
    traced = prints("tracing_names_the_algorithm", r"coll/gpu: allreduce of 100 bytes: direct\b")
    counted = Expectation("the_report_counts_calls_and_bytes", miscounted)
    for job in (replace(short, name="named-with-the-others", expect=[ON_KERNELS],
                        variables={"OMPI_MCA_coll": SELECTION}),
                replace(short, name="quiet", parameters={"report": 0}, expect=[NO_REPORT]),
                replace(short, name="verbose", expect=[traced, counted],
                        parameters=forcing("direct", "direct") | {"verbose": 1})):
        yield jobs.task(setting, job)
