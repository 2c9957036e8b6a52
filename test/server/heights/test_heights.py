from dataclasses import replace

import numpy as np
import pytest
import shapely

from comnsense_ros.core.geometry import Pose2
from comnsense_ros.core.geometry.segments import ring_edges
from comnsense_ros.core.model.plan import Door, Level, Plan, Space, Wall, Window
from comnsense_ros.core.model.report import Face, Opening, OpeningKind, PlacedScan, Report
from comnsense_ros.core.model.trace import ScanKey
from comnsense_ros.server.heights.ceilings import spaces_with_ceilings
from comnsense_ros.server.heights.columns import find_columns
from comnsense_ros.server.heights.inferred import with_inferred_openings
from comnsense_ros.server.heights.openings import windows_in
from comnsense_ros.server.heights.stairs import with_stairs
from comnsense_ros.server.heights.voids import with_open_voids

ROOM = Level(
    0,
    0.0,
    spaces=(Space("room_1", "room", shapely.box(0, 0, 8, 6)),),
    walls=(Wall((0, 0), (8, 0), "wall_1"),),
    doors=(Door((0, 2), (0, 3), "door_1", ("room_1",)),),
)


def scan(number=0, floor_z=0.0, **found):
    blank = Report(
        ScanKey("a", number),
        "a",
        "map",
        "",
        0,
        Pose2(),
        floor_z,
        False,
        (),
        (),
        (),
        np.empty((0, 2)),
    )
    return PlacedScan(replace(blank, **found), Pose2(), floor_z)


def faces_round(x, y, side, **traits):
    ring = shapely.get_coordinates(shapely.box(x, y, x + side, y + side, ccw=False))[:-1]
    face = Face((0, 0), (0, 0), 0.1, 2.6, 100, 0.01)
    return tuple(
        replace(face, start=(*a,), end=(*b,), **traits) for a, b in ring_edges(ring).tolist()
    )


def test_the_ceiling_is_the_surface_that_most_patches_lie_on():
    patches = np.array([(1, 1, 2.99), (3, 1, 3.0), (5, 1, 3.01), (5, 3, 2.4), (9, 1, 2.2)])
    assert spaces_with_ceilings(ROOM.spaces, [scan(ceiling=patches)])[0].ceiling_height == 3.0
    assert spaces_with_ceilings(ROOM.spaces, [scan()])[0].ceiling_height is None


def test_sightings_of_a_window_are_one_and_lie_in_a_wall():
    seen = Opening((2, 0.03), (3.5, 0.03), OpeningKind.WINDOW, sill=0.9)
    in_the_open = replace(seen, start=(2, 3), end=(3.5, 3))
    door = Opening((0, 3), (0, 2), OpeningKind.WALKED, head=2.1)
    scans = [
        scan(0, openings=(seen, in_the_open)),
        scan(1, openings=(replace(seen, head=2.2), door)),
    ]
    (window,) = windows_in(ROOM, scans)
    assert (*window.start, *window.end, window.sill, window.head) == pytest.approx(
        (2, 0, 3.5, 0, 0.9, 2.2)
    )


def test_a_column_is_tall_and_stands_free():
    wall = Face((0, 0), (8, 0), 0.1, 2.6, 900, 0.01)
    cupboard, pilaster = faces_round(5, 3, 0.8, high=2.2, overlooked=True), faces_round(6, 0, 0.4)
    faces = (wall, *faces_round(2, 2, 0.5)[:3], *cupboard, *pilaster)
    (column,) = find_columns([scan(faces=faces)])
    assert column.outline.bounds == pytest.approx((2, 2, 2.5, 2.5))


@pytest.mark.parametrize(("run", "count"), [(5.0, 1), (30.0, 1), (0.4, 0)])
def test_stairs_and_ramps_join_their_storeys_and_a_lift_does_not(run, count):
    levels = [replace(ROOM, index=n, elevation=3.0 * n) for n in range(3)]
    trace = np.linspace((1, 1), (1 + run, 1), 20)
    up = scan(0, 3.0, trace=trace, trace_heights=np.linspace(0, 3, 20))
    down = scan(1, 3.0, trace=trace[::-1], trace_heights=np.linspace(3, 0, 20))
    joined = [[one.leads_to for one in level.fixtures] for level in with_stairs(levels, [up, down])]
    assert joined == [[], [2] * count, [1] * count]


def test_an_inferred_room_gets_what_its_row_has_and_says_so():
    rooms = [Space(f"room_{n}", "room", shapely.box(4 * n, 0.1, 4 * n + 3.9, 5)) for n in range(3)]
    rooms[2] = replace(rooms[2], status="inferred")
    level = Level(
        0,
        0.0,
        spaces=(*rooms, Space("hallway_1", "hallway", shapely.box(0, -2, 12, -0.1))),
        walls=(Wall((8, 0), (12, 0), "wall_1", status="inferred"),),
        doors=tuple(Door((x + 0.5, 0), (x + 1.4, 0), f"door_{x}", ("hallway_1",)) for x in (0, 4)),
        windows=tuple(Window((x + 1, 5), (x + 3, 5), f"window_{x}", sill=0.9) for x in (0, 4)),
    )
    (level,) = with_inferred_openings(Plan("map", (level,))).levels
    door, window = level.doors[-1], level.windows[-1]
    assert (door.status, window.status, window.sill) == ("inferred", "inferred", 0.9)
    assert door.connects == ("hallway_1", "room_2")
    assert (*door.middle, *window.middle) == pytest.approx((8.95, 0, 10, 5))


@pytest.mark.parametrize(("ceiling", "spaces"), [(2.7, 1), (5.7, 0)])
def test_no_room_is_guessed_over_a_void(ceiling, spaces):
    upper = Level(1, 3.0, spaces=(replace(ROOM.spaces[0], id="room_2", status="inferred"),))
    below = scan(ceiling=np.array([(1, 1, ceiling), (3, 1, ceiling)]))
    assert len(with_open_voids(Plan("map", (ROOM, upper)), [below]).levels[1].spaces) == spaces
