"""Gathers rows into the times at each point of a layout."""
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from math import inf
from statistics import median
from typing import NamedTuple

from .results import (BASELINE, EXCHANGE_FLOOR, EXCHANGE_SPEED_UP, EXCHANGES, FIRST_COLLECTIVES,
                      FLOOR_AIM, FLOOR_TARGET, FORCED_TARGET, FORMS, LAYOUTS, LONG_AIM, LONG_FROM,
                      NEVER_SLOWER, OURS, PEERS, RELATIVES_SPEED_UP, REQUEST_ALLOWANCE,
                      SHORT_AIM, SHORT_UP_TO, SPEED_UP_AIM, STREAM_FORMS, TRANSPOSE_TARGET,
                      UNVERIFIED, Row, yes_no)

MET, MISSED, UNKNOWN = "met", "missed", "unknown"


class Point(NamedTuple):
    collective: str
    counts: str
    buffers: str
    memory: str
    in_place: str
    written: bool
    ranks: int
    size: int

    def title(self) -> str:
        counts = f", {self.counts} counts" if self.counts else ""
        in_place = ", in place" if self.in_place == "yes" else ""
        written = ", written before each call" if self.written else ""
        return f"{self.collective}{counts}, {self.buffers} {self.memory} buffers{in_place}{written}"


@dataclass
class Times:
    """Microseconds at one point of one layout."""
    ours: dict[str, float]  # by algorithm
    others: dict[str, float]  # by contender
    floor: float | None = None
    contiguous: float | None = None  # of an alltoallw: our alltoall of that size
    verified: bool = True
    forms: dict[str, float] = field(default_factory=dict)  # of ours, with a request
    hidden: dict[str, float | None] = field(default_factory=dict)  # per cent, by form
    on_stream: dict[tuple[str, str], float] = field(default_factory=dict)  # by contender and form
    absent: dict[str, float] = field(default_factory=dict)  # the least that each would have taken

    def least_absent(self, rivals: Collection[str]) -> float:
        return min((self.absent[name] for name in rivals if name in self.absent), default=inf)

    def fastest(self, rivals: Collection[str] = PEERS) -> str | None:
        """None where one that was not measured here might be the fastest."""
        measured = [name for name in rivals if name in self.others]
        best = min(measured, key=self.others.__getitem__, default=None)
        return best if best and self.others[best] <= self.least_absent(rivals) else None

    def fastest_time(self, rivals: Collection[str] = PEERS) -> float | None:
        return self.others[best] if (best := self.fastest(rivals)) else None

    def rivals_verdict(self, rivals: Collection[str], speed_up: float) -> str:
        auto = self.ours.get("auto")
        measured = [self.others[name] for name in rivals if name in self.others]
        if auto is None or not measured or not self.verified:
            return UNKNOWN
        if min(measured) < speed_up * auto:
            return MISSED
        return MET if self.least_absent(rivals) >= speed_up * auto else UNKNOWN

    def verdict(self, speed_up: float, floors: float = FLOOR_TARGET) -> str:
        auto = self.ours.get("auto")
        if auto and self.floor and self.verified and auto <= floors * self.floor:
            return MET
        return self.rivals_verdict(PEERS, speed_up)

    def target_verdict(self, point: Point, layout: str) -> str:
        auto = self.ours.get("auto")
        if point.collective in NEVER_SLOWER:
            return self.rivals_verdict((*PEERS, BASELINE), 1)
        if point.collective == "alltoallw":
            if auto is None or self.contiguous is None or not self.verified:
                return UNKNOWN
            return MET if auto <= TRANSPOSE_TARGET * self.contiguous else MISSED
        if point.collective in EXCHANGES:
            return self.verdict(EXCHANGE_SPEED_UP, EXCHANGE_FLOOR)
        first = point.collective in FIRST_COLLECTIVES
        return self.verdict(LAYOUTS[layout].speed_up if first else RELATIVES_SPEED_UP)

    def aim_verdict(self, point: Point, layout: str) -> str:
        """Empty where there is no aim."""
        if point.collective not in FIRST_COLLECTIVES:
            return ""
        if not LAYOUTS[layout].share_device:
            return self.verdict(SPEED_UP_AIM, FLOOR_AIM)
        if SHORT_UP_TO < point.size < LONG_FROM:
            return ""
        auto = self.ours.get("auto")
        if auto is None or self.floor is None or not self.verified:
            return UNKNOWN
        floors = SHORT_AIM if point.size <= SHORT_UP_TO else LONG_AIM
        return MET if auto <= floors * self.floor else MISSED

    def form_verdict(self, form: str) -> str:
        auto, time = self.ours.get("auto"), self.forms.get(form)
        if auto is None or time is None or not self.verified:
            return UNKNOWN
        return MET if time <= auto + (REQUEST_ALLOWANCE if form == "nonblocking" else 0) else MISSED

    def best_forced(self) -> float | None:
        return min((time for name, time in self.ours.items() if name != "auto"), default=None)

    def selector_verdict(self) -> str:
        auto, best = self.ours.get("auto"), self.best_forced()
        if auto is None or best is None or not self.verified:
            return UNKNOWN
        return MET if auto <= FORCED_TARGET * best else MISSED


