"""A survey of two rooms, and `comnsense view` serving it."""

import subprocess
import sys
from contextlib import contextmanager
from dataclasses import replace

from support.box_reports import box_report

from comnsense_ros.core import wire
from comnsense_ros.core.geometry import Pose2
from comnsense_ros.core.settings import Settings
from comnsense_ros.server.aggregator import Aggregator
from comnsense_ros.survey import save_results

BUILDING = Pose2(100, -40, 0.5)
"""Its pose in the plan. Room n spans x from 4.2 n to 4.2 n + 4, and y from 0 to 5."""


def room_report(number):
    pose = BUILDING @ Pose2(2 + 4.2 * number, 2.5)
    return wire.encode_report(replace(box_report(scan=number), pose=pose))


def survey_two_rooms(folder):
    with Aggregator(folder, None, Settings()) as aggregator:
        for number in range(2):
            aggregator.submit(room_report(number))
        outcome = aggregator.outcome()
        save_results(outcome, Settings(), folder, revision=aggregator.planned_revision())


@contextmanager
def viewing(folder, *flags, **options):
    """Yields the printed address. The command must end cleanly when it is told to."""
    command = [sys.executable, "-m", "comnsense_ros.cli", "view", str(folder), *flags]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes, **options) as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.terminate()
            _, complaints = process.communicate(timeout=60)
    assert (process.returncode, complaints.count("\n")) == (0, 1), complaints
