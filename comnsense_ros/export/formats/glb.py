"""An extruded model as binary glTF, with a node for each storey."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

import mapbox_earcut
import numpy as np
import trimesh
from trimesh.visual import TextureVisuals
from trimesh.visual.material import PBRMaterial

from comnsense_ros.core.geometry import Floats
from comnsense_ros.core.model.plan import Level, Plan
from comnsense_ros.export.bodies import ASSUMED_DOOR_HEIGHT, bodies_of, leaf_in, rings_of
from comnsense_ros.export.formats.options import Files, Options
from comnsense_ros.export.measures import corners_of, wall_height
from comnsense_ros.export.text import printable

FLOOR = 0.05
COLOURS = {
    "room": (150, 185, 225, 255),
    "hallway": (215, 205, 170, 255),
    "walls": (225, 225, 225, 255),
    "walls_one_face": (225, 225, 225, 255),
    "doors": (110, 70, 35, 255),
    "inferred": (255, 130, 20, 100),
}
"""glTF's colours are linear. Walls overlap at their joints, where two colours would flicker."""

Prism = tuple[list[Floats], float, float]
"""Rings, and the heights of the bottom and the top above the storey's floor."""


def glb_files(plan: Plan, options: Options) -> Files:
    materials = {
        name: PBRMaterial(
            name=name,
            baseColorFactor=np.array(colour, dtype=np.uint8),
            metallicFactor=0.0,
            alphaMode="BLEND" if name == "inferred" else "OPAQUE",
        )
        for name, colour in COLOURS.items()
    }
    # Vertices are single precision, so a far origin goes into the storeys' nodes.
    origin = np.concatenate([*map(corners_of, plan.levels)]).mean(axis=0).round(-3)
    scene = trimesh.Scene()
    for level in plan.levels:
        storey = f"level_{level.index}"
        position = _y_up(np.array([*origin, level.elevation]))
        scene.graph.update(storey, scene.graph.base_frame, translation=position)
        for name, material, prisms in _parts(level, wall_height(plan, level)):
            mesh = _mesh(prisms, origin)
            mesh.visual = TextureVisuals(material=materials[material])
            node = f"{storey} {printable(name)}"
            scene.add_geometry(mesh, node_name=node, geom_name=node, parent_node_name=storey)
    # Without normals, viewers shade each face flat.
    return {"plan.glb": scene.export(file_type="glb", include_normals=False)}


def _parts(level: Level, height: float) -> Iterator[tuple[str, str, list[Prism]]]:
    """Each part's name, material and prisms."""
    for space in level.spaces:
        slab: list[Prism] = [(rings_of(space.outline), -FLOOR, 0.0)]
        name = f"{space.id} {space.name}" if space.name else space.id
        if space.status == "measured":
            yield name, space.kind, slab
        else:
            yield f"{name} (inferred)", "inferred", slab

    bodies = bodies_of(level)
    groups: dict[str, list[Prism]] = defaultdict(list)
    for wall, body in zip(level.walls, bodies.walls, strict=True):
        group = "walls" if wall.thickness else "walls_one_face"
        groups[group if wall.status == "measured" else "inferred"].append(([body], -FLOOR, height))
    for door, body in zip(level.doors, bodies.doors, strict=True):
        measured = door.status == "measured"
        lintel: Prism = ([body], ASSUMED_DOOR_HEIGHT, height)
        groups["walls" if measured else "inferred"].append(lintel)
        leaf: Prism = ([leaf_in(body)], 0.0, ASSUMED_DOOR_HEIGHT)
        sill: Prism = ([body], -FLOOR, 0.0)
        groups["doors" if measured else "inferred"] += [sill, leaf] if door.closed else [sill]
    for material, prisms in groups.items():
        yield "walls (inferred)" if material == "inferred" else material, material, prisms


def _mesh(prisms: list[Prism], origin: Floats) -> trimesh.Trimesh:
    vertices, faces, first = [], [], 0
    for rings, bottom, top in prisms:
        corners = np.concatenate(rings) - origin
        count = len(corners)
        stops = np.cumsum([len(ring) for ring in rings])
        cap = mapbox_earcut.triangulate_float64(corners, stops.astype(np.uint32))
        cap = cap.reshape(-1, 3).astype(np.int64)
        this = np.arange(count)
        following = np.concatenate([np.roll(ring, -1) for ring in np.split(this, stops[:-1])])
        sides = np.stack(
            [this, following, following + count, this, following + count, this + count]
        )
        faces.append(first + np.concatenate([cap[:, ::-1], cap + count, sides.T.reshape(-1, 3)]))
        vertices += [np.column_stack([corners, np.full(count, z)]) for z in (bottom, top)]
        first += 2 * count
    return trimesh.Trimesh(_y_up(np.concatenate(vertices)), np.concatenate(faces), process=False)


def _y_up(points: Floats) -> Floats:
    return np.stack([points[..., 0], points[..., 2], -points[..., 1]], axis=-1)
