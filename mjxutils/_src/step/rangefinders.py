"""Position sensors, with finite derivatives for rangefinders.

MJX takes the square root of zero for each round geom that a ray misses. Forward mode discards that
infinite derivative along with the miss, but reverse mode multiplies it by zero and gets NaN. So
the gradient of a ray's distance is always computed in forward mode.
"""

import functools
from typing import TypeAlias

import jax
import jax.numpy as jnp
import mujoco
import numpy as np
from mujoco import mjx

from mjxutils._src.math.arrays import stop_gradient
from mjxutils._src.model.element_types import is_disabled, is_one_of

_Scene: TypeAlias = tuple[mjx.Model, mjx.Data]


def sensor_pos(m: mjx.Model, d: mjx.Data) -> mjx.Data:
    """Replaces `mjx.sensor_pos`."""
    is_rangefinder = is_one_of(m.sensor_type, mujoco.mjtSensor.mjSENS_RANGEFINDER)
    if not is_rangefinder.any() or is_disabled(m, "sensor"):
        return mjx.sensor_pos(m, d)

    # MJX computes the other sensors. It skips those that belong to no stage.
    stages = np.where(is_rangefinder, int(mujoco.mjtStage.mjSTAGE_NONE), m.sensor_needstage)
    sensordata = mjx.sensor_pos(m.replace(sensor_needstage=stages), d).sensordata

    if not m.nmat:  # `mjx.ray` looks up a material for every geom, even if there is none
        m = m.replace(mat_rgba=jnp.ones((1, 4), m.geom_rgba.dtype))

    # A ray ignores the body that it is on. That must be static, so rays are cast body by body.
    rangefinders = np.flatnonzero(is_rangefinder)
    bodies = m.site_bodyid[m.sensor_objid[rangefinders]]
    for body in np.unique(bodies).tolist():
        ids = rangefinders[bodies == body]
        sites = m.sensor_objid[ids]
        measure = jax.vmap(functools.partial(_measure, m, d, body))
        distance = measure(d.site_xpos[sites], d.site_xmat[sites, :, 2])
        cutoff = m.sensor_cutoff[ids]
        distance = jnp.where(cutoff > 0, jnp.clip(distance, -cutoff, cutoff), distance)
        sensordata = sensordata.at[m.sensor_adr[ids]].set(distance)
    return d.replace(sensordata=sensordata)


def _measure(
    m: mjx.Model, d: mjx.Data, body: int, origin: jax.Array, direction: jax.Array
) -> jax.Array:
    """Returns one rangefinder's distance.

    The scene is not differentiated. Instead the ray moves as the geom that it hits would see it
    move, which leaves only six inputs for forward mode.
    """
    scene = stop_gradient((m, d))
    _, geom = mjx.ray(*scene, *stop_gradient((origin, direction)), bodyexclude=body)
    pos = d.geom_xpos[geom]
    mat = d.geom_xmat[geom]
    in_geom_frame = jnp.stack([origin - pos, direction]) @ mat
    ray = in_geom_frame @ stop_gradient(mat).T
    return _ray_distance(body, ray.at[0].add(stop_gradient(pos)), scene)


def _cast_ray(body: int, ray: jax.Array, scene: _Scene) -> jax.Array:
    """Returns the distance of `mjx.ray`. The two rows of `ray` are its origin and direction."""
    distance, _ = mjx.ray(*scene, *ray, bodyexclude=body)
    return distance


_ray_distance = jax.custom_jvp(_cast_ray, nondiff_argnums=(0,))


@_ray_distance.defjvp
def _ray_distance_jvp(
    body: int, primals: tuple[jax.Array, _Scene], tangents: tuple[jax.Array, _Scene]
) -> tuple[jax.Array, jax.Array]:
    ray, scene = primals
    ray_tangent, _ = tangents
    # JAX traces this rule after the step has left its own setting of the precision.
    with jax.default_matmul_precision("highest"):
        gradient = jax.jacfwd(_cast_ray, 1)(body, ray, stop_gradient(scene))
        return _ray_distance(body, ray, scene), jnp.sum(gradient * ray_tangent)
