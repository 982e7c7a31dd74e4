"""Each finding beside a run of both engines that shows it."""

import jax
import mujoco
import numpy as np
import pytest
from mujoco import mjx

import mjxutils as mxu
from mjxutils._src.audit.audit_model import all_rules
from mjxutils._src.collision.geom_pairs import GeomPairs
from mjxutils.mjcf.sources import read_model
from tests.audit import audit_cases as cases
from tests.mjcf.files import forward
from tests.models import from_xml
from tests.oracles import assert_close
from tests.tiers import in_tiers

pytestmark = pytest.mark.usefixtures("quiet_engine")


def by_code(table):
    return pytest.mark.parametrize(("code", "xml"), table, ids=[code for code, _ in table])


def codes(mj_model, severity=None):
    return {x.code for x in mxu.audit_model(mj_model) if severity in (None, x.severity)}


@by_code(cases.REJECTED)
def test_mjx_rejects(code, xml):
    mj_model = from_xml(xml)
    assert code in codes(mj_model, "error")
    assert isinstance(cases.difference(mj_model), Exception)


@by_code(cases.DIFFERENT)
def test_a_difference_is_found(code, xml):
    assert codes(from_xml(xml)) == {code}


def every_tenth_in_ci(table):
    """These runs check MJX, so they matter most when MJX changes."""
    parameters = []
    for index, (code, xml) in enumerate(table):
        tier = pytest.mark.thorough if index % 10 == 0 else pytest.mark.exhaustive
        parameters.append(pytest.param(xml, id=code, marks=tier))
    return pytest.mark.parametrize("xml", parameters)


@every_tenth_in_ci(cases.DIFFERENT)
def test_engines_differ(xml):
    assert cases.difference(from_xml(xml)) > 1e-7


@pytest.mark.parametrize("index", in_tiers(range(len(cases.SAME)), thorough=1))
def test_engines_agree_where_nothing_is_found(index):
    mj_model = from_xml(cases.SAME[index])
    assert mxu.audit_model(mj_model) == []
    assert cases.difference(mj_model) < 1e-9


@pytest.mark.exhaustive
def test_a_flat_cylinder_has_the_right_values_and_no_usable_derivative_in_mjx():
    mj_model = from_xml(cases.resting('type="cylinder" size=".1 .1"'))
    assert codes(mj_model, "warning") == {"flat-cylinder"}
    assert cases.difference(mj_model) < 1e-9
    m, d = mjx.put_model(mj_model), mjx.make_data(mj_model)
    in_c = mxu.reference.linearize(mj_model, mujoco.MjData(mj_model)).A
    assert_close(jax.jit(lambda d: mxu.linearize(m, d).A)(d), in_c, 1e-7)

    # Near the identity, a quaternion's vector part is half the rotation vector.
    by_qpos = jax.jit(jax.jacfwd(lambda qpos: mjx.step(m, d.replace(qpos=qpos)).qvel))(d.qpos)
    assert not np.abs(by_qpos[:, 4:] / 2 - in_c[6:, 3:6]).max() < 1


@pytest.mark.parametrize("floor", ['type="plane" size="1 1 1" pos="0 0 .1"', cases.BOX])
def test_a_margin_on_a_box(floor):
    def hovering(margin):
        return from_xml(cases.resting(f'{cases.BOX} {margin} euler="1 2 0"', floor, height=0.21))

    assert codes(hovering(""), "error") == set()
    mj_model = hovering('margin=".03"')
    assert codes(mj_model, "error") == {"box-margin"}

    mj_data = mxu.reference.forward(mj_model, mujoco.MjData(mj_model))
    d = jax.jit(mjx.collision)(mjx.put_model(mj_model), mjx.put_data(mj_model, mj_data))
    assert (d._impl.contact.dist < 0.03).sum() < mj_data.ncon


