"""The manual's tables of speed and memory, from the JSON that `make bench` wrote."""

import json
import pathlib

from mjxutils.cli.timing import MAX_SPREAD, Timing

RESULTS = pathlib.Path(__file__).parents[1] / "docs" / "benchmarks.json"

# Two times that are nearer than this ratio count as equal.
SAME_SPEED = 1.1

NOISY = "too noisy"

# The README's label of a row, its precision, and where its batch and its single state are: each as
# a section's title and the start of a job.
HEADLINES = {
    "A physics step, Go1 quadruped": (
        "float32",
        ("Batch 1024, against MJX", "Go1"),
        ("One environment, against MJX", "Go1"),
    ),
    "The same, against the C engine": (
        "float32",
        ("Batch 1024, against mujoco.rollout", "Go1"),
        ("One environment, against mujoco.rollout", "Go1"),
    ),
    "A site's Jacobian, iiwa arm": ("float32", ("iiwa", "frame Jacobian"), ("One state", "iiwa")),
    "The same, G1 humanoid": ("float32", ("G1", "frame Jacobian"), ("One state", "G1, frame")),
    "The same, in float64": ("float64", ("Frame Jacobian", "G1"), ("One state", "G1")),
    "Bias forces, G1": ("float32", ("G1", "bias forces"), ("One state", "G1, bias")),
    "Inverse kinematics, iiwa": (
        "float32",
        ("Inverse kinematics of iiwa", "a batch"),
        ("iiwa, inverse kinematics", "batch 1"),
    ),
    "A height scan of 187 points": ("float32", ("Height scan", "187"), ("Height scan", "batch 1")),
}


def record():
    return json.loads(RESULTS.read_text())


def all_rows():
    """Yields every result with its section."""
    for results in record().values():
        for section in results["sections"]:
            for result in section["results"]:
                yield section, result


def table(head, rows):
    """A Markdown table."""
    return "".join(f"| {' | '.join(row)} |\n" for row in (head, ["---"] * len(head), *rows))


def significant(number, digits=3):
    return f"{float(f'{number:.{digits}g}'):,g}"


def duration(ns):
    for scale, unit in ((1e9, "s"), (1e6, "ms"), (1e3, "µs")):
        if ns >= scale:
            return f"{significant(ns / scale)} {unit}"
    return f"{significant(ns)} ns"


def median_time(timing):
    return duration(timing["median_ns"])


def is_steady(result):
    """Whether a result may be published. A noisy one has to be measured again."""
    timings = filter(None, (result["mjxutils"], result["peer"]))
    return all(Timing(**timing).spread <= MAX_SPREAD for timing in timings)


def comparison(speedup):
    if speedup >= SAME_SPEED:
        return f"{significant(speedup, 2)}x faster"
    if speedup <= 1 / SAME_SPEED:
        return f"{significant(1 / speedup, 2)}x slower"
    return "about equal"


def timing_cells(timing):
    """The time, compile time and peak memory. A peer that is not compiled has only the first."""
    if timing is None:
        return ["", "", ""]
    time = f"{median_time(timing)} ±{100 * Timing(**timing).spread:.0f} %"
    if timing["compile_s"] is None:
        return [time, "", ""]
    megabytes = (timing["scratch_bytes"] + timing["output_bytes"]) / 1e6
    return [time, f"{timing['compile_s']:.1f} s", f"{significant(megabytes, 2)} MB"]


def section_table(section):
    ours = [f"Per {section['unit']}", "Compile", "Memory"]
    theirs = [section["peer"], "Its compile", "Its memory"]
    rows = [["", *ours, *theirs, "mjxutils is"]]
    for result in filter(is_steady, section["results"]):
        verdict = comparison(result["speedup"]) if result["peer"] else ""
        cells = [*timing_cells(result["mjxutils"]), *timing_cells(result["peer"])]
        rows.append([result["job"], *cells, verdict])
    filled_columns = [column for column in zip(*rows, strict=True) if any(column[1:])]
    head, *body = zip(*filled_columns, strict=True)
    heading = ", ".join(filter(None, [f"**{section['title']}**", section["precision"]]))
    return f"{heading}\n\n{table(head, body)}"


def suite(name):
    """A function that returns all tables of a suite."""

    def tables():
        sections = record()[name]["sections"]
        return "\n".join(section_table(x) for x in sections if any(map(is_steady, x["results"])))

    return tables


def scaling():
    sections = record()["scaling"]["sections"]
    batches = [result["job"].capitalize() for result in sections[0]["results"]]
    rows = []
    for section in sections:
        row = [section["title"], section["peer"], section["precision"]]
        for result in section["results"]:
            cell = f"{median_time(result['mjxutils'])}, {comparison(result['speedup'])}"
            row.append(cell if is_steady(result) else NOISY)
        rows.append(row)
    return table(["Job", "Peer", "Precision", *batches], rows)


def losses():
    rows = []
    for section, result in all_rows():
        if result["peer"] and is_steady(result) and result["speedup"] <= 1 / SAME_SPEED:
            job = f"{section['title']}, {result['job']}"
            rows.append([job, section["precision"], section["peer"], comparison(result["speedup"])])
    return table(["Job", "Precision", "Peer", "mjxutils is"], rows)


def setting():
    environment = {}
    for results in record().values():
        environment |= results["environment"]
    machine = f"{environment['cpu_cores']} cores of an {environment['processor']}"
    not_versions = ("device", "devices", "cpu_cores", "processor", "sharded", "mjxutils")
    versions = [f"{key} {value}" for key, value in environment.items() if key not in not_versions]
    return f"Measured on {machine}, with {', '.join(versions)}.\n"


def find(precision, title, job):
    """The first result whose job starts with `job`, with its section."""
    section, result = next(
        (section, result)
        for section, result in all_rows()
        if (section["title"], section["precision"]) == (title, precision)
        and result["job"].startswith(job)
    )
    if not is_steady(result):
        raise ValueError(f"{title}, {job} is {NOISY}: run its suite again")
    return section, result


def headlines():
    rows = []
    for label, (precision, *places) in HEADLINES.items():
        (section, batch), (_, alone) = (find(precision, *place) for place in places)
        times = [median_time(result["mjxutils"]) for result in (alone, batch)]
        rows.append([label, *times, section["peer"], comparison(batch["speedup"])])
    head = ["On two CPU cores", "One alone", "Each in a batch", "Peer", "The batch is"]
    return table(head, rows)
