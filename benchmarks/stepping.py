"""The step on several robots, beside `mjx.step` and the C engine."""

import os
from collections.abc import Iterator

import mujoco
import numpy as np
from common import GO1, MODELS, ROBOTS, Section, is_available

from mjxutils.cli.robots import HUMANOID
from mjxutils.cli.step_bench import TOLERANCE, Job, compare

BATCH = 1024
PANDA = MODELS / "panda/panda_cube.xml"
G1 = ROBOTS["G1"][0]


def load(path: os.PathLike, **options: int) -> mujoco.MjModel:
    mj_model = mujoco.MjModel.from_xml_path(str(path))
    for name, value in options.items():
        setattr(mj_model.opt, name, value)
    return mj_model


def go1_on_a_height_field() -> mujoco.MjModel:
    spec = mujoco.MjSpec.from_file(str(GO1))
    heights = np.random.default_rng(0).uniform(size=64 * 64)
    spec.add_hfield(name="bumps", size=[4, 4, 0.03, 0.1], nrow=64, ncol=64, userdata=heights)
    floor = spec.geom("floor")
    floor.type, floor.hfieldname, floor.pos = mujoco.mjtGeom.mjGEOM_HFIELD, "bumps", [0, 0, -0.03]
    return spec.compile()


def ten_g1s() -> mujoco.MjModel:
    """They stand in a row, and each has contacts with its own floor and with itself.

    The solver may converge, since otherwise one of the ten always ends elsewhere than the peer's.
    """
    spec = mujoco.MjSpec.from_file(str(G1))
    for i in range(1, 10):
        frame = spec.worldbody.add_frame(pos=[0, 2 * i, 0])
        spec.attach(mujoco.MjSpec.from_file(str(G1)), prefix=f"{i}/", frame=frame)
    for key in list(spec.keys):
        spec.delete(key)
    spec.option.iterations, spec.option.ls_iterations = 10, 20
    return spec.compile()


def tables(title: str, jobs: list[Job], batch: int | None = BATCH) -> Iterator[Section]:
    results = [compare(job, batch) for job in jobs]
    for i, peer in enumerate(("MJX", "mujoco.rollout")):
        rows = [row[i] for row in results if len(row) > i]
        yield Section(f"{title}, against {peer}", rows, peer, tolerance=TOLERANCE, unit="step")


def headline_sections() -> Iterator[Section]:
    """Go1, or without it the humanoid that comes with MJX."""
    name, path = ("Go1", GO1) if is_available("Go1", GO1) else ("Humanoid", HUMANOID)
    yield from tables(f"Batch {BATCH}", [Job(name, load(path), against_c=True)])


def sections() -> Iterator[Section]:
    jobs = []
    alone = []
    if is_available("Go1", GO1):
        go1 = Job("Go1", load(GO1), against_c=True)
        converged = load(GO1, iterations=10, ls_iterations=20)
        jobs += [
            go1,
            go1._replace(name="With its sensors", kept="sensors"),
            Job("With all of `Data`", go1.mj_model, "data"),
            Job("With 10 and 20 iterations", converged, against_c=True),
            Job("On a height field", go1_on_a_height_field(), has_own_contacts=True),
            Job('With `solver="mjx"`', go1.mj_model, solver="mjx"),
        ]
        alone.append(go1)
    if is_available("G1", G1):
        jobs.append(Job("G1", load(G1), against_c=True))
        # From the 14th step on, MJX drops a corner of a foot that C and we keep.
        name = "Ten G1s in one model, with 10 and 20 iterations"
        alone.append(Job(name, ten_g1s(), against_c=True, steps=10))
    if is_available("Panda", PANDA):
        jobs.append(Job("Panda with a cube", load(PANDA)))
    jobs.append(Job("MJX's humanoid", load(HUMANOID), against_c=True))
    yield from tables(f"Batch {BATCH}", jobs)
    yield from tables("One environment", alone, batch=None)
