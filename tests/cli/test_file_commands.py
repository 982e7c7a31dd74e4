"""The commands that report on a model file, or convert it."""

import io
import json
import os
import pathlib
import shutil
import signal
import subprocess
import sys

import mujoco
import numpy as np
import pytest
import trimesh

import mjxutils_command
from mjxutils import mjcf
from mjxutils.cli.main import main
from tests.mjcf.files import URDF, write_project
from tests.mjcf.urdf_files import write_package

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
    for name in ("old.stl", "photo.JPG", "scan.tiff"):
        (tmp_path / name).touch()
    before = contents(tmp_path)
    for output in (
        project,
        "link.xml",
        "plain/more/classes.xml",
        "plain/parts/wedge.obj",
        "old.stl",
        "photo.JPG",
        "scan.tiff",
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


@pytest.mark.parametrize("command", COMMANDS)
def test_a_urdf_whose_package_is_elsewhere(run, tmp_path, command):
    inside = write_package(tmp_path / "ws/arm")
    outside = shutil.copy(inside, tmp_path)
    output = ["-o", "out"] if command in WRITERS else []
    output += ["--keep-couplings"] if command == "reduce" else []  # for the mimic joint
    expected = run(command, inside, *output), output and (tmp_path / "out").read_bytes()
    said = run(command, outside, *output, "--package-dir", "ws", "--package-dir", "ws/arm")
    assert (said, output and (tmp_path / "out").read_bytes()) == expected
    assert (said[0], said[2]) == (0, "")

    status, out, err = run(command, outside, *output)
    if command != "reduce":  # which needs no mesh
        assert status == (1 if command == "doctor" else 2)
        assert "--package-dir" in out + err


def test_a_urdf_is_exported_with_its_visuals_and_never_over_one(run, tmp_path):
    path = write_package(tmp_path)
    assert run("export", path, "-o", "arm.glb")[0] == 0
    assert set(trimesh.load(tmp_path / "arm.glb").geometry) == {"foot", "shell", "shell_2"}
    assert run("export", path, "-o", "arm.glb")[0] == 0
    assert run("reduce", path, "-o", "arm.glb")[0] == 2
    path.write_text(path.read_text().replace("visual/link.obj", "arm.glb"))
    assert "arm.glb is an input" in run("export", path, "-o", "arm.glb")[2]


def named_body(name="arm", comment=""):
    body = f'<body name="{name}"><joint/><geom size=".1"/></body>'
    return f"<mujoco><!--{comment}--><worldbody>{body}</worldbody></mujoco>"


@pytest.mark.parametrize("command", ["reduce", "portable"])
@pytest.mark.parametrize(
    "name", ["a&#10;b&#9;c&#13;", "&#155;2J&#8238;", "&lt;!-- é=&quot;&amp;#10;", "a&#27;[2J"]
)
def test_names_and_comments_stay_text(run, write, command, name):
    path = write(named_body(name, '---- \x1b[2J say="" ---'))
    status, out, err = run(command, path)
    assert (out + err).replace("\n", "").isprintable()
    if command == "portable" and "&#27;" in name:  # which no other XML parser would read
        assert status == 2
        assert "my robot.xml: XML does not allow a character" in err
    else:
        written = mujoco.MjModel.from_xml_string(out)
        assert written.body(1).name == mujoco.MjModel.from_xml_path(path).body(1).name


@pytest.mark.parametrize("command", ["inspect", "reduce", "portable"])
def test_a_file_that_is_not_utf8_is_named(run, write, command):
    status, _, err = run(command, write(named_body("épaule").encode("latin-1")))
    assert status == 2
    assert "my robot.xml" in err
    assert r"\xe9paule" in err
    assert "as UTF-8" in err


@pytest.mark.parametrize("command", WRITERS)
def test_a_replaced_file_keeps_its_permissions(run, tmp_path, write, command):
    output = tmp_path / "out"
    output.touch()
    output.chmod(0o640)
    assert run(command, write(), "-o", output)[0] == 0
    assert output.stat().st_size > 0
    assert output.stat().st_mode & 0o777 == 0o640


def closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    return writer


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
@pytest.mark.parametrize("words", [["inspect"], ["reduce"], ["inspect", "--help"]])
def test_output_that_cannot_be_written(write, capsys, monkeypatch, words):
    full_disk = "mjxutils: cannot write to standard output: No space left on device\n"
    for sink, expected in ((closed_pipe(), (141, "")), ("/dev/full", (2, full_disk))):
        # Closing the stream flushes it, as Python does at exit, and must not fail either.
        with open(sink, "w") as stream, monkeypatch.context() as patch:
            patch.setattr("sys.stdout", stream)
            status = main([*words, write()])
        assert (status, capsys.readouterr().err) == expected


def test_ctrl_c_while_jax_is_imported(tmp_path):
    (tmp_path / "mujoco.py").write_text("import signal; signal.raise_signal(signal.SIGINT)")
    script = "import signal, mjxutils_command\n"
    script += "signal.signal(signal.SIGINT, signal.default_int_handler); mjxutils_command.main()"
    environment = {**os.environ, "PYTHONPATH": os.path.dirname(mjxutils_command.__file__)}
    result = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, env=environment, capture_output=True
    )
    assert (result.returncode, result.stderr) == (-signal.SIGINT, b"")
