import os
import signal
import subprocess
import sys
import tempfile
import time

import pytest
import zstandard
from support import box_room
from support.bags import rows_of, write_mcap

from comnsense_ros.core.children import Child, scratch_folder
from comnsense_ros.core.workers import CAN_FORK

# Two workers each stop in the middle of a compressed bag, as those of `map` do between rounds.
READ_AND_WAIT = """
import sys, time
from pathlib import Path
from comnsense_ros.core.workers import Worker
from comnsense_ros.recordings.bags.containers.bag import read_file

readers = [read_file(Path(sys.argv[1]), print) for _ in range(3)]
workers = [Worker("bag", lambda n: next(readers[n])[1], forked=True) for _ in range(2)]
try:
    for number, worker in enumerate(workers):
        worker.start(number)
        worker.result()
    next(readers[2])
    print("reading", flush=True)
    time.sleep(200)
finally:
    for worker in workers:
        worker.close()
"""


@pytest.fixture(scope="module")
def compressed_bag(tmp_path_factory):
    bag = write_mcap(tmp_path_factory.mktemp("bag") / "a.mcap", rows_of(box_room.walk()))
    bag.write_bytes(zstandard.compress(bag.read_bytes()))
    return bag


@pytest.mark.skipif(not CAN_FORK, reason="workers fork only on Linux")
@pytest.mark.parametrize("send", [os.kill, os.killpg])
@pytest.mark.parametrize("name", ["SIGINT", "SIGHUP", "SIGKILL"])
def test_no_unpacked_bag_outlives_its_reader(name, send, compressed_bag, tmp_path):
    number = signal.Signals[name]
    with subprocess.Popen(
        [sys.executable, "-c", READ_AND_WAIT, compressed_bag],
        env=os.environ | {"TMPDIR": str(tmp_path)},
        stdout=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: number == signal.SIGKILL or signal.signal(number, signal.SIG_DFL),
    ) as reader:
        assert reader.stdout.readline() == b"reading\n"
        unpacked = list(tmp_path.glob("*/bag"))
        send(reader.pid, number)
    deadline = time.monotonic() + 60
    while any(tmp_path.iterdir()) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert len(unpacked) == 3
    assert not any(tmp_path.iterdir())


def test_a_scratch_folder_is_private_and_gone_after_its_block(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with scratch_folder() as folder:
        assert folder.parent == tmp_path and folder.stat().st_mode & 0o777 == 0o700
        (folder / "file").touch()
    assert not folder.exists()


@pytest.mark.parametrize(
    ("code", "cause"),
    [("exit(2)", "status 2"), ("import signal; signal.raise_signal(9)", "by signal 9")],
)
def test_a_child_tells_how_it_died(code, cause):
    child = Child(["-c", code])
    assert child.cause_of_death().startswith(cause)
    child.close()
