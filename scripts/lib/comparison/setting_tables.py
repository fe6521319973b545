"""Sets our times on the memory that applications pass against those on plain buffers."""
from collections.abc import Iterator

from .points import MET, MISSED, UNKNOWN, Point, Times
from .results import (AS_FAST_AS_PLAIN, BASELINE, LAYOUTS, PEERS, PLAIN_ALLOWANCE, PLAIN_TARGET,
                      SETTINGS, UNEXPORTED_SPEED_UP, UNEXPORTED_UP_TO, Row)
from .text import markdown, ratio_text, size_text, time_text


def in_setting(point: Point, name: str) -> Point:
    usage = SETTINGS[name]
    return point._replace(buffers=usage.buffers, memory=usage.memory, written=usage.written)


def verdict(layout: str, name: str, point: Point, times: Times, plain: float) -> str:
    """Empty where there is no target."""
    time = times.ours["auto"]
    found = []
    if name in AS_FAST_AS_PLAIN:
        within = time <= max(PLAIN_TARGET * plain, plain + PLAIN_ALLOWANCE)
        found.append(UNKNOWN if not times.verified else MET if within else MISSED)
    if LAYOUTS[layout].share_device and (name == "pool" or BASELINE in times.others):
        found.append(times.rivals_verdict([BASELINE], 1))
    elif name == "pool":
        short = point.size <= UNEXPORTED_UP_TO
        found.append(times.rivals_verdict(PEERS, UNEXPORTED_SPEED_UP if short else 1))
    return next((each for each in (MISSED, UNKNOWN, MET) if each in found), "")


def compared(layout: str, points: dict[Point, Times]) -> Iterator[tuple[Point, dict[str, Row]]]:
    """For each plain point, the time and the verdict of every other setting that was run."""
    ours = {point: times for point, times in points.items() if "auto" in times.ours}
    for point in sorted(point for point in ours if point == in_setting(point, "plain")):
        plain = ours[point].ours["auto"]
        yield point, {
            name: {"time": time_text(times.ours["auto"]),
                   "ratio": ratio_text(times.ours["auto"], plain),
                   "verdict": verdict(layout, name, point, times, plain)}
            for name in SETTINGS
            if name != "plain" and (times := ours.get(in_setting(point, name)))}


def tables(layout: str, points: dict[Point, Times]) -> Iterator[str]:
    lines = [{"collective": point.collective, "counts": point.counts, "ranks": str(point.ranks),
              "size": size_text(point.size), "plain": time_text(points[point].ours["auto"]),
              **{name: "" for name in SETTINGS if name != "plain"},
              **{name: "{time} ({ratio}) {verdict}".format(**cell).strip()
                 for name, cell in cells.items()}}
             for point, cells in compared(layout, points) if cells]
    if lines:
        yield from markdown(
            f"By setting, with setting/plain in brackets. Targets: {', '.join(AS_FAST_AS_PLAIN)}"
            f" within {PLAIN_TARGET:g}x or {PLAIN_ALLOWANCE:g} us; "
            + ("none slower than staged" if LAYOUTS[layout].share_device else
               f"pool {UNEXPORTED_SPEED_UP:g}x as fast as the fastest peer up to"
               f" {size_text(UNEXPORTED_UP_TO)}, and no slower beyond"), lines)


def verdicts(layout: str, points: dict[Point, Times]) -> list[str]:
    return [cell["verdict"] for _, cells in compared(layout, points) for cell in cells.values()
            if cell["verdict"]]
