"""Corrections as a hasty person would make them: near the plan's lines, but seldom on them."""

import numpy as np
import shapely


def random_edit(level, corrections, rng):
    """An action and its arguments."""

    def pick(items):
        return items[rng.integers(len(items))]

    def text(*points):
        return [f"{x:.3f},{y:.3f}" for x, y in points]

    lines = [*level.walls, *level.doors, *level.openings]
    line, wall, space = pick(lines), pick(level.walls), pick(level.spaces)
    door = pick(level.doors or lines)
    on = line.start + rng.uniform() * line.length * line.direction + rng.normal(0, 0.03, 2)
    across = pick([1, -1]) * line.normal + pick([0, 0, 0.3]) * rng.normal(size=2)
    far = on + across * rng.uniform(0.5, 6)
    aside = line.direction * rng.uniform(0.4, 3)
    inside = shapely.get_coordinates(space.outline.representative_point())[0]
    pairs = [e.spaces for e in level.graph.edges if all(e.spaces)] or [(space.id,) * 2]
    distance = f"{rng.normal(0, pick([0.1, 0.5, 2])):.3f}"
    choices = [
        ("undo", [str(pick(corrections).number)] if corrections else []),
        ("undo", []),
        ("merge", list(pick(pairs))),
        ("split", [space.id, *text(inside, inside + across)]),
        ("wall", text(on, far)),
        ("wall", text(on, far, far + aside, on + aside)),
        ("wall", text(*(wall.ends + wall.normal * float(distance)))),
        ("room", text(on, far + aside)),
        (pick(["door", "opening", "window"]), text(on, on + aside)),
        ("door", text(on, far)),
        ("move", [wall.id, distance]),
        ("move", [wall.id, distance]),
        ("move", [pick([door, line]).id, distance]),
        ("corner", text(wall.start, wall.start + rng.normal(0, 0.4, 2))),
        ("corner", text(wall.end, wall.end + wall.direction * float(distance))),
        ("thickness", [wall.id, pick(["0.05", "0.2", "0.5"])]),
        ("kind", [line.id, pick(["wall", "door", "opening"])]),
        ("remove", [pick([wall, wall, door, line]).id]),
        ("remove", [space.id if len(level.spaces) > 3 else wall.id]),
        ("confirm", [space.id]),
        ("swing", [door.id, pick(["hinge", "side"])]),
        ("column", text(inside, inside + np.array([0.4, 0.3]))),
    ]
    return pick(choices)
