"""Sets a run's ratios against a stored run's. Times would differ from machine to machine."""
from collections.abc import Iterator, Sequence

from .points import Times, gather
from .results import Row
from .text import size_text

TOLERANCE = 1.1


def ratios(times: Times) -> dict[str, float]:
    """Each grows as we get faster."""
    others = times.others | ({"floor": times.floor} if times.floor else {})
    peer = times.fastest()
    return {f"{name}/{algorithm}": others[name] / time
            for algorithm, time in (times.ours | times.forms).items()
            for name in ("floor", peer) if name in others}


def regressions(rows: Sequence[Row], stored: Sequence[Row]) -> Iterator[str]:
    """The first line says how much was compared, and each further one is a regression."""
    lines, compared = [], 0
    for layout in filter(None, dict.fromkeys(row["layout"] for row in rows)):
        before = gather(stored, layout)
        for point, times in gather(rows, layout).items():
            old = ratios(before[point]) if point in before else {}
            for name, ratio in ratios(times).items():
                compared += name in old
                if old.get(name, 0) > TOLERANCE * ratio:
                    lines.append(f"- {layout}, {point.title()}, {point.ranks} ranks,"
                                 f" {size_text(point.size)}: {name} fell from {old[name]:.2f}"
                                 f" to {ratio:.2f}")
    yield f"\n## Regressions\n{len(lines)} of {compared} ratios fell by more than {TOLERANCE:g}x."
    yield from lines