def belongs(row: Row, layout: str) -> bool:
    """On one node, the other contenders' rows serve every layout of their MPS state."""
    if row["layout"]:
        return row["layout"] == layout
    return layout in LAYOUTS and row["mps"] == yes_no(LAYOUTS[layout].mps)


def median_of(repeats: Sequence[Row], column: str) -> float | None:
    values = [float(row[column]) for row in repeats if row.get(column)]
    return median(values) if values else None


def mark_absent(points: dict[Point, Times], failures: Sequence[Row]) -> None:
    """A rival that failed, or was capped or given up, takes at least its last time."""
    for kind, series in groupby(sorted(points), lambda point: point._replace(size=0)):
        last = {row["contender"]: 0.0 for row in failures if row["ranks"] == str(kind.ranks)}
        for point in series:
            times = points[point]
            times.absent = {name: time for name, time in last.items() if name not in times.others}
            last |= times.others


def gather(rows: Sequence[Row], layout: str) -> dict[Point, Times]:
    """Our times in a layout, beside the other contenders'. Repeated jobs give their median."""
    series: dict[tuple[Point, str, str, str], list[Row]] = defaultdict(list)
    for row in rows:
        if row["collective"] and belongs(row, layout):
            point = Point(row["collective"], row["counts"], row["buffers"], row["memory"],
                          row["in_place"], row.get("written") == "yes", int(row["ranks"]),
                          int(row["bytes"]))
            series[point, row["contender"], row["algorithm"], row.get("form", "")].append(row)

    points: dict[Point, Times] = defaultdict(lambda: Times({}, {}))
    for (point, contender, algorithm, form), repeats in series.items():
        times = points[point]
        time = median(float(row["time_us"]) for row in repeats)
        times.verified &= all(row["note"] != UNVERIFIED for row in repeats)
        if form in STREAM_FORMS:
            times.on_stream[contender, form] = time
        elif contender != OURS:
            times.others[contender] = time
        elif form in FORMS:
            times.forms[form], times.hidden[form] = time, median_of(repeats, "hidden_pct")
        else:
            times.ours[algorithm] = time
            if algorithm == "auto":
                times.floor = median_of(repeats, "floor_us")
    for point, times in points.items():
        plain = points.get(point._replace(collective="alltoall"))
        if point.collective == "alltoallw" and plain:
            times.contiguous = plain.ours.get("auto")
    mark_absent(points, [row for row in rows if not row["collective"] and belongs(row, layout)])
    return dict(points)


def by_title(points: dict[Point, Times]) -> Iterator[tuple[str, list[Point]]]:
    for title in dict.fromkeys(point.title() for point in points):
        yield title, [point for point in sorted(points) if point.title() == title]
