"""How figures and tables are written."""
from collections.abc import Iterator, Sequence

from .results import Row


def size_text(size: int) -> str:
    for shift, unit in (30, "GiB"), (20, "MiB"), (10, "KiB"):
        if size % (1 << shift) == 0:
            return f"{size >> shift} {unit}"
    return f"{size} B"


def time_text(time: float | None) -> str:
    return "" if time is None else f"{time:.1f}" if time < 100 else f"{time:.0f}"


def ratio_text(above: float | None, below: float | None) -> str:
    return "" if above is None or below is None else f"{above / below:.2f}"


def markdown(title: str, lines: Sequence[Row]) -> Iterator[str]:
    """A table without the columns that are empty throughout."""
    names = [name for name in lines[0] if any(line[name] for line in lines)]
    yield f"\n### {title}"
    yield "|" + "|".join(names) + "|"
    yield "|" + "--:|" * len(names)
    for line in lines:
        yield "|" + "|".join(line[name] for name in names) + "|"
