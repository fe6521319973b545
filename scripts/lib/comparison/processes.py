"""Runs a job under a time limit, and an MPS daemon, leaving no process of either behind."""
import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

MPS_CONTROL = "nvidia-cuda-mps-control"
GRACE_SECONDS = 5.0


def members(session: int) -> list[int]:
    """The living processes of a session. Ranks have process groups of their own, but stay in it."""
    found = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError, ValueError):
            state, _, _, owner = stat.read_bytes().rpartition(b")")[2].split()[:4]
            if int(owner) == session and state != b"Z":
                found.append(int(stat.parent.name))
    return found


def await_end(session: int) -> None:
    deadline = time.monotonic() + GRACE_SECONDS
    while members(session) and time.monotonic() < deadline:
        time.sleep(0.05)


def kill_session(session: int) -> None:
    for pid in members(session):
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    await_end(session)


def run(command: Sequence[str], environment: Mapping[str, str], timeout: float,
        text_in: str = "") -> tuple[int | None, str]:
    """Returns the exit status, or None after a time-out, and all that the command printed."""
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen(command, env=environment, stdin=subprocess.PIPE, stdout=output,
                                   stderr=output, start_new_session=True)
        try:
            with suppress(subprocess.TimeoutExpired):
                process.communicate(text_in.encode(), timeout)
            status = process.poll()
        finally:
            process.terminate()  # mpirun then ends its ranks and removes their files
            with suppress(subprocess.TimeoutExpired):
                process.wait(GRACE_SECONDS)
            kill_session(process.pid)
            process.wait()
        output.seek(0)
        return status, output.read().decode(errors="replace")


class Mps:
    """A private daemon. While it is stopped, its empty directory keeps jobs from any other."""

    def __init__(self, scratch: Path) -> None:
        self.scratch = scratch
        self.directory = Path(tempfile.mkdtemp(dir=scratch))
        self.running = False

    def variables(self) -> dict[str, str]:
        return {"CUDA_MPS_PIPE_DIRECTORY": str(self.directory),
                "CUDA_MPS_LOG_DIRECTORY": str(self.directory)}

    def start(self) -> None:
        """Raises OSError or SubprocessError if there is no daemon to be had."""
        if not self.running:
            subprocess.run([MPS_CONTROL, "-d"], env=os.environ | self.variables(), check=True,
                           stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, timeout=30,
                           start_new_session=True)
            self.running = True

    def stop(self) -> None:
        if not self.running:
            return
        session = None
        with suppress(OSError, ValueError):
            pid = (self.directory / f"{MPS_CONTROL}.pid").read_text()
            session = os.getsid(int(pid))
        run([MPS_CONTROL], os.environ | self.variables(), 4 * GRACE_SECONDS, "quit\n")
        if session and session != os.getsid(0):
            await_end(session)
            kill_session(session)
        self.directory = Path(tempfile.mkdtemp(dir=self.scratch))
        self.running = False
