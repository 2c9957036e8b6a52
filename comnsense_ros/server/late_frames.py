"""A map frame that appears during a walk carries the scans from before it."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from itertools import groupby

from comnsense_ros.core.memo import remembered
from comnsense_ros.core.model.report import Report


def carried(reports: Iterable[Report]) -> tuple[list[Report], dict[tuple[str, str], str]]:
    """Give the reports in their order, and by recording and old frame the frame that took over.

    A device says so with an empty report that repeats the pose of the one before in the new frame.
    """
    by_key = {report.key: report for report in reports}
    renamed = {}
    for recording, keys in groupby(sorted(by_key), key=lambda key: key.recording):
        earlier: list[Report] = []
        for report in [by_key[key] for key in keys]:
            if earlier and _restates(earlier[-1], report):
                last = earlier[-1]
                renamed[recording, last.frame_id] = report.frame_id
                earlier = [_moved(each, last, report) for each in earlier]
                del by_key[report.key]
            else:
                earlier.append(report)
        by_key.update((report.key, report) for report in earlier)
    return list(by_key.values()), renamed


def _restates(before: Report, report: Report) -> bool:
    is_empty = not (report.faces or report.free or len(report.trace))
    return is_empty and report.epoch == before.epoch and report.frame_id != before.frame_id


@remembered
def _moved(report: Report, old: Report, new: Report) -> Report:
    if report.frame_id != old.frame_id:
        return report
    return replace(
        report,
        frame_id=new.frame_id,
        pose=new.pose @ old.pose.inverse() @ report.pose,
        floor_z=report.floor_z + new.floor_z - old.floor_z,
    )
