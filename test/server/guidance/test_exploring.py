from support.offices import office_row

from benchmarks.exploration import follow_goals
from benchmarks.flawless_survey import matches
from comnsense_ros.core.model.plan import Plan
from comnsense_ros.evaluation.scene import Scene


def test_a_robot_that_follows_the_goals_maps_every_room_and_stops():
    robot = follow_goals(Scene(Plan("map", (office_row([3.2] * 4),))))
    measured = [space for space in robot.level.spaces if space.status == "measured"]
    assert len(matches(measured, robot.rooms)) == 4
    assert robot.goals <= 10 and robot.driven < 60
    assert robot.waited < 10 * robot.goals
