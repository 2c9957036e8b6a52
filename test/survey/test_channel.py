from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from comnsense_ros.core.errors import CorrectionError, StorageError
from comnsense_ros.survey import channel
from comnsense_ros.survey.channel import Request, RequestListener, ask_server

NAMING = Request("name", ("room_1", "会议室"))


@pytest.fixture
def listener(tmp_path):
    with closing(RequestListener(tmp_path)) as listener:
        yield listener


def echo(request):
    return list(request.arguments)


def asked(folder, listener, request=NAMING, carry_out=echo):
    with ThreadPoolExecutor(1) as pool:
        answer = pool.submit(ask_server, folder, request)
        while not answer.done():
            listener.answer(carry_out)
    return answer.result()


def test_a_folder_with_a_long_path_is_served_and_left_clean(tmp_path):
    folder = tmp_path / ("deep" * 40)
    folder.mkdir()
    assert ask_server(folder, NAMING) is None
    with closing(RequestListener(folder)) as listener:
        assert asked(folder, listener) == ["room_1", "会议室"]
    assert not list(folder.iterdir())


def test_a_long_request_is_refused(tmp_path, listener):
    with pytest.raises(CorrectionError, match="too long"):
        asked(tmp_path, listener, Request("name", ("x" * 100_000,)))


def test_a_suspended_server_is_given_up_and_does_nothing_when_it_resumes(
    tmp_path, listener, monkeypatch
):
    monkeypatch.setattr(channel, "_TURN_TIMEOUT", 0.001)
    for _ in range(200):  # more than the socket's queue holds
        with pytest.raises(StorageError, match="suspended or busy, and nothing was changed"):
            ask_server(tmp_path, NAMING)
    done = []
    for _ in range(200):
        listener.answer(done.append)
    assert not done
    monkeypatch.undo()
    assert asked(tmp_path, listener) == ["room_1", "会议室"]


def test_a_server_that_stops_in_the_middle_of_an_edit_is_given_up(tmp_path, listener, monkeypatch):
    monkeypatch.setattr(channel, "_WORK_TIMEOUT", 0.05)
    with ThreadPoolExecutor(1) as pool:
        answer = pool.submit(ask_server, tmp_path, NAMING)
        while not answer.done():
            listener.answer(lambda _: [str(answer.exception(timeout=30))])
    with pytest.raises(StorageError, match="gave no answer; see with `list`"):
        answer.result()


@pytest.mark.parametrize("fault", [KeyError("wall_7"), OSError("wall_7")])
def test_an_edit_that_breaks_is_answered_and_logged_and_the_next_is_served(
    tmp_path, listener, caplog, fault
):
    def breaks(_):
        raise fault

    with pytest.raises(CorrectionError, match=r"the server failed with \w+Error\('wall_7'\)"):
        asked(tmp_path, listener, carry_out=breaks)
    assert "Traceback" in caplog.text
    assert asked(tmp_path, listener) == ["room_1", "会议室"]
