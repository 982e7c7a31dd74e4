"""Following any of the audit's advice removes the finding, and brings none that is as bad."""

import mujoco
import pytest

import mjxutils as mxu
from mjxutils._src.audit.audit_model import all_rules
from mjxutils._src.collision.geom_pairs import GeomPairs
from tests.audit import audit_cases
from tests.audit.audit_advice import CASES, COLLIDERS, with_stiff_servo
from tests.mjcf.advice import diagnose_text, follow_each_alternative
from tests.models import from_xml

pytestmark = pytest.mark.usefixtures("quiet_engine")


@pytest.mark.parametrize("case", CASES, ids=[case.code for case in CASES])
def test_each_fix_removes_its_finding(tmp_path, case):
    before = diagnose_text(tmp_path, case.xml)
    finding = next(x for x in before if x.code == case.code)
    acceptable = {x.code for x in before} - {case.code}
    assert not acceptable & {"unstable", "unstable-when-driven", "chatter"}
    if finding.severity == "error":  # nearly every shape has one of the warnings
        acceptable |= {each.code for each in COLLIDERS}
    for alternative, after in follow_each_alternative(tmp_path, case, finding.fix):
        assert {x.code for x in after} <= acceptable, alternative


def test_every_fix_has_a_case():
    empty = mujoco.MjSpec().compile()
    stated = {(rule.code, rule.fix) for _, rule in all_rules(empty, GeomPairs.of(empty))}
    tested = {
        (finding.code, finding.fix)
        for case in CASES
        for finding in mxu.audit_model(from_xml(case.xml))
        if finding.code == case.code
    }
    assert stated <= tested


def test_the_stiff_servo_does_explode_under_euler(tmp_path):
    findings = diagnose_text(tmp_path, with_stiff_servo(audit_cases.arm()))
    assert [finding.code for finding in findings] == ["unstable"]


def test_the_doctor_says_so_if_no_timestep_helps(tmp_path):
    servo = 'joint="a" kp="100" kv="1e7" forcerange="-1e7 1e7"'
    xml = audit_cases.driven(servo, "position", option=audit_cases.IMPLICIT)
    (finding,) = diagnose_text(tmp_path, xml)
    assert "Euler or RK4 with care" in finding.fix


@pytest.mark.exhaustive
def test_a_stiffer_solref_lessens_the_drift_of_a_closed_loop():
    def difference(solref):
        loop = f'<equality><connect body1="lower" anchor="0 .3 0" solref="{solref}"/></equality>'
        return audit_cases.difference(from_xml(audit_cases.arm(loop)))

    assert difference(".004 1") < difference(".02 1") / 2
