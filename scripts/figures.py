"""The manual's tables of speed and memory, from the JSON that `make bench` wrote."""

import json
import pathlib

RESULTS = pathlib.Path(__file__).parents[1] / "docs" / "benchmarks.json"


def record():
    return json.loads(RESULTS.read_text())


def table(head, rows):
    return "".join(f"| {' | '.join(row)} |\n" for row in (head, ["---"] * len(head), *rows))


def digits(number, count=3):
    return f"{float(f'{number:.{count}g}'):,g}"


def duration(ns):
    scale, unit = next(x for x in ((1e9, "s"), (1e6, "ms"), (1e3, "µs"), (0, "ns")) if ns >= x[0])
    return f"{digits(ns / (scale or 1))} {unit}"


def time_of(timing):
    low, high = timing["quartiles_ns"]
    return f"{duration(timing['median_ns'])} ±{50 * (high - low) / timing['median_ns']:.0f} %"


def cost_of(timing):
    """Compile time and peak memory, which a peer that is not compiled does not report."""
    if timing["compile_s"] is None:
        return ["", ""]
    megabytes = (timing["scratch_bytes"] + timing["output_bytes"]) / 1e6
    return [f"{timing['compile_s']:.1f} s", f"{digits(megabytes, 2)} MB"]


def section_table(section):
    peer = section["peer"]
    rows = [
        [
            "",
            f"A {section['unit']}",
            "Compile",
            "Memory",
            peer,
            "Its compile",
            "Its memory",
            "Times faster",
        ]
    ]
    for result in section["results"]:
        ours, theirs = result["mjxutils"], result["peer"]
        versus = (
            [time_of(theirs), *cost_of(theirs), digits(result["speedup"], 2)]
            if theirs
            else [""] * 4
        )
        rows.append([result["job"], time_of(ours), *cost_of(ours), *versus])
    head, *rows = zip(
        *(column for column in zip(*rows, strict=True) if any(column[1:])), strict=True
    )
    heading = ", ".join(filter(None, [f"**{section['title']}**", section["precision"]]))
    return f"{heading}\n\n{table(head, rows)}"


def suite(name):
    return lambda: "\n".join(map(section_table, record()[name]["sections"]))


def scaling():
    sections = sorted(record()["scaling"]["sections"], key=lambda x: x["title"].lower())

    def cells(section):
        return [
            f"{duration(x['mjxutils']['median_ns'])}, {digits(x['speedup'], 2)}x"
            for x in section["results"]
        ]

    head = ["Job", "Peer", "Precision", *(x["job"] for x in sections[0]["results"])]
    return table(head, [[x["title"], x["peer"], x["precision"], *cells(x)] for x in sections])


def all_rows():
    for results in record().values():
        for section in results["sections"]:
            yield from ((section, result) for result in section["results"])


def losses():
    rows = [
        [f"{x['title']}, {row['job']}", x["precision"], x["peer"], digits(1 / row["speedup"], 2)]
        for x, row in all_rows()
        if row["speedup"] and row["speedup"] < 1
    ]
    return table(["Job", "Precision", "Peer", "Times slower"], rows)


def setting():
    known = {k: v for results in record().values() for k, v in results["environment"].items()}
    machine = f"{known['cpu_cores']} cores of an {known['processor']}"
    skipped = ("device", "devices", "cpu_cores", "processor", "sharded", "mjxutils")
    versions = ", ".join(f"{k} {v}" for k, v in known.items() if k not in skipped)
    return f"Measured on {machine}, with {versions}.\n"


_HEADLINES = {
    "A site's Jacobian, iiwa arm": ("iiwa", "frame Jacobian", "float32"),
    "The same, G1 humanoid": ("G1", "frame Jacobian", "float32"),
    "The same, in float64": ("Frame Jacobian", "G1", "float64"),
    "Bias forces, G1": ("G1", "bias forces", "float32"),
    "Inverse kinematics, iiwa": ("Inverse kinematics of iiwa", "a batch", "float32"),
    "A height scan of 187 points": ("Height scan", "187", "float32"),
}


def headlines():
    rows = [
        [label, duration(row["mjxutils"]["median_ns"]), section["peer"], digits(row["speedup"], 2)]
        for label, (title, job, precision) in _HEADLINES.items()
        for section, row in all_rows()
        if (section["title"], section["precision"]) == (title, precision)
        and row["job"].startswith(job)
    ]
    return table(["On two CPU cores, at a batch of 4096", "Each", "Peer", "Times faster"], rows)
