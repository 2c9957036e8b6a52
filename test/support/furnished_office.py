"""The small office as a survey gives it, with furniture and the floor that was seen.

A desk in room_1 hides the floor behind it. Some of room_3 was seen, and floor beyond its wall.
"""

from dataclasses import replace

import shapely
from shapely import box
from support.small_office import small_office

from comnsense_ros.core.model.plan import Fixture

DESK, LEG = box(1, 4.4, 3, 5), box(7.003, 3.003, 7.023, 3.023)


def furnished_office(**changes):
    plan = small_office()
    ground = plan.levels[0]
    floors = [space.outline for space in ground.spaces if space.status == "measured"]
    floors += [box(1, 2, 1.9, 2.2), box(5, 2, 5.9, 2.2), box(10, 2, 10.9, 3), box(10, 3, 13, 6)]
    seen = shapely.union_all(floors) - box(0, 5, 4, 7.2) - DESK
    fixtures = Fixture("obstacle_1", "obstacle", DESK), Fixture("obstacle_2", "obstacle", LEG)
    ground = replace(ground, fixtures=fixtures, seen_floor=shapely.MultiPolygon([seen]))
    return replace(plan, levels=(replace(ground, **changes), plan.levels[1]))
