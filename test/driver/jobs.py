"""An MPI job that runs groups of the cases in test/mpi, on the emulator or on real GPUs."""
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from lib.comparison import cluster

from .expectations import Expectation, served_by
from .outcomes import Finished, Result, Task, judged, tap_outcomes
from .setting import ROOT, Setting

Parameters = Mapping[str, object]

# What any layout and any parameters must get right.
EVERYDAY = "basic arguments communicators operations datatypes memory lifetime ordering placement"


@dataclass(frozen=True)
class Job:
    name: str
    ranks: int
    groups: str
    parameters: Parameters = field(default_factory=dict)  # without their prefix
    expect: Sequence[Expectation] = ()
    options: str = ""  # of run_cases
    rounds: int = 20
    layout: str = ""  # options of scripts/emulate
    slots: Sequence[int] = ()  # on real GPUs: the ranks of each node, if there are several
    variables: Mapping[str, str] = field(default_factory=dict)
    rank_1_variables: Mapping[str, str] = field(default_factory=dict)
    wrapper: Sequence[str] = ()  # a tool that runs each rank
    around: Sequence[str] = ()  # a tool that runs the whole job
    timeout: float | None = None
    tune: Path | None = None  # a file of parameters
    program: Sequence[str] = ()  # in place of run_cases
    prints_tap: bool = True  # if not, the expectations alone judge the job


def forcing(allreduce: str, allgatherv: str) -> dict[str, object]:
    return {"allreduce_algorithm": allreduce, "allgatherv_algorithm": allgatherv}


def served_as_forced(allreduce: str, allgatherv: str) -> list[Expectation]:
    return [served_by("allreduce", allreduce), served_by("allgatherv", allgatherv)]


def launch(setting: Setting, job: Job, program: Sequence[str]) -> Finished:
    # With a host_max, some calls that kernels can serve would go through the host.
    parameters: Parameters = {"report": 1, "host_max": 0, **job.parameters}
    variables = {f"OMPI_MCA_coll_gpu_{name}": str(value) for name, value in parameters.items()}
    # Open MPI would fold a warning from every rank into one.
    variables["OMPI_MCA_orte_base_help_aggregate"] = "0"
    # These only slow the start. Under ASan, pci costs each rank a second and 400 MiB.
    variables["HWLOC_COMPONENTS"] = "-pci,-opencl,-gl,-rsmi,-cuda,-nvml,-levelzero"
    if setting.emulated:
        command = [str(ROOT / "scripts/emulate"), "--seed", str(setting.seed), *job.layout.split()]
        command += ["--sanitize"] if setting.flavour == "sanitize" else []
        # Every rank starts on GPU 0, and chooses its own only after MPI_Init.
        variables |= {"COLL_GPU_NO_BUILD": "1", "COLL_GPU_EMU_DEVICE": "0"}
    elif job.slots:
        command = [*cluster.mpirun(job.slots, setting.scratch), "--bind-to", "none"]
        variables |= {"OMPI_MCA_osc": "^ucx", "OMPI_MCA_mpi_yield_when_idle": "1",
                      "UCX_TLS": "tcp,self"}
    else:
        command = ["mpirun", "--oversubscribe", "--bind-to", "none"]
        variables |= {"OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "^tcp,ofi,openib,uct",
                      "OMPI_MCA_osc": "^ucx", "OMPI_MCA_oob_tcp_if_include": "lo",
                      "UCX_NET_DEVICES": "lo"}
    command += ["-n", str(job.ranks), *(["--tune", str(job.tune)] if job.tune else [])]
    if job.rank_1_variables:
        exports = " ".join(f"{name}={value}" for name, value in job.rank_1_variables.items())
        command += ["sh", "-c", f'[ $OMPI_COMM_WORLD_RANK != 1 ] || export {exports}; exec "$@"',
                    "rank"]
    return setting.run([*job.around, *command, *job.wrapper, *program],
                       {**variables, **job.variables}, job.timeout)


def judge(job: Job, finished: Finished) -> Result:
    expected = [judged(each.name, each.fault(finished)) for each in job.expect]
    return Result((tap_outcomes(finished) if job.prints_tap else []) + expected, finished)


def run(setting: Setting, job: Job) -> Result:
    rounds = job.rounds * (100 if setting.long else 1)
    program = [setting.program, "--seed", str(setting.seed), "--rounds", str(rounds),
               *job.options.split(), *job.groups.split()]
    return judge(job, launch(setting, job, job.program or program))


def task(setting: Setting, job: Job) -> Task:
    cases = [case for group in job.groups.split() for case in setting.groups.get(group, ())]
    return Task(job.name, lambda: run(setting, job), (*cases, *(each.name for each in job.expect)))
