"""Draws the manual's plots from the JSON of `make bench`: `plots.py RESULTS FOLDER`."""

import json
import pathlib
import sys

import matplotlib.pyplot as plt


def draw_scaling(sections: list[dict], path: pathlib.Path) -> None:
    titles = list(dict.fromkeys(section["title"] for section in sections))
    layout = [[*titles, ".", "."][i : i + 3] for i in range(0, len(titles), 3)]
    figure, axes = plt.subplot_mosaic(layout, figsize=(10, 7), sharex=True, layout="constrained")
    for section in sections:
        ax, style = axes[section["title"]], "-" if section["precision"] == "float32" else ":"
        batches = [int(row["job"].split()[-1]) for row in section["results"]]
        for side, label, color in (("mjxutils", "mjxutils", "C0"), ("peer", section["peer"], "C1")):
            times = [row[side]["median_ns"] for row in section["results"]]
            ax.loglog(batches, times, style, marker=".", color=color, label=label * (style == "-"))
        ax.set_title(section["title"], fontsize=10)
        ax.legend(fontsize=8)
    figure.supxlabel("batch; solid is float32, dotted float64")
    figure.supylabel("nanoseconds a state")
    figure.savefig(path, dpi=90)


if __name__ == "__main__":
    results, folder = map(pathlib.Path, sys.argv[1:])
    if scaling := json.loads(results.read_text()).get("scaling"):
        draw_scaling(scaling["sections"], folder / "scaling.png")
