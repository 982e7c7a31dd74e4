"""Each thread gets its own warnings, and the process keeps its handlers."""

import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import mujoco
import pytest

from mjxutils import mjcf
from mjxutils.mjcf.collected_warnings import collected_warnings, distinct_messages
from tests.mjcf.files import spec_of

NAN_WARNING = "XML contains a 'NaN'. Please check it carefully."


def warn_in_mujoco():
    spec_of('<geom size="nan"/>')


def handlers():
    return warnings.showwarning, list(warnings.filters), mujoco.get_mju_user_warning()


def in_another_thread(function, *arguments):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function, *arguments).result()


@pytest.mark.parametrize("action", ["ignore", "error", "once"])
def test_the_programs_filters_lose_nothing(action):
    warnings.simplefilter(action)
    with collected_warnings() as outer:
        with collected_warnings() as inner:
            for _ in range(2):
                warnings.warn("twice", stacklevel=1)
        warn_in_mujoco()
    assert (inner, outer) == (["twice", "twice"], [NAN_WARNING])
    assert distinct_messages(inner) == ["twice"]


def test_other_threads_keep_their_handlers_and_filters(quiet_engine, recwarn):
    heard = []
    mujoco.set_mju_user_warning(heard.append)
    warnings.filterwarnings("error", "fatal")
    with collected_warnings() as caught:
        in_another_thread(warn_in_mujoco)
        in_another_thread(warnings.warn, "theirs")
        with pytest.raises(UserWarning, match="fatal"):
            in_another_thread(warnings.warn, "fatal")
    assert (caught, heard) == ([], [NAN_WARNING])
    assert [str(warning.message) for warning in recwarn] == ["theirs"]


def test_without_a_handler_another_threads_warning_is_printed_and_logged(
    tmp_path, monkeypatch, capfd
):
    monkeypatch.chdir(tmp_path)
    with collected_warnings():
        in_another_thread(warn_in_mujoco)
    assert NAN_WARNING in capfd.readouterr().err
    assert NAN_WARNING in (tmp_path / "MUJOCO_LOG.TXT").read_text()


def test_the_first_to_start_may_finish_first():
    before = handlers()
    second_has_started, first_has_finished = threading.Event(), threading.Event()

    def second():
        with collected_warnings() as caught:
            second_has_started.set()
            assert first_has_finished.wait(60)
            warn_in_mujoco()
        return caught

    with ThreadPoolExecutor(1) as pool:
        with collected_warnings():
            result = pool.submit(second)
            assert second_has_started.wait(60)
        first_has_finished.set()
        assert result.result() == [NAN_WARNING]
    assert handlers() == before


def test_a_handler_that_is_set_meanwhile_stays(quiet_engine):
    with collected_warnings():
        in_another_thread(mujoco.set_mju_user_warning, print)
    assert mujoco.get_mju_user_warning() is print


def test_diagnose_finds_the_same_in_threads_as_alone():
    body = '<body><joint {}/><geom size=".02"/></body>'
    specs = [
        spec_of(body.format("")),
        spec_of(body.format(""), '<compiler settotalmass="1"/>'),
        spec_of(body.format('stiffness="1e11" springref="9"')),
    ]
    before = handlers()
    alone = [mjcf.diagnose(spec) for spec in specs]
    assert [[x.code for x in findings] for findings in alone] == [[], ["compiler"], ["unstable"]]
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(mjcf.diagnose, specs * 4)) == alone * 4
    assert handlers() == before
