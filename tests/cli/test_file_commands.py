"""The commands that report on a model file, or convert it."""

import io
import json
import os
import pathlib
import shutil

import mujoco
import numpy as np
import pytest

from mjxutils import mjcf
from mjxutils.cli.main import main
from tests.mjcf.files import URDF, write_project

WRITERS = ["reduce", "portable", "export"]
COMMANDS = ["inspect", "doctor", *WRITERS]


@pytest.fixture
def project(tmp_path):
    return write_project(tmp_path / "plain")


@pytest.fixture
def run(capfd, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*words):
        return main(list(map(str, words))), *capfd.readouterr()

    return run


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_inspect(run, project):
    model = json.loads(run("inspect", project, "--json")[1])
    assert model["sizes"] == {"nq": 11, "nv": 10, "nu": 4, "na": 1, "nsensordata": 3}
    assert [(x["qpos"], x["range"]) for x in model["bodies"][2]["joints"]][1] == (2, None)
    assert [x["target"] for x in model["actuators"]] == ["a", "belt", "b", "b"]
    assert [(x["type"], x["address"]) for x in model["sensors"]][2] == ("touch", 2)
    assert model["geoms"][4]["collides_with"] == [0, 1, 7]
    assert "\n      hand: 2 kg\n        - joint b: type hinge, qpos 1" in run("inspect", project)[1]


def test_doctor_fails_on_errors_alone(run, tmp_path, project):
    (tmp_path / "arm.urdf").write_text(URDF.replace('lower="-1"', 'lower=".5"'))
    status, out, _ = run("doctor", "arm.urdf")
    assert (status, out.splitlines()[-1]) == (0, "errors: 0, warnings: 1")
    (project.parent / "parts/wedge.obj").unlink()
    status, out, _ = run("doctor", project, "--json")
    assert (status, json.loads(out)["findings"][0]["code"]) == (1, "missing-asset")


def test_a_finding_has_the_same_text_as_fix_and_as_mend(run, tmp_path):
    (tmp_path / "arm.urdf").write_text(URDF.replace('lower="-1"', 'lower=".5"'))
    advice = "Start from a keyframe within the range, or widen the range"

    (finding,) = mjcf.diagnose("arm.urdf")
    assert finding.fix == finding.mend == advice
    assert finding._fields == ("severity", "code", "element", "problem", "mend")

    (record,) = json.loads(run("doctor", "arm.urdf", "--json")[1])["findings"]
    assert record == {**finding._asdict(), "fix": advice}


def test_reduce_and_portable(run, project):
    m = mujoco.MjModel.from_xml_string(run("reduce", project, "--keep-site", "tip")[1])
    assert (m.ngeom, m.nsite) == (0, 1)
    status, out, err = run("portable", project, "--target=zeno", "--rename", "a", "z")
    assert (status, mujoco.MjModel.from_xml_string(out).joint(0).name) == (0, "z")
    assert "may be ignored: ref of <joint>: joint 'b'" in err
    assert json.loads(run("portable", project, "-o", "out.xml", "--json")[1])["changes"]
    assert mujoco.MjModel.from_xml_path("out.xml").nmesh == 2


@pytest.mark.parametrize("command", COMMANDS)
def test_files_as_people_save_them(run, tmp_path, project, command):
    windows = write_project(
        tmp_path / "modèles 1", lambda x: x.replace("\n", "\r\n").encode("utf-8-sig")
    )
    results = []
    for path in (project, pathlib.Path(os.path.relpath(windows))):
        output = path.with_name("out")
        said = run(command, path, *(["-o", output] if command in WRITERS else []))
        results.append((said, output.exists() and output.read_bytes()))
    assert results[0] == results[1]
    assert results[0][0][0] == 0 or command == "doctor"


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("suffix", [".XML", ".mjcf"])
def test_other_suffixes_of_xml(run, project, command, suffix):
    output = project.with_name("out")
    results = []
    for path in (project, shutil.copy(project, project.with_suffix(suffix))):
        said = run(command, path, *(["-o", output] if command in WRITERS else []))
        results.append((said, output.exists() and output.read_bytes()))
    assert results[0] == results[1]


def test_a_name_that_the_terminal_cannot_show(tmp_path, monkeypatch):
    path = tmp_path / "arm.xml"
    path.write_text('<mujoco><worldbody><body name="épaule"/></worldbody></mujoco>', "utf-8")
    terminal = io.TextIOWrapper(io.BytesIO(), "ascii")
    monkeypatch.setattr("sys.stdout", terminal)
    assert main(["inspect", str(path)]) == 0
    terminal.seek(0)
    assert r"\xe9paule" in terminal.read()


@pytest.mark.parametrize("command", WRITERS)
def test_inputs_are_never_overwritten(run, tmp_path, project, command):
    (tmp_path / "link.xml").symlink_to(project)
    (tmp_path / "old.stl").touch()
    before = contents(tmp_path)
    for output in (
        project,
        "link.xml",
        "plain/more/classes.xml",
        "plain/parts/wedge.obj",
        "old.stl",
    ):
        status, _, err = run(command, project, "-o", output)
        assert status == 2
        assert "an input" in err
    for output in ("plain", "nowhere/out"):
        status, _, err = run(command, project, "-o", output)
        assert status == 2
        assert "cannot write" in err
    assert contents(tmp_path) == before


def test_a_full_disk_leaves_the_old_file(run, tmp_path, project, monkeypatch):
    def fail(path, content):
        path.write_text("half")
        raise OSError(28, "No space left on device")

    (tmp_path / "out.xml").write_text("old")
    before = contents(tmp_path)
    monkeypatch.setattr(pathlib.Path, "write_bytes", fail)
    assert "No space left" in run("reduce", project, "-o", "out.xml")[2]
    assert contents(tmp_path) == before


@pytest.mark.parametrize("command", COMMANDS)
def test_damaged_files_give_no_traceback_and_no_partial_output(run, tmp_path, project, command):
    rng = np.random.default_rng(0)
    text = project.read_bytes()
    numbers = [i for i, byte in enumerate(text) if chr(byte).isdigit()]
    statuses = set()
    for _ in range(60):
        i = rng.choice(numbers)
        j = rng.integers(len(text))
        junk = rng.choice(["0", "-1", "1e30", "nan", "é", "\x1b", "<", " ", "9" * 40]).encode()
        damages = (text[:i] + junk + text[i + 1 :], text[:j] + text[j + rng.integers(1, 30) :])
        project.write_bytes(damages[int(rng.random() < 0.3)])
        status, out, err = run(command, project, *(["-o", "out"] if command in WRITERS else []))
        statuses.add(status)
        assert (out + err).replace("\n", "").isprintable()
        written = [path.name for path in tmp_path.iterdir() if path.is_file()]
        assert written == (["out"] if command in WRITERS and status == 0 else [])
        (tmp_path / "out").unlink(missing_ok=True)
    assert statuses <= {0, 1, 2}
    assert statuses != {0}
