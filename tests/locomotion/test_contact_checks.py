"""The contact functions warn when they can only give zero, or forces that are not converged."""

import warnings

import jax
import pytest
from mujoco import mjx

import mjxutils as mxu
from tests.mjcf.files import forward, spec_of

# Every geom overlaps every other, so the C engine reports each pair that can collide.
HEAP = """<geom name="floor" type="plane" size="1 1 1"/>
<body name="trunk"><freejoint/><geom name="trunk" size=".1"/>
  <body name="head" pos=".01 0 0"><geom name="head" size=".1"/></body>
  <body name="thigh" pos="0 .01 0"><joint/><geom name="thigh" size=".1"/>
    <body name="shin" pos=".02 0 0"><joint/><geom name="shin" size=".1"/></body></body>
  <body name="fur"><joint/><geom name="fur" size=".1" contype="0" conaffinity="0"/></body>
  <body name="tail" pos="0 .03 0"><joint/><geom name="tail" size=".1"/></body>
  <body name="marker"/>
</body>"""
CONTACT = """<contact><exclude body1="tail" body2="shin"/>
  <pair geom1="fur" geom2="tail"/></contact>"""
READERS = [mxu.is_touching, mxu.get_contact_wrench, mxu.get_center_of_pressure]


def tracer(rest=CONTACT):
    mj_model = spec_of(HEAP, rest).compile()
    m, d = mjx.put_model(mj_model), mjx.make_data(mj_model)

    def messages(reader, *sets, **options):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            jax.eval_shape(lambda: reader(m, d, *sets, **options))
        assert all(x.category is mxu.MjxutilsWarning and x.filename == __file__ for x in caught)
        return [str(x.message) for x in caught]

    return mj_model, messages


def test_warns_exactly_if_c_finds_no_contact_between_overlapping_geoms():
    mj_model, messages = tracer()
    touching = {frozenset(x.geom.tolist()) for x in forward(mj_model).contact}
    assert 5 < len(touching) < 15
    for first in range(mj_model.ngeom):
        for second in range(first):
            said = messages(mxu.is_touching, first, "geom", second)
            assert len(said) == ({first, second} not in touching)


@pytest.mark.parametrize("reader", READERS)
def test_names_the_sets_and_the_cause(reader):
    _, messages = tracer()
    for sets, cause in [
        (("fur", "body", "floor", "geom"), "contype"),
        (("head", "body", "trunk"), "no joint lies between"),
        (("thigh", "body", "head"), "its parent"),
        (("tail", "body", "shin"), "<exclude>"),
        (("trunk", "subtree", "shin", "body"), "no such geom outside"),
    ]:
        (said,) = messages(reader, *sets)
        assert said.startswith(f"{sets[1]} '{sets[0]}' can never touch")
        assert cause in said

    bodies = ["shin", "fur", "marker"], "body", "floor", "geom"
    assert not messages(reader, *bodies)
    fur, marker = messages(reader, *bodies, each=True)
    assert fur.startswith("body 'fur' can never touch geom 'floor'")
    assert marker.endswith("it has no geom")


def test_disabled_contacts():
    _, messages = tracer('<option><flag contact="disable"/></option>')
    (said,) = messages(mxu.is_touching, "shin", "body")
    assert 'contact="disable"' in said


@pytest.mark.parametrize(("iterations", "warns"), [(1, True), (4, True), (5, False)])
def test_only_the_forces_need_iterations(iterations, warns):
    _, messages = tracer(f'<option iterations="{iterations}"/>')
    said = [messages(reader, "shin", "body") for reader in READERS]
    assert list(map(len, said)) == [0, warns, warns]
    assert all(f"iterations={iterations}" in text for texts in said for text in texts)
