import os
import signal
from itertools import count

import pytest

from comnsense_ros.core.errors import ComnsenseError, RecordingError
from comnsense_ros.core.workers import CAN_FORK, Worker

pytestmark = pytest.mark.skipif(not CAN_FORK, reason="workers fork only on Linux")


def ask(worker, argument=None):
    worker.start(argument)
    return worker.result()


def test_a_worker_keeps_its_state_in_another_process():
    calls = count()
    parent = os.getpid()
    worker = Worker("bag", lambda _: (next(calls), os.getpid() == parent), forked=True)
    assert [ask(worker), ask(worker), next(calls)] == [(0, False), (1, False), 0]
    worker.close()


def test_its_errors_reach_the_parent():
    def fail(message):
        raise RecordingError(message)

    worker = Worker("bag", fail, forked=True)
    with pytest.raises(RecordingError, match=r"^no poses$"):
        ask(worker, "no poses")
    worker.close()


def test_a_killed_worker_is_named_and_nothing_hangs():
    worker = Worker("bag", lambda _: os.kill(os.getpid(), signal.SIGKILL), forked=True)
    with pytest.raises(ComnsenseError, match="bag: its process was killed"):
        ask(worker)
    worker.close()


def test_a_background_worker_is_a_new_python_of_low_priority():
    worker = Worker("planning", os.nice, background=True)
    assert ask(worker, 0) == min(os.nice(0) + 5, 19)
    assert not worker.has_died
    worker.close()
    assert worker.has_died
