"""Rangefinders whose slopes stay finite.

MJX takes the root of zero for each round geom that a ray misses. Forward mode drops that infinite
slope with the miss, and reverse mode multiplies it by zero. So a ray's slopes are found forwards.
"""

import functools
from typing import Any

import jax
import jax.numpy as jnp
import mujoco
import numpy as np
from mujoco import mjx

from mjxutils._src.math.arrays import stop_gradient
from mjxutils._src.model.element_types import is_disabled, is_one_of


def sensor_pos(m: mjx.Model, d: mjx.Data) -> mjx.Data:
    """`mjx.sensor_pos`."""
    is_ray = is_one_of(m.sensor_type, mujoco.mjtSensor.mjSENS_RANGEFINDER)
    if not is_ray.any() or is_disabled(m, "sensor"):
        return mjx.sensor_pos(m, d)
    stages = np.where(is_ray, int(mujoco.mjtStage.mjSTAGE_NONE), m.sensor_needstage)
    readings = mjx.sensor_pos(m.replace(sensor_needstage=stages), d).sensordata

    rays = np.flatnonzero(is_ray)
    bodies = m.site_bodyid[m.sensor_objid[rays]]
    for body in np.unique(bodies).tolist():
        ids = rays[bodies == body]
        sites, cutoff = m.sensor_objid[ids], m.sensor_cutoff[ids]
        measure = jax.vmap(functools.partial(_measure, m, d, body))
        distance = measure(d.site_xpos[sites], d.site_xmat[sites, :, 2])
        distance = jnp.where(cutoff > 0, jnp.clip(distance, -cutoff, cutoff), distance)
        readings = readings.at[m.sensor_adr[ids]].set(distance)
    return d.replace(sensordata=readings)


def _measure(
    m: mjx.Model, d: mjx.Data, body: int, start: jax.Array, heading: jax.Array
) -> jax.Array:
    """The scene is held still, and the ray moves as the geom that it hits would see it move."""
    scene = stop_gradient((m, d))
    _, geom = mjx.ray(*scene, *stop_gradient((start, heading)), bodyexclude=body)
    pos, mat = d.geom_xpos[geom], d.geom_xmat[geom]
    ray = jnp.stack([start - pos, heading]) @ mat @ stop_gradient(mat).T
    return _distance(body, ray.at[0].add(stop_gradient(pos)), scene)


def _cast(body: int, ray: jax.Array, scene: Any) -> jax.Array:
    return mjx.ray(*scene, *ray, bodyexclude=body)[0]


_distance = jax.custom_jvp(_cast, nondiff_argnums=(0,))


@_distance.defjvp
def _distance_jvp(body: int, primals: Any, tangents: Any) -> tuple[jax.Array, jax.Array]:
    ray, scene = primals
    slopes = jax.jacfwd(_cast, 1)(body, ray, stop_gradient(scene))
    return _distance(body, ray, scene), jnp.sum(slopes * tangents[0])
