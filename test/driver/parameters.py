"""The component as a user meets it: selection, parameters, ompi_info, the report and tracing."""
import re
from collections.abc import Iterator
from dataclasses import replace

from . import jobs
from .expectations import NO_REPORT, ON_KERNELS, Expectation, calls_by, prints, report
from .jobs import Job, forcing
from .outcomes import Finished, Result, Task, judged
from .setting import ROOT, Setting

SELECTION = "gpu,tuned,basic,libnbc,self"
BAD_VALUES = {
    "allreduce_algorithm": ("bcast", "auto oneshot direct ring host"),
    "allgatherv_algorithm": ("fastest", "auto oneshot direct ring bcast host"),
    "allreduce_rules": ("2:0:bcast", "oneshot direct ring"),
    "launch": ("fast", "auto graph plain"),
    "completion": ("never", "auto flag stream"),
    "chunk_size": ("15", "16"),
    "ipc_min_zcopy": ("-1", "bytes"),
    "ipc_cache_size": ("plenty", "bytes"),
    "oneshot_max": ("1.5M", "bytes"),
    "share_device": ("perhaps", "0 1"),
    "step_latency": ("soon", "0"),
}


def described(setting: Setting) -> Task:
    def run() -> Result:
        variables = {"OMPI_MCA_mca_base_component_path": str(setting.build / "component")}
        if setting.flavour == "sanitize":
            libraries = setting.run(["ldd", setting.program]).output
            variables |= {"LD_PRELOAD": " ".join(re.findall(r"/\S*libasan\S*", libraries)),
                          "ASAN_OPTIONS": "detect_leaks=0"}
        finished = setting.run("ompi_info --param coll gpu --level 9 --parsable".split(), variables)
        explained = set(re.findall(r":param:coll_gpu_(\w+):help:\W*\w+\W+\w+", finished.output))
        manual = (ROOT / "docs/parameters.md").read_text()
        differing = explained ^ set(re.findall(r"^\| `(\w+)` \|", manual, re.MULTILINE))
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


def tasks(setting: Setting) -> Iterator[Task]:
    yield described(setting)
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
