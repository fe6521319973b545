"""What the compiler made of the component, where no run can tell."""
import platform
import re
import shutil
from collections.abc import Iterator

from .outcomes import Result, Task, judged
from .setting import Setting

# On cached memory a streaming load acts as an ordinary one, and a missing fence goes unnoticed.
INSTRUCTIONS = {
    "streaming_loads_of_16_bytes": r"\tmovntdqa\s.*%xmm",
    "streaming_loads_of_32_bytes": r"\tvmovntdqa\s.*%ymm",
    "streaming_loads_of_64_bytes": r"\tvmovntdqa\s.*%zmm",
    "a_fence_for_write_combined_memory": r"\tmfence\b",
}


def tasks(setting: Setting) -> Iterator[Task]:
    def run() -> Result:
        component = setting.build / "component/mca_coll_gpu.so"
        finished = setting.run(["objdump", "--disassemble", "--no-show-raw-insn", str(component)])
        if finished.status != 0:
            return Result([judged("objdump_reads_it", f"it {finished.ending()}")], finished)
        return Result([judged(name, None if re.search(pattern, finished.output)
                              else f"nothing in {component} matches {pattern}")
                       for name, pattern in INSTRUCTIONS.items()])

    task = Task("object-code", run, tuple(INSTRUCTIONS))
    if platform.machine() != "x86_64":
        yield task.skipped("it needs x86-64")
    else:
        yield task if shutil.which("objdump") else task.skipped("it needs objdump")
