"""Plot each stage's time and memory against library size, from the results that `benchmarks.scale` stored."""

import argparse
import json
from pathlib import Path

from matplotlib.figure import Figure

from benchmarks.scale import STAGES


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.scale_plot", description=__doc__)
    parser.add_argument("runs", type=Path, nargs="+", help="lake-*.json, smallest first")
    parser.add_argument("--out", type=Path, required=True)
    arguments = parser.parse_args()
    runs = [json.loads(path.read_text()) for path in arguments.runs]
    millions = [run["tokens"] / 1e6 for run in runs]
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    for axes, name in zip(figure.subplots(1, 2), ("seconds", "peak GiB"), strict=True):
        for stage in STAGES:
            axes.plot(millions, [run["stages"][stage][name] for run in runs], marker="o", label=stage)
        axes.set(xscale="log", xlabel="millions of synthetic tokens", ylabel=name)
        axes.set_xticks(millions, [f"{size:.0f}" for size in millions])
    time_axes, memory_axes = figure.axes
    time_axes.plot(millions, [size / 4 for size in millions], ":", color="grey", label="in step with the tokens")
    time_axes.set_yscale("log")
    time_axes.legend(frameon=False, fontsize=8)
    memory_axes.set_ylim(0, 16)
    figure.savefig(arguments.out, dpi=110)


if __name__ == "__main__":
    main()
