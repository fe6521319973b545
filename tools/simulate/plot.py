"""Draws the share of the bound against nodes: plot.py CSV PICTURE, for scripts/simulate."""
import csv
import sys
from pathlib import Path

from matplotlib.figure import Figure  # type: ignore

GOAL = 85  # percent

# The colours stay apart for colour-blind readers, and the markers in print.
LINES = {
    "allreduce": {"color": "#0072b2", "marker": "o"},
    "allgather": {"color": "#009e73", "marker": "s"},
    "reduce_scatter": {"color": "#e69f00", "marker": "^"},
    "bcast": {"color": "#d55e00", "marker": "v"},
}


def plot(rows: list[dict[str, str]], path: Path) -> None:
    rates = sorted({row["card_rate"] for row in rows}, key=float)
    counts = sorted({int(row["nodes"]) for row in rows})
    figure = Figure(figsize=(4.8 * len(rates), 4), layout="constrained")
    grid = figure.subplots(1, len(rates), sharex=True, sharey=True, squeeze=False)[0]
    for axes, rate in zip(grid, rates):
        for name, style in LINES.items():
            pairs = [(int(row["nodes"]), float(row["percent"])) for row in rows
                     if (row["collective"], row["card_rate"]) == (name, rate)]
            axes.semilogx(*zip(*pairs), label=name, markersize=4, **style)
        axes.axhline(GOAL, color="black", linestyle=":", label=f"{GOAL}%")
        axes.set(title=f"cards of {rate} GB/s", xlabel="nodes", ylim=(0, 100))
        axes.set_xticks(counts, [f"{count:,}" for count in counts])
        axes.minorticks_off()
        axes.grid(alpha=0.3)
    grid[0].set_ylabel("bound / simulated time, %")
    grid[0].legend(fontsize="small")
    figure.suptitle(f"SIMULATED, not measured: {int(rows[0]['bytes']) / 2**20:,.0f} MiB"
                    " on nodes of 8 GPUs and 8 cards")
    figure.savefig(path, dpi=90)


if __name__ == "__main__":
    with open(sys.argv[1], newline="") as file:
        plot(list(csv.DictReader(file)), Path(sys.argv[2]))