@pytest.mark.parametrize("solmix", ["average", "series"])
@pytest.mark.parametrize("floor", ["", 'priority="1"', 'priority="-1"', 'solref="-100 -10"'])
def test_a_mixed_solref_is_reported_if_it_reaches_a_contact_in_c(solmix, floor):
    for solref in (".1 -1", ".1 -.5", "-100 1"):
        geom = f'size=".1" solref="{solref}"'
        plane = f'type="plane" size="1 1 1" {floor}'
        mj_model = from_xml(cases.resting(geom, plane, option=f'solmix="{solmix}"'))
        first, second = forward(mj_model).contact.solref[0]
        assert ("geom-solref" in codes(mj_model)) == ((first > 0) != (second > 0))


@pytest.mark.parametrize("floor", ["", 'priority="1"', 'priority="-1"'])
def test_adhesion_is_reported_if_it_reaches_a_contact_in_c(floor):
    mj_model = from_xml(
        cases.resting('size=".1" adhesion="9"', f'type="plane" size="1 1 1" {floor}')
    )
    assert ("adhesion" in codes(mj_model)) == (forward(mj_model).contact[0].adhesion != 0)


@pytest.mark.parametrize("spring", ['stiffness="9" springlength=".1"', ""])
@pytest.mark.parametrize("ends", [("post", "elbow"), ("post", "tip"), ("elbow", "tip")])
def test_a_wrench_sensor_is_reported_if_a_tendon_loads_it_in_c(ends, spring):
    """Without the tendon but at the same acceleration, C reads what MJX does with it."""
    path = "".join(f'<site site="{site}"/>' for site in ends)
    sensors = "".join(f'<force name="{x}" site="{x}"/>' for x in ("post", "elbow", "tip"))
    with_tendon = from_xml(cases.tendon(spring, path, f"<sensor>{sensors}</sensor>"))
    without = from_xml(cases.sensing(sensors))
    loaded = forward(with_tendon)
    unloaded = mujoco.MjData(without)
    unloaded.qacc = loaded.qacc
    mujoco.mj_inverse(without, unloaded)
    differs = np.abs(loaded.sensordata - unloaded.sensordata).reshape(-1, 3).max(axis=1) > 1e-9
    expected = [f"sensor {with_tendon.sensor(i).name!r}" for i in np.flatnonzero(differs)]
    assert [finding.element for finding in mxu.audit_model(with_tendon)] == expected


def test_every_rule_has_a_case():
    mj_model = mujoco.MjSpec().compile()
    stated = {rule.code for _, rule in all_rules(mj_model, GeomPairs.of(mj_model))}
    tested_alone = {"box-margin"}
    assert stated == {code for code, _ in cases.REJECTED + cases.DIFFERENT} | tested_alone


def test_all_reasons_come_at_once_with_names_and_errors_first():
    late = 'site="skin" delay=".1" nsample="2"'
    rest = f'<actuator><motor name="a" {late}/><motor {late}/></actuator>'
    findings = mxu.audit_model(from_xml(cases.resting(cases.BOX, rest=rest, option='solver="PGS"')))
    assert [finding[:3] for finding in findings] == [
        ("error", "solver", "the model"),
        ("error", "actuator-delay", "actuator 'a'"),
        ("error", "actuator-delay", "actuator 1"),
        ("warning", "plane-convex", "geom 'floor' and geom 'top' (plane and box)"),
    ]
    assert str(findings[0]) == "error: the model: MJX has no PGS solver. Use Newton or CG. [solver]"


@pytest.mark.parametrize(
    "path", ["iiwa14/iiwa14.xml", "g1/g1.xml", "go1/go1.xml", "dm_hopper/hopper.xml"]
)
def test_robots_made_for_mjx_have_no_errors(robots_folder, path):
    assert codes(read_model(robots_folder / path), "error") == set()


def test_only_an_mj_model_has_what_it_reads(zoo):
    with pytest.raises(TypeError, match="has lost the fields"):
        mxu.audit_model(zoo.m)
