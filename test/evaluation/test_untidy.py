from itertools import combinations

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from shapely import LineString, box

from comnsense_ros.core.geometry import Segment
from comnsense_ros.core.model.plan import Level, Plan, Space
from comnsense_ros.evaluation.layout import plan_from_grammar
from comnsense_ros.evaluation.scene import Scene
from comnsense_ros.evaluation.scoring import Truth
from comnsense_ros.evaluation.simulation import simulate


def reach(scene, start, direction, height=0.35):
    pose = np.eye(4)
    pose[:3, 3] = (*start, height)
    return scene.caster.cast(pose, np.array([[*direction, 0]], dtype=np.float32))[0]


@settings(max_examples=5, deadline=None)
@given(st.integers(0, 10**6))
def test_an_untidy_building_is_sound_and_built_alike_whatever_it_holds(seed):
    plan = plan_from_grammar(bend=0.5, seed=seed)
    empty, full = (Scene(plan, clutter=each, untidy=True, seed=seed) for each in (0, 1))
    assert empty.plan == full.plan
    assert empty.storeys[0].doorways == full.storeys[0].doorways
    spaces = full.plan.levels[0].spaces
    assert min(a.outline.distance(b.outline) for a, b in combinations(spaces, 2)) > 0.1
    assert all(len(full.storeys[0].navigator.cells_in(space.id)) for space in spaces)


def test_an_open_front_has_no_wall_door_or_lintel():
    simulation = simulate(plan_from_grammar(rooms=12), clutter=0, untidy=True)
    fronts = [each.door for each in simulation.scene.storeys[0].doorways if each.open_front]
    drawn = Truth.from_document(simulation.truth()).features.where("wall", "door").merged
    assert fronts
    for front in fronts:
        assert front.length >= 2
        assert shapely.Point(front.middle).distance(drawn) > 0.9
        assert reach(simulation.scene, front.middle - front.normal / 2, front.normal, 2.4) > 1.5


def test_the_truth_follows_the_alcoves():
    plan = plan_from_grammar(rooms=12)
    simulation = simulate(plan, clutter=0, untidy=True)
    floors = [shapely.union_all([space.outline for space in plan.levels[0].spaces])]
    floors.append(Truth.from_document(simulation.truth()).features.where("room", "hallway").merged)
    alcoves = shapely.get_parts((floors[1] - floors[0]).buffer(-0.1))
    assert len(alcoves)
    for alcove in alcoves:
        way = LineString(shapely.shortest_line(alcove.centroid, floors[0]))
        start, end = np.array(way.coords)
        assert reach(simulation.scene, start, (end - start) / way.length) > way.length


def test_a_mirror_shows_the_wall_opposite():
    scene = Scene(
        Plan("map", (Level(0, 0.0, (Space("a", "hallway", box(0, 0, 4, 3)),)),)), clutter=0
    )
    scene.storeys[0].mirrors.append(Segment((3.99, 1), (3.99, 2)))
    assert reach(scene, (1, 1.5), (1, 0)) == pytest.approx(6.98, abs=0.01)
    assert reach(scene, (1, 0.5), (1, 0)) == pytest.approx(3, abs=0.01)
