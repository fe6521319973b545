"""Starts a job on several nodes that are all this machine, each with an Open MPI daemon."""
import re
import shlex
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Sequence
from functools import cache
from pathlib import Path

NAMESPACES = (sys.executable, "-I", str(Path(__file__).resolve().with_name("namespaces.py")))
OWN_USER = ("unshare", "--user", "--map-current-user", "--keep-caps")
MOST_NODES = 250

# Goes before the program, so that each rank says where it is.
WITNESS = ("sh", "-c", 'echo "rank on node $(uname -n) $(cat /proc/sys/kernel/random/boot_id)";'
           ' exec "$@"', "rank")
TESTIMONY = re.compile(r"^rank on node (\S+) (\S+)\n", re.MULTILINE)


def host(node: int) -> str:
    """An address, so that no name is ever looked up."""
    return f"127.0.0.{node + 2}"


@cache
def entrance() -> tuple[str, ...] | None:
    """What goes before mpirun, or None if this system allows no such namespaces.

    mpirun must be on the first node. From a node without ranks, Open MPI 4.1 with PMIx 4 tells each
    rank that the next node's ranks are its neighbours.
    """
    for user in (), OWN_USER:
        command = (*user, *NAMESPACES, "cluster", host(0))
        trial = [*command, *NAMESPACES, "node", host(1), "true"]
        if subprocess.run(trial, stderr=subprocess.DEVNULL).returncode == 0:
            return command
    return None


def why_impossible() -> str | None:
    return None if entrance() else "this system allows no new network, UTS and mount namespaces"


def mpirun(slots: Sequence[int], scratch: Path) -> list[str]:
    """The start of a command for nodes of so many ranks, joined by UCX."""
    folder = Path(tempfile.mkdtemp(dir=scratch))
    agent = folder / "agent"
    agent.write_text(f'#!/bin/sh\nexec {shlex.join(NAMESPACES)} node "$@"\n')
    agent.chmod(0o755)
    mca = {"plm": "rsh", "plm_rsh_agent": str(agent), "plm_rsh_no_tree_spawn": "1",
           # Daemons that left the session would outlive a job that is killed.
           "orte_leave_session_attached": "1", "orte_tmpdir_base": str(folder),
           "oob_tcp_if_include": "lo", "btl_tcp_if_include": "lo",
           "pml": "ucx", "pml_ucx_tls": "any", "pml_ucx_devices": "any"}
    hosts = ",".join(f"{host(node)}:{ranks}" for node, ranks in enumerate(slots))
    # Ranks may have another release of PMIx than the daemons, and hash is the store in all.
    return [*(entrance() or ()), "env", "UCX_NET_DEVICES=lo", "PMIX_MCA_gds=hash", "mpirun",
            "--host", hosts, *(word for item in mca.items() for word in ("--mca", *item))]


def witnessed(printed: str, slots: Sequence[int], one_boot_id: bool = False) -> bool:
    """Whether the ranks were on such nodes, by their host names and by their boot ids."""
    places = TESTIMONY.findall(printed)
    return all(sorted(Counter(place[field] for place in places).values()) == sorted(slots)
               for field in ((0,) if one_boot_id else (0, 1)))
