"""Sets our calls on a stream against NCCL's, queued and replayed in a graph."""
from collections.abc import Iterator

from .points import MET, MISSED, UNKNOWN, Point, Times, by_title
from .results import GRAPH_TARGET_UP_TO, OURS, STREAM_FORMS, Row
from .text import markdown, ratio_text, size_text, time_text


def verdict(form: str, point: Point, times: Times) -> str:
    """Empty where there is no target."""
    ours, nccl = (times.on_stream.get((name, form)) for name in (OURS, "nccl"))
    if ours is None or (form == "graph" and point.size > GRAPH_TARGET_UP_TO):
        return ""
    if nccl is None or not times.verified:
        return UNKNOWN
    return MET if nccl >= STREAM_FORMS[form] * ours else MISSED


def line(point: Point, times: Times) -> Row:
    cells = {"ranks": str(point.ranks), "size": size_text(point.size)}
    for form in STREAM_FORMS:
        ours, nccl = (times.on_stream.get((name, form)) for name in (OURS, "nccl"))
        cells |= {form: time_text(ours), f"{form}, nccl": time_text(nccl),
                  f"{form}, nccl/ours": ratio_text(nccl, ours),
                  f"{form} target": verdict(form, point, times)}
    return cells


def tables(points: dict[Point, Times]) -> Iterator[str]:
    targets = " and ".join(f"{speed_up:g} {form}" for form, speed_up in STREAM_FORMS.items())
    for title, group in by_title({point: points[point] for point in points
                                  if points[point].on_stream}):
        yield from markdown(f"{title}: on a stream. Targets: nccl/ours at least {targets},"
                            f" the latter up to {size_text(GRAPH_TARGET_UP_TO)}",
                            [line(point, points[point]) for point in group])


def verdicts(form: str, points: dict[Point, Times]) -> list[str]:
    return [text for point, times in points.items() if (text := verdict(form, point, times))]
