from dataclasses import replace

import numpy as np
import pytest
import shapely
from shapely import affinity
from support.offices import GENERIC, completed, office_row, surveyed

from comnsense_ros.core.model.grammar import Building, ReferenceLine
from comnsense_ros.core.model.plan import Level, Plan, Space
from comnsense_ros.server.completion.reference_lines import find_reference_lines
from comnsense_ros.server.completion.stage import guiding_building


def lines_of(outline, given=()):
    return find_reference_lines(Level(0, 0.0, (Space("hallway", "hallway", outline),)), given)


@pytest.mark.parametrize("degrees", [0, 37, 90])
def test_a_hallways_sides_are_lines_with_the_rooms_on_their_left(degrees):
    hallway = affinity.rotate(shapely.box(0, 0, 30, 2), degrees)
    lines = lines_of(hallway)
    assert [line.length for line in lines] == pytest.approx([30, 30])
    assert not any(hallway.contains(shapely.Point(x.middle + 0.1 * x.normal)) for x in lines)


def test_niches_and_pillars_do_not_break_a_line():
    niches = [shapely.box(x, 2, x + 1, 2.5) for x in range(2, 28, 3)]
    hallway = shapely.union_all([shapely.box(0, 0, 30, 2), *niches]) - shapely.box(9, 0, 9.4, 0.3)
    ends = sorted(line.ends.round(6).tolist() for line in lines_of(hallway))
    assert ends == [[[0, 2], [30, 2]], [[30, 0], [0, 0]]]


def test_a_loop_has_lines_inside_and_out():
    lines = lines_of(shapely.box(0, 0, 20, 20) - shapely.box(2, 2, 18, 18))
    assert sorted(line.length for line in lines) == pytest.approx([16] * 4 + [20] * 4)


def test_a_given_line_stands_in_for_the_side_that_it_covers():
    given = ReferenceLine((-20.0, 2.1), (50.0, 2.1), 6.0)
    first, other = lines_of(shapely.box(0, 0, 30, 2), [given, replace(given, level=1)])
    assert (first, other.ends.tolist()) == (given, [[30, 0], [0, 0]])


def test_a_line_carries_its_rows_depth_and_partitions():
    level = completed(surveyed(office_row([3, 3, 3, 3], depth=6.0), [0, 1, 3]))
    (line,) = (line for line in level.reference_lines if line.direction[0] > 0)
    assert line.depth == pytest.approx(6.0)
    assert np.add(line.partitions, line.start[0]) == pytest.approx([0, 3, 6, 9, 12], abs=0.02)


def test_given_lines_guide_devices_before_there_is_a_plan():
    building = Building(GENERIC.grammar, (ReferenceLine((0.0, 0.0), (9.0, 0.0), 5.0),))
    assert guiding_building(Plan("map"), building) == building
