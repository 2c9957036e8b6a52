"""An extruded model as binary glTF, with a node for each storey."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

import mapbox_earcut
import numpy as np
import shapely
import trimesh
from shapely.geometry.base import BaseGeometry
from trimesh.visual import TextureVisuals
from trimesh.visual.material import PBRMaterial

from comnsense_ros.core.geometry import Floats
from comnsense_ros.core.model.plan import Level, Plan
from comnsense_ros.export.bodies import bodies_of, leaf_in, rings_of, widened
from comnsense_ros.export.formats.options import Files, Options
from comnsense_ros.export.heights import Span, low_walls, rise_of, span_of
from comnsense_ros.export.masonry import apart, footprints_of, polygons_in
from comnsense_ros.export.measures import corners_of, wall_height
from comnsense_ros.export.stairs import treads_of
from comnsense_ros.export.text import printable

FLOOR = 0.05
COLOURS = {
    "room": (150, 185, 225, 255),
    "hallway": (215, 205, 170, 255),
    "walls": (225, 225, 225, 255),
    "walls_one_face": (225, 225, 225, 255),
    "doors": (110, 70, 35, 255),
    "windows": (120, 180, 230, 110),
    "columns": (160, 160, 160, 255),
    "stairs": (130, 110, 190, 255),
    "inferred": (255, 130, 20, 100),
}
"""glTF's colours are linear."""

Prism = tuple[list[Floats], float, float]
"""Rings, and the heights of the bottom and the top above the storey's floor."""


def glb_files(plan: Plan, options: Options) -> Files:
    materials = {
        name: PBRMaterial(
            name=name,
            baseColorFactor=np.array(colour, dtype=np.uint8),
            metallicFactor=0.0,
            alphaMode="BLEND" if colour[3] < 255 else "OPAQUE",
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
        for name, material, prisms in _parts(plan, level):
            mesh = _mesh(prisms, origin)
            mesh.visual = TextureVisuals(material=materials[material])
            node = f"{storey} {printable(name)}"
            scene.add_geometry(mesh, node_name=node, geom_name=node, parent_node_name=storey)
    # Without normals, viewers shade each face flat.
    return {"plan.glb": scene.export(file_type="glb", include_normals=False)}


def _parts(plan: Plan, level: Level) -> Iterator[tuple[str, str, list[Prism]]]:
    """Each part's name, material and prisms."""
    for space in level.spaces:
        slab: list[Prism] = [(rings_of(space.outline), -FLOOR, 0.0)]
        name = f"{space.id} {space.name}" if space.name else space.id
        if space.status == "measured":
            yield name, space.kind, slab
        else:
            yield f"{name} (inferred)", "inferred", slab

    bodies, height = bodies_of(level), wall_height(plan, level)
    panes, hosts, low = bodies.windows, bodies.hosts, low_walls(level)
    footprints = apart(footprints_of(level, bodies), level)
    spans = [span_of(window, height) for window in level.windows]
    groups: dict[str, list[Prism]] = defaultdict(list)
    hosted = defaultdict(list)
    for window, pane, span, host in zip(level.windows, panes, spans, hosts, strict=True):
        hosted[host, window.status].append((pane, span))
    for index, (wall, parts) in enumerate(zip(level.walls, footprints, strict=True)):
        group = "walls" if wall.thickness else "walls_one_face"
        holes = hosted[index, wall.status]  # a guess cuts no hole in a wall that was measured
        top = height if holes else low.get(wall.id, height)
        for part in parts:
            groups[group if wall.status == "measured" else "inferred"] += _pierced(part, holes, top)
    for window, pane, span in zip(level.windows, panes, spans, strict=True):
        glass: Prism = ([leaf_in(pane)], span.bottom, span.top)
        groups["windows" if window.status == "measured" else "inferred"].append(glass)
    for fixture in level.fixtures:
        if fixture.kind == "column":
            groups["columns"].append((rings_of(fixture.outline), -FLOOR, height))
        elif fixture.kind == "stairs" and (rise := rise_of(fixture, level, plan)) > 0:
            treads = treads_of(fixture, rise)
            tops = np.linspace(0, rise, len(treads) + 1)[1:]
            groups["stairs"] += [
                (rings_of(a), 0.0, z) for a, z in zip(treads, tops, strict=True) if a
            ]
    for door, body in zip(level.doors, bodies.doors, strict=True):
        measured = door.status == "measured"
        head = span_of(door, height).top
        lintel: Prism = ([body], head, height)
        groups["walls" if measured else "inferred"].append(lintel)
        leaf: Prism = ([leaf_in(body)], 0.0, head)
        sill: Prism = ([body], -FLOOR, 0.0)
        groups["doors" if measured else "inferred"] += [sill, leaf] if door.closed else [sill]
    for material, prisms in groups.items():
        yield "walls (inferred)" if material == "inferred" else material, material, prisms


def _pierced(wall: shapely.Polygon, holes: list[tuple[Floats, Span]], height: float) -> list[Prism]:
    """A wall as its piers, and what is left under and over each hole."""
    rest: BaseGeometry = wall
    prisms = []
    for body, span in holes:
        cut = shapely.Polygon(widened(body[None], 0, 0.2)[0])
        for rings in _solids(rest & cut):
            prisms += [(rings, -FLOOR, span.bottom), (rings, span.top, height)]
        rest -= cut
    return [*prisms, *((rings, -FLOOR, height) for rings in _solids(rest))]


def _solids(shape: BaseGeometry) -> list[list[Floats]]:
    return [rings_of(part) for part in polygons_in(shape)]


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
