"""`mjxutils bench`."""

import json
import subprocess
import sys

import pytest

from mjxutils.cli import bench, jobs, timing
from mjxutils.cli.main import main
from tests.cli.robot_files import UNSUPPORTED

WITH_SHORT_TIMINGS = """
import runpy
from mjxutils.cli import timing
timing._SECONDS_PER_TURN, timing.MAX_SPREAD = 0, 1e9
runpy.run_module("mjxutils", run_name="__main__")
"""


@pytest.fixture
def short_timings(monkeypatch):
    monkeypatch.setattr(timing, "_SECONDS_PER_TURN", 0)


def test_bench_needs_a_joint(write, capsys):
    assert main(["bench", write("<mujoco/>")]) == 2
    assert "has no joints" in capsys.readouterr().err


@pytest.mark.thorough
def test_bench_writes_nothing_but_json_to_standard_output(write):
    command = [sys.executable, "-c", WITH_SHORT_TIMINGS, "bench", write(), "--json", "--batch", "4"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    record = json.loads(done.stdout)
    assert (record["frame"], record["batch"], record["precision"]) == ("site 'bob'", 4, "float32")
    assert [result["job"] for result in record["results"]] == list(jobs.JOBS)
    for result in record["results"]:
        assert result["speedup"] == result["peer"]["median_ns"] / result["mjxutils"]["median_ns"]
        assert result["error"] < 1e-4
    assert "compiling frame Jacobian: MJX" in done.stderr


@pytest.mark.usefixtures("short_timings")
def test_bench_times_ours_alone_where_mjx_rejects(write, capsys):
    assert main(["bench", write(UNSUPPORTED), "--batch=2", "--body=arm"]) == 0
    out, err = capsys.readouterr()
    assert "body 'arm'" in out
    assert "frame Jacobian" in out
    assert "ratio" not in out
    assert "MJX rejects this model" in err


@pytest.mark.usefixtures("short_timings")
def test_bench_fails_when_the_two_sides_disagree(write, monkeypatch, capsys):
    for name in list(bench.JOBS):
        monkeypatch.delitem(bench.JOBS, name)
    monkeypatch.setitem(bench.JOBS, "rigged", jobs.Job(lambda t: t.qpos, lambda t: t.qvel))
    assert main(["bench", write(), "--batch=2"]) == 1
    assert "disagree on rigged" in capsys.readouterr().err


def test_a_noisy_timing_is_measured_again(monkeypatch):
    def attempt(median, spread):
        quartiles = (median * (1 - spread), median * (1 + spread))
        return [timing.Timing(median, 1, quartiles, None, None, None)]

    def measure(*attempts):
        remaining = iter(attempts)
        monkeypatch.setattr(timing, "_measure_once", lambda *_: next(remaining))
        return timing.measure([timing.Candidate(list)], 1)[0].median_ns

    assert measure(attempt(10, 0.5), attempt(20, 0.1), attempt(30, 0.01)) == 20
    # If all are noisy the steadiest counts, and not the fastest.
    assert measure(attempt(10, 0.5), attempt(40, 0.3), attempt(20, 0.4), attempt(5, 0.9)) == 40
