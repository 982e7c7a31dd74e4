"""Draws the README's picture: an iiwa arm moves from one compartment of a shelf to another.

    MUJOCO_GL=egl python scripts/draw_shelf.py iiwa14.xml docs/images/shelf.jpg

Inverse kinematics finds the two ends. The path between them is a B-spline that descends a cost on
the distances. The C engine checks the clearance, and renders the result.
"""

import sys

import jax
import jax.numpy as jnp
import mujoco
import numpy as np
import PIL.Image

import mjxutils as mxu

TOOL = "attachment_site"
TARGETS = np.array([[0.7, -0.2, 0.3], [0.7, 0.2, 0.72]])
CLEARANCE = 0.02
READY = np.array([0, 0.3, 0, -1.6, 0, -0.3, 0])
WIDTH, HEIGHT = 1500, 620
WOOD, BLUE = [0.8, 0.66, 0.47, 1], [0.1, 0.4, 0.9, 1]


def build_scene(path: str) -> mujoco.MjModel:
    spec = mujoco.MjSpec.from_file(path)
    boards = [([0.75, 0, z], [0.15, 0.42, 0.01]) for z in (0.1, 0.52, 0.94)]
    boards += [([0.75, y, 0.47], [0.149, 0.01, 0.47]) for y in (-0.411, 0, 0.411)]
    for pos, size in boards:
        spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_BOX, pos=pos, size=size, rgba=WOOD)
    floor = {"pos": [0.35, 0, -0.01], "size": [0.65, 0.55, 0.01], "rgba": [0.9, 0.9, 0.9, 1]}
    spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_BOX, **floor)
    white = {"builtin": mujoco.mjtBuiltin.mjBUILTIN_FLAT, "rgb1": [1] * 3, "rgb2": [1] * 3}
    spec.add_texture(type=mujoco.mjtTexture.mjTEXTURE_SKYBOX, width=8, height=48, **white)
    spec.visual.global_.offwidth, spec.visual.global_.offheight = WIDTH, HEIGHT
    spec.visual.headlight.ambient = [0.4] * 3
    (light,) = spec.lights
    light.type, light.dir, light.diffuse = (
        mujoco.mjtLightType.mjLIGHT_DIRECTIONAL,
        [1, -1, -3],
        [0.4] * 3,
    )
    return spec.compile()


def plan(m: mujoco.MjModel) -> np.ndarray:
    """Returns 100 configurations along the path."""
    pairs = mxu.get_geom_pairs(m, "world", "body")
    margin = CLEARANCE + 0.01
    ends = mxu.solve_ik(
        m, READY, TOOL, "site", TARGETS, direction=[1, 0, 0], avoid=pairs, clearance=margin
    )
    assert ends.success.all()

    def path(inner: jax.Array) -> jax.Array:
        points = jnp.vstack([ends.qpos[0], inner, ends.qpos[1]])
        return mxu.b_spline(np.linspace(0, 1, 100), [0, 1], points)

    def cost(inner: jax.Array) -> jax.Array:
        qposes = path(inner)
        distances = jax.vmap(lambda q: mxu.compute_geom_distances(m, q, pairs).distance)(qposes)
        intrusion = jnp.maximum(margin - distances, 0)
        return jnp.sum(jnp.diff(qposes, axis=0) ** 2) + 10 * jnp.sum(intrusion**2)

    def descend(i: jax.Array, inner: jax.Array) -> jax.Array:
        gradient = jax.grad(cost)(inner)
        step = 0.05 * (1 - i / 1000) * gradient / jnp.linalg.norm(gradient)
        return jnp.clip(inner - step, *m.jnt_range.T)

    guess = np.tile(READY - [0, 0.6, 0, 0.3, 0, 0, 0], (6, 1))
    qposes = np.array(path(jax.lax.fori_loop(0, 1000, descend, guess)))
    least = min(mxu.reference.compute_geom_distances(m, q, pairs).distance.min() for q in qposes)
    assert least >= CLEARANCE, least
    return qposes


def render(m: mujoco.MjModel, qposes: np.ndarray) -> np.ndarray:
    """Returns the arm at the start, halfway and at the end, each with the path of its tool."""
    tool_path = [mxu.reference.compute_frame_pose(m, q, TOOL, "site").pos for q in qposes]
    camera = mujoco.MjvCamera()
    camera.lookat, camera.distance = [0.42, -0.05, 0.45], 2.1
    camera.azimuth, camera.elevation = 48, -24
    d = mujoco.MjData(m)
    panels = []
    with mujoco.Renderer(m, HEIGHT, WIDTH // 3) as renderer:
        for qpos in qposes[[0, 50, -1]]:
            d.qpos = qpos
            mujoco.mj_forward(m, d)
            renderer.update_scene(d, camera)
            scene = renderer.scene
            for point in tool_path:
                dot = scene.geoms[scene.ngeom]
                ball = mujoco.mjtGeom.mjGEOM_SPHERE
                mujoco.mjv_initGeom(dot, ball, [0.006] * 3, point, np.eye(3).ravel(), BLUE)
                scene.ngeom += 1
            panels.append(renderer.render())
    return np.hstack(panels)


if __name__ == "__main__":
    model = build_scene(sys.argv[1])
    PIL.Image.fromarray(render(model, plan(model))).save(sys.argv[2], quality=88)
