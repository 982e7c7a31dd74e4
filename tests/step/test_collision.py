"""The collision driver fills the same slots as MJX's."""

import chex
import jax
import numpy as np
import pytest
from mujoco import mjx

from mjxutils._src.step.collision import candidate_pairs, collision
from tests.models import from_xml
from tests.oracles import assert_close
from tests.tiers import in_tiers

BALLS = ['size=".1"'] * 3 + ['size=".12" condim="1"'] * 2 + ['size=".09" condim="4"']
# The capsule lies down. MJX gives one that stands up other tangents than C does.
LYING = 'type="capsule" size=".1 .13" zaxis="1 0 0"'
# MJX's contacts of a capsule with a ball are off by 1e-6, so this one meets only the floor.
ALOOF = f'{LYING} contype="2" conaffinity="0"'
ROUND = [LYING, 'type="ellipsoid" size=".1 .13 .08"', 'type="cylinder" size=".1 .13"']


def heap(geoms, **budgets):
    rng = np.random.default_rng(0)
    bodies = "".join(
        '<body pos="{} {} {}" euler="{} {} {}">'.format(*rng.random(3) / 3, *rng.random(3) * 30)
        + f'<freejoint/><geom name="g{i}" {geom}/></body>'
        for i, geom in enumerate(geoms)
    )
    numerics = "".join(f'<numeric name="{name}" data="{n}"/>' for name, n in budgets.items())
    return f"""<mujoco><custom>{numerics}</custom>
    <worldbody><geom type="plane" size="1 1 1" condim="1" conaffinity="3"/>{bodies}</worldbody>
    <contact><pair geom1="g1" geom2="g2" margin=".01"/></contact></mujoco>"""


HEAPS = {
    "both budgets": heap([*BALLS, ALOOF], max_geom_pairs=2, max_contact_points=5),
    "cylinders": heap([*ROUND, ROUND[2]]),
    "no budget": heap(BALLS),
    "pair budget": heap([*BALLS, ALOOF], max_geom_pairs=2),
    "contact budget": heap(BALLS, max_contact_points=4),
}


@pytest.mark.parametrize("xml", in_tiers(HEAPS, thorough=1))
def test_contacts_are_mjxs_and_among_the_candidates(xml):
    mj_model = from_xml(xml)
    m = mjx.put_model(mj_model)
    d = jax.jit(mjx.kinematics)(m, mjx.make_data(mj_model))
    ours, theirs = (jax.jit(f)(m, d)._impl.contact for f in (collision, mjx.collision))
    chex.assert_trees_all_equal_shapes_and_dtypes(ours, theirs)
    assert_close(ours, theirs)
    for pair, candidates in zip(np.array(ours.geom), candidate_pairs(m), strict=True):
        assert pair.tolist() in candidates.tolist()
        assert len(candidates) == 1 or "max_" in xml
