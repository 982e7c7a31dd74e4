"""Draws the manual's plot from the JSON of `make bench`: `plots.py RESULTS FOLDER`."""

import json
import math
import pathlib
import sys

import matplotlib.pyplot as plt

COLUMNS = 4


def draw_scaling(sections: list[dict], path: pathlib.Path) -> None:
    rows = math.ceil(len(sections) / COLUMNS)
    figure = plt.figure(figsize=(11, 2.7 * rows), layout="constrained")
    for index, section in enumerate(sections, start=1):
        axes = figure.add_subplot(rows, COLUMNS, index)
        batches = [int(row["job"].removeprefix("batch ")) for row in section["results"]]
        for side, label in (("mjxutils", "mjxutils"), ("peer", section["peer"])):
            times = [row[side]["median_ns"] for row in section["results"]]
            axes.loglog(batches, times, marker=".", label=label)
        axes.set_title(f"{section['title']}\n{section['precision']}", fontsize=10)
        axes.legend(fontsize=8)
    figure.supxlabel("batch size")
    figure.supylabel("nanoseconds per state")
    figure.savefig(path, dpi=90)


if __name__ == "__main__":
    results, folder = map(pathlib.Path, sys.argv[1:])
    record = json.loads(results.read_text())
    if "scaling" in record:
        draw_scaling(record["scaling"]["sections"], folder / "scaling.png")
