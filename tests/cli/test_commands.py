import json
import subprocess
import sys

import mujoco
import numpy as np
import pytest

import mjxutils as mxu
from mjxutils.cli import bench, check, jobs, report, timing
from mjxutils.cli.main import main
from mjxutils.mjcf.sources import read_model
from tests import models

PENDULUM = """<mujoco><worldbody><body name="arm" pos="0 0 1"><joint axis="0 1 0"/>
  <geom size=".1" pos=".5 0 0"/><site name="bob" pos=".5 0 0"/></body></worldbody></mujoco>"""
UNSUPPORTED = PENDULUM.replace(
    "</mujoco>", '<actuator><adhesion body="arm" ctrlrange="0 1"/></actuator></mujoco>'
)


@pytest.fixture
def write(tmp_path):
    def write(content=PENDULUM, name="my robot.xml"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return str(path)

    return write


@pytest.fixture
def few_cases(monkeypatch):
    for name in set(check.CASES) - {"compute_com", "get_frame_pose", "get_sensor_data"}:
        monkeypatch.delitem(check.CASES, name)


@pytest.fixture
def short_races(monkeypatch):
    monkeypatch.setattr(timing, "_SECONDS_A_TURN", 0)


@pytest.mark.usefixtures("few_cases")
def test_check_passes_on_the_default_robot(capsys):
    assert main(["check"]) == 0
    assert capsys.readouterr().out.endswith("2 passed, 0 failed, 1 skipped\n")


@pytest.mark.usefixtures("few_cases")
@pytest.mark.parametrize("fault", [1e-6, np.nan])
def test_check_fails_on_a_wrong_function(write, monkeypatch, capsys, fault):
    right = mxu.compute_com
    monkeypatch.setattr(mxu, "compute_com", lambda *a, **k: right(*a, **k) + fault)
    assert main(["check", write(), "--x64"]) == 1
    (row,) = [line for line in capsys.readouterr().out.splitlines() if "FAILED" in line]
    assert row.startswith("compute_com")


@pytest.mark.usefixtures("few_cases")
def test_check_does_what_it_can_on_a_robot_that_mjx_refuses(write, capsys):
    assert main(["check", write(UNSUPPORTED)]) == 0
    out = capsys.readouterr().out
    assert "MJX refuses this model" in out
    assert "skipped: MJX refuses the model" in out
    assert "1 passed" in out


@pytest.mark.usefixtures("few_cases")
def test_check_passes_on_offsets_that_c_would_round_away(write):
    assert main(["check", write(PENDULUM.replace(".5 0 0", "5e-7 0 0")), "--x64"]) == 0


def test_bench_needs_a_joint(write, capsys):
    assert main(["bench", write("<mujoco/>")]) == 2
    assert "has no joints" in capsys.readouterr().err


@pytest.mark.thorough
def test_bench_writes_nothing_but_json_to_standard_output(write):
    command = [sys.executable, "-m", "mjxutils", "bench", write(), "--json", "--batch", "4"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    record = json.loads(done.stdout)
    assert (record["frame"], record["batch"], record["precision"]) == ("site 'bob'", 4, "float32")
    assert [result["job"] for result in record["results"]] == list(jobs.JOBS)
    for result in record["results"]:
        assert result["speedup"] == result["peer"]["median_ns"] / result["mjxutils"]["median_ns"]
        assert result["error"] < 1e-4
    assert "compiling frame Jacobian: MJX" in done.stderr


@pytest.mark.usefixtures("short_races")
def test_bench_times_ours_alone_where_mjx_refuses(write, capsys):
    assert main(["bench", write(UNSUPPORTED), "--batch=2", "--body=arm"]) == 0
    out, err = capsys.readouterr()
    assert "body 'arm'" in out
    assert "frame Jacobian" in out
    assert "ratio" not in out
    assert "MJX refuses this model" in err


@pytest.mark.usefixtures("short_races")
def test_bench_fails_when_the_two_sides_disagree(write, monkeypatch, capsys):
    for name in list(bench.JOBS):
        monkeypatch.delitem(bench.JOBS, name)
    monkeypatch.setitem(bench.JOBS, "rigged", jobs.Job(lambda t: t.qpos, lambda t: t.qvel))
    assert main(["bench", write(), "--batch=2"]) == 1
    assert "disagree on rigged" in capsys.readouterr().err


@pytest.mark.parametrize("command", ["check", "bench"])
@pytest.mark.parametrize(
    ("content", "name", "cause"),
    [
        ("", "empty.xml", "the file is empty"),
        ("", "empty.mjcf", "the file is empty"),
        ("<mujoco><worldbody>", "cut.xml", "XML"),
        ('<mujoco><include file="gone.xml"/></mujoco>', "includes.xml", "gone.xml"),
        (
            '<mujoco><worldbody><body name="\x1b[2J"><joint/></body></worldbody></mujoco>',
            "escape.xml",
            "mass",
        ),
        (bytes(range(256)), "noise.mjb", "cannot load"),
        (b"\xff\xfe<\x00", "noise.xml", "cannot load"),
        (
            b'<mujoco><worldbody><body name="\xe9"><joint/></body></worldbody></mujoco>',
            "latin.xml",
            "cannot load",
        ),
        ("hello", "notes.txt", "cannot load"),
    ],
    ids=lambda value: (
        value if isinstance(value, str) and value.endswith(("xml", "mjb", "txt")) else ""
    ),
)
def test_broken_file_gets_one_line(write, capfd, command, content, name, cause):
    assert main([command, write(content, name)]) == 2
    out, err = capfd.readouterr()
    (line,) = err.splitlines()
    assert out == ""
    assert name in line
    assert cause in line
    assert line.isprintable()


def test_missing_file_and_unknown_frame(write, tmp_path, capsys):
    assert main(["check", str(tmp_path / "gone.xml")]) == 2
    assert main(["check", str(tmp_path)]) == 2
    assert main(["bench", write(), "--site", "bbo"]) == 2
    missing, folder, unknown = capsys.readouterr().err.splitlines()
    assert missing.endswith("gone.xml: no such file")
    assert folder.endswith("not a file")
    assert unknown.endswith("the nearest are 'bob'")


@pytest.mark.parametrize("batch", ["0", "-3", "many"])
def test_bad_batch(batch, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["bench", f"--batch={batch}"])
    assert "whole number" in capsys.readouterr().err


def test_files_as_people_save_them(write, tmp_path):
    clean = models.from_xml(PENDULUM)
    mujoco.mj_saveModel(clean, str(tmp_path / "saved.mjb"))
    write(b"\xef\xbb\xbf" + PENDULUM.replace("\n", "\r\n").encode(), "modèle 1.xml")
    for name in ("saved.mjb", "modèle 1.xml"):
        np.testing.assert_equal(read_model(tmp_path / name).site_pos, clean.site_pos)


def test_relative_error():
    assert report.relative_error(np.array([0.5, 0.0]), np.array([0.25, 0.0])) == 0.25
    assert report.relative_error(np.array([101.0, 2.0]), np.array([100.0, 0.0])) == 0.02
    assert report.relative_error(np.zeros((3, 2)), np.zeros((2, 3))) == np.inf
