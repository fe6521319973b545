"""Turns rows into ratios, verdicts and Markdown tables."""
from collections import Counter
from collections.abc import Iterator, Sequence

from . import node_tables, setting_tables, stream_tables
from .points import MET, MISSED, UNKNOWN, Point, Times, by_title, gather
from .results import (BASELINE, FLOOR_AIM, FLOOR_TARGET, FORCED_TARGET, FORMS, LAYOUTS, LONG_AIM,
                      LONG_FROM, OURS, PEERS, REQUEST_ALLOWANCE, SHORT_AIM, SHORT_UP_TO, SOLVER,
                      SPEED_UP_AIM, STREAM_FORMS, Nodes, Row)
from .text import markdown, ratio_text, size_text, time_text


def peers_line(times: Times, point: Point, layout: str) -> Row:
    auto = times.ours.get("auto")
    return {OURS: time_text(auto),
            **{name: time_text(times.others.get(name)) for name in (*PEERS, BASELINE)},
            "floor": time_text(times.floor),
            "peer/ours": ratio_text(times.fastest_time(), auto),
            "ours/floor": ratio_text(auto, times.floor),
            "staged/ours": ratio_text(times.others.get(BASELINE), auto),
            "ours/alltoall": ratio_text(auto, times.contiguous),
            "target": times.target_verdict(point, layout)}


def algorithms_line(times: Times, algorithms: Sequence[str]) -> Row:
    nccl = times.others.get("nccl")
    line = {"nccl": time_text(nccl)}
    for name in algorithms:
        time = times.ours.get(name)
        line[name] = time_text(time) + (f" ({ratio_text(nccl, time)})" if time and nccl else "")
    return {**line, "auto/best": ratio_text(times.ours.get("auto"), times.best_forced()),
            "target": times.selector_verdict()}


def forms_line(times: Times) -> Row:
    line = {"blocking": time_text(times.ours.get("auto"))}
    for form in FORMS:
        hidden = times.hidden.get(form)
        line |= {form: time_text(times.forms.get(form)),
                 f"{form} target": times.form_verdict(form) if form in times.forms else "",
                 f"{form} hidden, %": "" if hidden is None else f"{hidden:.0f}"}
    return line


def tally(verdicts: Sequence[str]) -> str:
    counts = Counter(verdicts)
    return ", ".join(f"{counts[name]} {name}" for name in (MET, MISSED, UNKNOWN) if counts[name])


def aim_text(layout: str) -> str:
    if not LAYOUTS[layout].share_device:
        return f"{SPEED_UP_AIM:g} or {FLOOR_AIM:g}"
    return (f"ours/floor at most {SHORT_AIM:g} up to {size_text(SHORT_UP_TO)},"
            f" and {LONG_AIM:g} from {size_text(LONG_FROM)}")


def layout_tables(layout: str, points: dict[Point, Times]) -> Iterator[str]:
    speed_up = LAYOUTS[layout].speed_up
    yield (f"\n## {layout}\nMicroseconds. Target: peer/ours at least {speed_up:g}, for the fastest"
           f" peer, or ours/floor at most {FLOOR_TARGET:g}. Aim: {aim_text(layout)}."
           " docs/benchmark.md has the targets beyond allreduce and allgatherv.")
    for title, members in by_title(points):
        group = [({"ranks": str(point.ranks), "size": size_text(point.size)}, points[point])
                 for point in members]
        if members[0].collective == SOLVER:
            yield from markdown(title, [key | peers_line(times, point, layout) | {"target": ""}
                                        for point, (key, times) in zip(members, group)])
            continue
        yield from markdown(title, [
            key | peers_line(times, point, layout) | {"aim": times.aim_verdict(point, layout)}
            for point, (key, times) in zip(members, group)])
        if any(times.forms for _, times in group):
            yield from markdown(
                f"{title}: by form. Targets: nonblocking within"
                f" {REQUEST_ALLOWANCE:g} us of blocking, persistent no slower",
                [key | forms_line(times) for key, times in group])
        algorithms = list(dict.fromkeys(name for _, times in group for name in times.ours))
        if set(algorithms) - {"auto"}:
            yield from markdown(
                f"{title}: by algorithm, with nccl/ours in brackets."
                f" Target: auto/best at most {FORCED_TARGET:g}",
                [key | algorithms_line(times, algorithms) for key, times in group])


def report(rows: Sequence[Row]) -> str:
    lines: list[str] = []
    summary = []
    named = dict.fromkeys(row["layout"] for row in rows)
    for layout in [name for name in LAYOUTS if name in named] or LAYOUTS:
        points = gather(rows, layout)
        if not points:
            continue
        lines += [*layout_tables(layout, points), *setting_tables.tables(layout, points),
                  *stream_tables.tables(points)]
        verdicts = [times.target_verdict(point, layout) for point, times in points.items()
                    if point.collective != SOLVER]
        if verdicts:
            summary.append(f"- {layout}: {tally(verdicts)}")
        verdicts = [times.aim_verdict(point, layout) for point, times in points.items()]
        if any(verdicts):
            summary.append(f"- {layout}, aim: {tally(verdicts)}")
        verdicts = [times.selector_verdict() for times in points.values() if times.best_forced()]
        if verdicts:
            summary.append(f"- {layout}, auto against the best forced: {tally(verdicts)}")
        if verdicts := setting_tables.verdicts(layout, points):
            summary.append(f"- {layout}, by setting: {tally(verdicts)}")
        for form in FORMS:
            verdicts = [times.form_verdict(form) for times in points.values() if times.forms]
            if set(verdicts) - {UNKNOWN}:
                summary.append(f"- {layout}, {form} against blocking: {tally(verdicts)}")
        summary += [f"- {layout}, {form} against NCCL: {tally(verdicts)}" for form in STREAM_FORMS
                    if (verdicts := stream_tables.verdicts(form, points))]
    for nodes in filter(None, map(Nodes.named, named)):
        points = gather(rows, str(nodes))
        if points:
            lines += node_tables.tables(nodes, points)
        summary += [f"- {nodes}, {column}: {tally(verdicts)}" for column in ("target", "aim")
                    if (verdicts := node_tables.verdicts(nodes, points, column))]
    summary += [f"- {row['note']}" for row in rows if not row["collective"]]
    return "\n".join([*lines, "\n## Summary", *summary]).lstrip()
