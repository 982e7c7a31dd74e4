"""How `check` and `bench` treat bad files and arguments."""

import mujoco
import numpy as np
import pytest

from mjxutils.cli.main import main
from mjxutils.mjcf.sources import read_model
from tests import models
from tests.cli.robot_files import PENDULUM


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
