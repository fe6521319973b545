"""The ratios and verdicts of the layouts of several nodes."""
from collections.abc import Iterator

from .points import Point, Times, by_title
from .results import BASELINE, NODES_AIM, NODES_AIM_FROM, OURS, PEERS, Nodes, Row
from .text import markdown, ratio_text, size_text, time_text

# Here staging by hand counts as a rival, and the floor excuses nothing.
RIVALS = (*PEERS, BASELINE)


def line(nodes: Nodes, point: Point, times: Times) -> Row:
    ours = times.ours.get("auto")
    aimed = nodes.limited and point.size >= NODES_AIM_FROM
    return {"size": size_text(point.size), OURS: time_text(ours),
            **{name: time_text(times.others.get(name)) for name in RIVALS},
            "peer/ours": ratio_text(times.fastest_time(), ours),
            "staged/ours": ratio_text(times.others.get(BASELINE), ours),
            "fastest/ours": ratio_text(times.fastest_time(RIVALS), ours),
            "target": times.rivals_verdict(RIVALS, 1) if nodes.limited else "",
            "aim": times.rivals_verdict(RIVALS, NODES_AIM) if aimed else ""}


def tables(nodes: Nodes, points: dict[Point, Times]) -> Iterator[str]:
    yield (f"\n## {nodes}\n{nodes.number} nodes of {nodes.ranks} ranks, in microseconds. "
           + (f"UCX is limited to TCP. Target: fastest/ours at least 1. Aim: {NODES_AIM:g} from"
              f" {size_text(NODES_AIM_FROM)}." if nodes.limited
              else "UCX joins them as one machine. There is no target." if nodes.one_machine
              else "UCX may use any transport. There is no target."))
    for title, group in by_title(points):
        yield from markdown(title, [line(nodes, point, points[point]) for point in group])


def verdicts(nodes: Nodes, points: dict[Point, Times], column: str) -> list[str]:
    return [text for point, times in points.items() if (text := line(nodes, point, times)[column])]
