"""Measures the figures of docs/performance.md. Run it on a quiet machine: `make bench`."""

import argparse
import json
import os
import pathlib
import sys

import jax
import mujoco
import mujoco.batch
import numpy as np

import mjxutils as mxu
from mjxutils.cli import bench, report, timing
from mjxutils.cli.robots import Robot, draw_states, load_model, put_robot

MODELS = pathlib.Path(
    os.environ.get("MJXUTILS_MODELS", pathlib.Path(__file__).parents[2] / "shared" / "models")
)
ROBOTS = {"iiwa": ("iiwa14/iiwa14.xml", "attachment_site"), "G1": ("g1/g1.xml", "right_palm")}
BATCH = 4096


def load(name: str) -> tuple[Robot, int]:
    path, site = ROBOTS[name]
    mj_model = load_model(MODELS / path)
    return put_robot(mj_model), mj_model.site(site).id


def against_mjx(name: str) -> list[bench.Result]:
    robot, site = load(name)
    return bench.race_mjx(robot, (site, "site"), BATCH)


def against_mujoco_batch(name: str) -> list[bench.Result]:
    """The C engine on all cores. It is handed the site's position, which we have to find."""
    with jax.enable_x64():
        (mj_model, m, _), site = load(name)
        qpos, _ = draw_states(mj_model, BATCH)
        points = [mxu.reference.compute_frame_pose(mj_model, q, site, "site").pos for q in qpos]
        points, engine = np.array(points), mujoco.batch.Batch(mj_model, BATCH)

        def theirs():
            engine.qpos = qpos
            return engine.jac(mj_model.site_bodyid[site], points)

        ours = timing.compile_batched(
            lambda q: mxu.compute_frame_jacobian(m, q, site, "site"), qpos
        )
        return [bench.duel("frame Jacobian", ours, timing.Contender(theirs), BATCH)]


def each_output(name: str) -> list[bench.Result]:
    """What XLA fuses depends on the outputs kept, so no part should cost more than the whole."""
    (mj_model, m, _), site = load(name)
    qpos, _ = draw_states(mj_model, BATCH)
    ways = {
        "Jacobian": lambda q: mxu.compute_frame_jacobian(m, q, site, "site"),
        "jacp alone": lambda q: mxu.compute_frame_jacobian(m, q, site, "site").jacp,
        "jacr alone": lambda q: mxu.compute_frame_jacobian(m, q, site, "site").jacr,
        "body poses": lambda q: mxu.compute_body_poses(m, q),
        "pos alone": lambda q: mxu.compute_body_poses(m, q).pos,
        "quat alone": lambda q: mxu.compute_body_poses(m, q).quat,
    }
    contenders = {job: timing.compile_batched(way, qpos) for job, way in ways.items()}
    contenders["Jacobian, model as argument"] = timing.compile_batched(
        lambda m, q: mxu.compute_frame_jacobian(m, q, site, "site"), m, qpos, in_axes=(None, 0)
    )
    return race_alone(contenders)


def chains() -> list[bench.Result]:
    contenders = {}
    for links in (30, 300):
        m = chain(links)
        contenders[f"{links} links"] = timing.compile_batched(
            lambda q, m=m: mxu.compute_frame_jacobian(m, q, m.nbody - 1, "body"),
            draw_states(m, BATCH)[0],
        )
    return race_alone(contenders)


def chain(links: int) -> mujoco.MjModel:
    spec = mujoco.MjSpec()
    body = spec.worldbody
    for link in range(links):
        body = body.add_body(pos=[0.02, 0.01, 0.1])
        body.add_joint(axis=np.eye(3)[link % 3])
        body.add_geom(size=[0.02, 0, 0], contype=0, conaffinity=0)
    return spec.compile()


def race_alone(contenders: dict[str, timing.Contender]) -> list[bench.Result]:
    timings = timing.race(list(contenders.values()), BATCH)
    return [bench.Result(job, ours) for job, ours in zip(contenders, timings, strict=True)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--json", type=pathlib.Path, help="also write the results to this file")
    args = parser.parse_args()

    # Title, peer, precision and results.
    sections = [("Jacobian of a chain's tip", "peer", "float32", chains())]
    for name, (path, _) in ROBOTS.items():
        if not (MODELS / path).is_file():
            report.progress(f"Skipping {name}: no {MODELS / path}. Set MJXUTILS_MODELS.")
            continue
        sections += [
            (name, "MJX", "float32", against_mjx(name)),
            (name, "mujoco.batch", "float64", against_mujoco_batch(name)),
            (f"{name}, by output", "peer", "float32", each_output(name)),
        ]

    record = {**report.environment(), "batch": BATCH}
    print(", ".join(f"{key} {value}" for key, value in record.items()))
    disagree = False
    for title, peer, precision, results in sections:
        print(f"\n{title}, {precision}\n{bench.results_table(results, peer)}")
        record[f"{title}, {precision}"] = [result.as_json() for result in results]
        disagree |= any((r.error or 0) > report.TOLERANCES[precision] for r in results)
    if args.json:
        args.json.write_text(json.dumps(record, indent=2) + "\n")
    return int(disagree)


if __name__ == "__main__":
    sys.exit(main())
