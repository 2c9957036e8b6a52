"""A server that has planned before gives the plan that a new one gives, with less work."""

from dataclasses import replace

import pytest
from support.long_floor import room_and_hallway

from comnsense_ros.core import wire
from comnsense_ros.core.geometry import Pose2
from comnsense_ros.core.settings import Settings
from comnsense_ros.export.plan_json import plan_to_json
from comnsense_ros.server import archive, planner
from comnsense_ros.server.aggregator import Aggregator
from comnsense_ros.server.alignment import adjustment
from comnsense_ros.server.corrections.features import features_of
from comnsense_ros.server.snapshot import plan_snapshot
from comnsense_ros.survey import read_survey

GROUND = [room_and_hallway(number) for number in range(14)]
UPSTAIRS = [
    replace(room_and_hallway(number, "upstairs"), floor_z=3.0, device="other")
    for number in range(4)
]


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setattr(adjustment, "MOST_SCANS", 0)
    with Aggregator(tmp_path, None, Settings()) as server:
        submit(server, *GROUND[:-1], *UPSTAIRS)
        yield server


def submit(server, *reports):
    for report in reports:
        server.submit(wire.encode_report(report), paced=False)


def ids_of(plan):
    return [one.id for level in plan.levels for _, one in features_of(level)]


def test_a_new_report_redraws_only_its_own_building(server, monkeypatch, tmp_path):
    before, drawn, draw = server.outcome().plan, [], planner.draw_building
    monkeypatch.setattr(planner, "draw_building", lambda *args: drawn.append(args) or draw(*args))
    submit(server, GROUND[-1])
    after = server.outcome().plan
    assert len(drawn) == 1 and all(scans[-1].report.key.scan == 13 for scans, *_ in drawn)
    assert after.levels[1].walls[0] is before.levels[1].walls[0]
    assert {room.id for room in before.levels[0].rooms} < {r.id for r in after.levels[0].rooms}
    assert len(set(ids_of(after))) == len(ids_of(after))
    assert plan_to_json(read_survey(tmp_path).plan) == plan_to_json(after)


def test_after_any_change_the_plan_is_exactly_the_one_from_scratch(server):
    askew = replace(GROUND[4], pose=GROUND[4].pose @ Pose2(0.03, -0.04, 0.004))
    askew = replace(askew, key=askew.key._replace(recording="again"), device="third")
    server.outcome()
    for change in lambda: submit(server, askew), lambda: server.withdraw("other"):
        change()
        live, scratch = server.replan(), plan_snapshot(server.snapshot())
        assert plan_to_json(live.outcome.plan) == plan_to_json(scratch.outcome.plan)
        assert live.guidance == scratch.guidance


@pytest.fixture
def drawn(monkeypatch):
    """The number of scans of each building that is drawn."""
    counts, draw = [], planner.draw_building
    monkeypatch.setattr(archive, "WORTH_KEEPING", 0.0)
    monkeypatch.setattr(planner, "draw_building", lambda *a: counts.append(len(a[0])) or draw(*a))
    return counts


def test_a_later_run_redraws_only_the_storey_that_changed(tmp_path, drawn):
    for reports in [*GROUND[:-1], *UPSTAIRS], GROUND[-1:]:
        with Aggregator(tmp_path, None, Settings()) as server:
            submit(server, *reports)
            plan, snapshot = server.replan().outcome.plan, server.snapshot()
            kept = server.store.names("draft-steps/*")
    assert drawn == [13, 4, 14]
    assert len(kept) == 4  # each storey's check and drawing, and not the ground floor's old ones
    scratch = plan_snapshot(snapshot).outcome.plan
    assert plan_to_json(plan) == plan_to_json(scratch)
    assert [one.graph for one in plan.levels] == [one.graph for one in scratch.levels]


def test_a_withdrawal_erases_what_was_kept_for_later_runs(drawn, server, tmp_path):
    server.outcome()
    assert server.store.names("draft-steps/*")
    server.withdraw("other")
    assert not server.store.names("draft-steps/*")
