"""Turns rows into ratios, verdicts and Markdown tables."""
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from .results import (BASELINE, FLOOR_TARGET, FORCED_TARGET, LAYOUTS, OURS, PEERS, UNVERIFIED, Row,
                      yes_no)

MET, MISSED, UNKNOWN = "met", "missed", "unknown"


class Point(NamedTuple):
    collective: str
    counts: str
    buffers: str
    memory: str
    in_place: str
    ranks: int
    size: int

    def title(self) -> str:
        counts = f", {self.counts} counts" if self.counts else ""
        in_place = ", in place" if self.in_place == "yes" else ""
        return f"{self.collective}{counts}, {self.buffers} {self.memory} buffers{in_place}"


@dataclass
class Times:
    """Microseconds at one point of one layout."""
    ours: dict[str, float]  # by algorithm
    others: dict[str, float]  # by contender
    floor: float | None = None
    verified: bool = True

    def fastest_peer(self) -> str | None:
        peers = [peer for peer in PEERS if peer in self.others]
        return min(peers, key=self.others.__getitem__) if peers else None

    def verdict(self, speed_up: float) -> str:
        auto, peer = self.ours.get("auto"), self.fastest_peer()
        if auto is None or not self.verified:
            return UNKNOWN
        if self.floor is not None and auto <= FLOOR_TARGET * self.floor:
            return MET
        if peer is None:
            return UNKNOWN
        return MET if self.others[peer] >= speed_up * auto else MISSED

    def best_forced(self) -> float | None:
        return min((time for name, time in self.ours.items() if name != "auto"), default=None)

    def selector_verdict(self) -> str:
        auto, best = self.ours.get("auto"), self.best_forced()
        if auto is None or best is None or not self.verified:
            return UNKNOWN
        return MET if auto <= FORCED_TARGET * best else MISSED


def gather(rows: Sequence[Row], layout: str) -> dict[Point, Times]:
    """Our times in a layout, beside the other contenders' in the same MPS state."""
    points: dict[Point, Times] = defaultdict(lambda: Times({}, {}))
    for row in rows:
        if (not row["collective"] or row["layout"] not in ("", layout)
                or row["mps"] != yes_no(LAYOUTS[layout].mps)):
            continue
        times = points[Point(row["collective"], row["counts"], row["buffers"], row["memory"],
                             row["in_place"], int(row["ranks"]), int(row["bytes"]))]
        if row["contender"] != OURS:
            times.others[row["contender"]] = float(row["time_us"])
            continue
        times.ours[row["algorithm"]] = float(row["time_us"])
        times.verified &= row["note"] != UNVERIFIED
        if row["algorithm"] == "auto" and row["floor_us"]:
            times.floor = float(row["floor_us"])
    return dict(points)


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


def peers_line(times: Times, speed_up: float) -> Row:
    auto, peer = times.ours.get("auto"), times.fastest_peer()
    return {OURS: time_text(auto),
            **{name: time_text(times.others.get(name)) for name in (*PEERS, BASELINE)},
            "floor": time_text(times.floor),
            "peer/ours": ratio_text(times.others[peer] if peer else None, auto),
            "ours/floor": ratio_text(auto, times.floor),
            "staged/ours": ratio_text(times.others.get(BASELINE), auto),
            "target": times.verdict(speed_up)}


def algorithms_line(times: Times, algorithms: Sequence[str]) -> Row:
    nccl = times.others.get("nccl")
    line = {"nccl": time_text(nccl)}
    for name in algorithms:
        time = times.ours.get(name)
        line[name] = time_text(time) + (f" ({ratio_text(nccl, time)})" if time and nccl else "")
    return {**line, "auto/best": ratio_text(times.ours.get("auto"), times.best_forced()),
            "target": times.selector_verdict()}


def tally(verdicts: Sequence[str]) -> str:
    counts = Counter(verdicts)
    return ", ".join(f"{counts[name]} {name}" for name in (MET, MISSED, UNKNOWN) if counts[name])


def layout_tables(layout: str, points: dict[Point, Times]) -> Iterator[str]:
    speed_up = LAYOUTS[layout].speed_up
    yield (f"\n## {layout}\nMicroseconds. Target: peer/ours at least {speed_up:g}, for the fastest"
           f" peer, or ours/floor at most {FLOOR_TARGET:g}.")
    for title in dict.fromkeys(point.title() for point in points):
        group = [({"ranks": str(point.ranks), "size": size_text(point.size)}, points[point])
                 for point in sorted(points) if point.title() == title]
        yield from markdown(title, [key | peers_line(times, speed_up) for key, times in group])
        algorithms = list(dict.fromkeys(name for _, times in group for name in times.ours))
        if set(algorithms) - {"auto"}:
            yield from markdown(
                f"{title}: by algorithm, with nccl/ours in brackets."
                f" Target: auto/best at most {FORCED_TARGET:g}",
                [key | algorithms_line(times, algorithms) for key, times in group])


def report(rows: Sequence[Row]) -> str:
    lines: list[str] = []
    summary = []
    named = {row["layout"] for row in rows}
    for layout in [name for name in LAYOUTS if name in named] or LAYOUTS:
        points = gather(rows, layout)
        if not points:
            continue
        lines += layout_tables(layout, points)
        verdicts = [times.verdict(LAYOUTS[layout].speed_up) for times in points.values()]
        summary.append(f"- {layout}: {tally(verdicts)}")
        verdicts = [times.selector_verdict() for times in points.values() if times.best_forced()]
        if verdicts:
            summary.append(f"- {layout}, auto against the best forced: {tally(verdicts)}")
    summary += [f"- {row['note']}" for row in rows if not row["collective"]]
    return "\n".join([*lines, "\n## Summary", *summary]).lstrip()
