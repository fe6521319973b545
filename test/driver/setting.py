"""What all tests of a run share: the build, and the way to run a command."""
import os
import re
import shlex
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from lib.comparison import processes

from .outcomes import Finished

ROOT = Path(__file__).resolve().parents[2]


@dataclass(frozen=True)
class Setting:
    flavour: str
    build: Path
    scratch: Path
    seed: int
    long: bool
    timeout: float

    @property
    def emulated(self) -> bool:
        return self.flavour in ("emulator", "sanitize")

    @property
    def program(self) -> str:
        return str(self.build / "test/mpi/run_cases")

    @cached_property
    def groups(self) -> dict[str, list[str]]:
        """The cases of each group that this build has."""
        groups: dict[str, list[str]] = {}
        listing = subprocess.check_output([self.program, "--list"], text=True)
        for group, case in map(str.split, listing.splitlines()):
            groups.setdefault(group, []).append(case)
        return groups

    @cached_property
    def components(self) -> set[str]:
        """Open MPI's own coll components."""
        variables = {name: value for name, value in os.environ.items() if "_MCA_" not in name}
        listing = subprocess.check_output(["ompi_info", "--parsable"], text=True, env=variables)
        return set(re.findall(r"^mca:coll:(\w+):", listing, re.MULTILINE))

    def run(self, command: Sequence[str], variables: Mapping[str, str] = {},
            timeout: float | None = None) -> Finished:
        status, output = processes.run(command, {**os.environ, **variables},
                                       timeout or self.timeout)
        assignments = [f"{name}={value}" for name, value in variables.items()]
        return Finished(shlex.join([*assignments, *command]), status, output)
