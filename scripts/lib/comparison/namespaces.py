"""Runs a command in namespaces that make this machine a cluster, or one node of it.

usage: namespaces.py cluster HOST COMMAND...    a new cluster, on its first node
       namespaces.py node HOST SHELL_WORD...    another node, from the first
       namespaces.py rank RANKS COMMAND...      a rank, with the host name of its group of RANKS
"""
import ctypes
import fcntl
import os
import socket
import struct
import sys
import tempfile
import uuid

CLONE_NEWNS, CLONE_NEWUTS, CLONE_NEWNET = 0x20000, 0x4000000, 0x40000000
MS_BIND, MS_REC, MS_PRIVATE = 0x1000, 0x4000, 0x40000
MNT_DETACH = 0x2
SIOCSIFFLAGS, SIOCSIFADDR, IFF_UP = 0x8914, 0x8916, 0x1
BOOT_ID = "/proc/sys/kernel/random/boot_id"
# UCX takes 127.0.0.1 to be out of reach of a node with another boot id.
ADDRESS = "127.0.0.254"


def call(function: str, *arguments: object) -> None:
    if getattr(ctypes.CDLL(None, use_errno=True), function)(*arguments) != 0:
        raise OSError(f"{function}: {os.strerror(ctypes.get_errno())}")


def enter_cluster() -> None:
    """A network of its own, with nothing but a loopback device."""
    call("unshare", CLONE_NEWNET)
    with socket.socket() as control:
        fcntl.ioctl(control, SIOCSIFADDR,
                    struct.pack("16sH2x4s16x", b"lo", socket.AF_INET, socket.inet_aton(ADDRESS)))
        fcntl.ioctl(control, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))


def enter_node(host: str) -> None:
    """Open MPI tells nodes apart by their host names, but UCX and UCC by their boot ids."""
    call("unshare", CLONE_NEWUTS | CLONE_NEWNS)
    socket.sethostname(host)
    call("mount", None, b"/proc", None, ctypes.c_ulong(MS_REC | MS_PRIVATE), None)
    if os.stat(BOOT_ID).st_nlink == 0:  # the first node's: nothing can be mounted on a removed file
        call("umount2", BOOT_ID.encode(), MNT_DETACH)
    with tempfile.NamedTemporaryFile("w") as file:
        print(uuid.uuid4(), file=file, flush=True)
        call("mount", os.fsencode(file.name), BOOT_ID.encode(), None, ctypes.c_ulong(MS_BIND), None)


def main() -> None:
    match sys.argv[1:]:
        case ["cluster", host, *command] if command:
            enter_cluster()
            enter_node(host)
        case ["node", host, *words] if words:
            enter_node(host)
            command = ["sh", "-c", " ".join(words)]  # as ssh would
        case ["rank", ranks, *command] if command:
            call("unshare", CLONE_NEWUTS)
            socket.sethostname(f"node{int(os.environ['OMPI_COMM_WORLD_RANK']) // int(ranks)}")
        case _:
            sys.exit(__doc__)
    os.execvp(command[0], command)


if __name__ == "__main__":
    try:
        main()
    except OSError as error:
        sys.exit(f"namespaces: {error}")
