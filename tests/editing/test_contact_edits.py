"""An edit of contact parameters warns exactly if the C engine's contacts stay as they were."""

import copy
import itertools
import warnings

import jax
import numpy as np
import pytest
from mujoco import mjx

import mjxutils as mxu
from tests.mjcf.files import forward, spec_of

PAIR = '<contact><pair name="tread" geom1="floor" geom2="foot"/></contact>'
EDITS = [
    *(("geom_friction", x) for x in (0.3, 0.8, 2.0, [0.7, 0.5], [0.7, 0.005, 0.5])),
    *(("geom_solref", x) for x in ([0.05, 1], [-100, -10], [-9000, -10])),
    ("geom_solimp", 0.5),
    ("geom_margin", 0.01),
]


def stander(floor="", foot="", rest=""):
    return spec_of(
        f"""<geom name="floor" type="plane" size="1 1 1" {floor}/>
        <body pos="0 0 .09"><freejoint/><geom name="foot" size=".1" friction=".7" {foot}/>
          <geom name="fur" size=".1" contype="0" conaffinity="0"/></body>""",
        rest,
    ).compile()


def messages(function, *args, **kwargs):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        function(*args, **kwargs)
    assert all(x.category is mxu.MjxutilsWarning and x.filename == __file__ for x in caught)
    return [str(x.message) for x in caught]


def parameters_in_use(mj_model):
    mj_data = forward(mj_model)  # which must outlive its contacts
    (contact,) = mj_data.contact
    friction = contact.friction[: contact.dim - 1]
    return np.r_[friction, contact.solref, contact.solimp, contact.includemargin]


@pytest.mark.parametrize(
    "rest",
    ["", PAIR, '<option fricmix="min" solmix="series"/>', '<option fricmix="geometric"/>'],
    ids=["default", "pair", "min-series", "geometric"],
)
def test_warns_exactly_if_the_contact_in_c_is_unchanged(rest):
    floors = ["", 'priority="1"', 'condim="4" solref="-1000 -50"', 'friction="0 0 0" condim="6"']
    feet = ["", 'priority="1" condim="1"']
    outcomes = set()
    for floor, foot in itertools.product(floors, feet):
        mj_model = stander(floor, foot, rest)
        m = mjx.put_model(mj_model)
        for field, value in EDITS:
            edited = copy.copy(mj_model)
            getattr(edited, field).reshape(3, -1)[1, : np.size(value)] = value
            is_same = np.array_equal(parameters_in_use(mj_model), parameters_in_use(edited))
            said = messages(mxu.edit_model, m, **{field: {"foot": value}})
            assert len(said) == is_same, (floor, foot, field, value, said)
            outcomes.add(is_same)
    assert outcomes == ({True} if rest == PAIR else {True, False})


@pytest.mark.parametrize(
    ("mj_model", "geom", "cause"),
    [
        (stander('priority="1"'), "foot", "the higher priority of geom 'floor' wins"),
        (stander(), "foot", "geom 'floor' wins, because fricmix=\"max\" takes the larger"),
        (stander(rest=PAIR), "foot", "set by pair 'tread', so edit pair_friction"),
        (stander(foot='priority="1" condim="1"'), "foot", "condim 1 has no such friction"),
        (stander(), "fur", "no other geom can collide with it"),
        (stander(rest='<option><flag contact="disable"/></option>'), "foot", "disable contacts"),
    ],
)
def test_names_the_cause(mj_model, geom, cause):
    (said,) = messages(mxu.edit_model, mjx.put_model(mj_model), geom_friction={geom: 0.4})
    assert said.startswith(f"geom_friction of geom '{geom}' changes no contact")
    assert cause in said


def test_geoms_that_are_edited_together_and_whole_fields():
    m = mjx.put_model(stander())
    for value in (0.4, 2.0):
        assert not messages(mxu.edit_model, m, geom_friction={"foot": value, "floor": value})
    assert not messages(mxu.edit_model, m, geom_friction=0.5 * m.geom_friction)
    assert not messages(mxu.edit_model, m, geom_friction=m.geom_friction)
    assert messages(mxu.edit_model, m, geom_friction=m.geom_friction.at[1:, 0].set(0.2))


def test_a_traced_value_loses_only_to_the_structure():
    def said(floor):
        m = mjx.put_model(stander(floor))
        edit = lambda x: mxu.edit_model(m, geom_friction={"foot": x})  # noqa: E731
        return messages(jax.eval_shape, edit, 0.1)

    assert not said("")
    assert said('priority="1"')


@pytest.mark.parametrize(
    ("floor", "variation", "warns"),
    [
        ('priority="1"', mxu.Resample(0.4, 2, names="foot"), True),
        ('priority="1"', mxu.Resample(0.4, 2), False),
        ('priority="1"', mxu.Resample(0.4, 2, names="f*"), False),
        ("", mxu.Resample(0.4, 0.9, names="foot"), True),
        ("", mxu.Resample(0.4, 1.1, names="foot"), False),
        ("", mxu.Resample(0.4, 0.9, names=["foot", "floor"]), False),
        ("", mxu.Resample(2, 2, names="foot"), False),
        ("", mxu.Scale(0.5, 2, columns=1), True),
    ],
)
def test_randomization(floor, variation, warns):
    mj_model = stander(floor)
    m = mjx.put_model(mj_model)

    def randomize(key):
        return mxu.randomize_model(m, key, 4, geom_friction=variation)[0]

    assert len(messages(jax.eval_shape, randomize, jax.random.key(0))) == warns


def test_the_other_geoms_edit_does_not_hide_a_dead_one():
    m = mjx.put_model(stander())
    (message,) = messages(mxu.edit_model, m, geom_friction={"foot": 0.5, "floor": 2})
    assert message.startswith("geom_friction of geom 'foot' changes no contact: geom 'floor' wins")
    ranges = [mxu.Resample(0.3, 0.9, names="foot"), mxu.Resample(1, 2, names="floor")]
    assert messages(mxu.randomize_model, m, jax.random.key(0), 2, geom_friction=ranges) == [message]
    assert not messages(mxu.edit_model, m, geom_friction={"foot": 2, "floor": 2})
