"""Clouds of boxes, and files of them."""

import laspy
import numpy as np
import pye57
import trimesh
from scipy.spatial.transform import Rotation
from support.box_room import HIGH, LOW

from comnsense_ros.core.geometry import moved
from comnsense_ros.core.settings.recording import RecordingSettings
from comnsense_ros.device.clouds.evidence import read_cloud_tile
from comnsense_ros.recordings import open_recording
from comnsense_ros.recordings.clouds.formats.ply_pcd import open3d
from comnsense_ros.survey import map_recordings

FAR = np.array([650_000.37, 5_400_000.81, 300.2])


def box(low, high, spacing=0.08):
    """Points on its six sides."""
    axes = [
        np.linspace(a, b, max(round((b - a) / spacing), 1) + 1)
        for a, b in zip(low, high, strict=True)
    ]
    grid = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 3)
    return grid[((grid == low) | (grid == high)).any(axis=1)]


def without(points, low, high):
    return points[~((points > low) & (points < high)).all(axis=1)]


ROOM = box(LOW, HIGH)
DESKS = np.r_[box([-1, -0.5, 0], [0.8, 0.4, 0.75]), box([1.2, 0.6, 0], [2.0, 1.5, 1.1])]
OFFICE = np.r_[ROOM, DESKS]


def write(path, points):
    if path.suffix in (".las", ".laz"):
        las = laspy.create()
        las.header.offsets, las.header.scales = points[0].round(), [0.001] * 3
        las.x, las.y, las.z = points.T
        las.write(path)
    elif path.suffix in (".ply", ".pcd"):
        o3d = open3d()
        cloud = o3d.geometry.PointCloud(o3d.utility.Vector3dVector(points))
        o3d.io.write_point_cloud(str(path), cloud, "auto", "ascii" in path.name, "lzf" in path.name)
    elif path.suffix == ".e57":
        _write_e57(path, points)
    elif path.suffix == ".pts":
        with path.open("w") as file:
            for half in np.array_split(points, 2):
                np.savetxt(
                    file, half, "%.4f %.4f %.4f -100 1 2 3", header=str(len(half)), comments=""
                )
    else:
        np.savetxt(path, points, "%.4f")
    return path


def _write_e57(path, points):
    """As two stations, each with its half of the points in its own frame."""
    with pye57.E57(str(path), "w") as file:
        for half, yaw in zip(np.array_split(points, 2), (0.7, -2.0), strict=True):
            turn, station = Rotation.from_euler("z", yaw), half.mean(axis=0)
            own = turn.inv().apply(half - station)
            fields = {f"cartesian{name}": column for name, column in zip("XYZ", own.T, strict=True)}
            file.write_scan_raw(fields, rotation=np.roll(turn.as_quat(), 1), translation=station)


def write_spherical_e57(path, points, station):
    """As one scan of ranges and angles, with a turned pose and a few invalid returns."""
    turn, libe57 = Rotation.from_euler("z", 1.1), pye57.libe57
    x, y, z = turn.inv().apply(points - station).T
    columns = {
        "sphericalRange": np.r_[np.sqrt(x * x + y * y + z * z), [1.0] * 300],
        "sphericalAzimuth": np.r_[np.arctan2(y, x), np.linspace(0, 6, 300)],
        "sphericalElevation": np.r_[np.arctan2(z, np.hypot(x, y)), [0.0] * 300],
        "sphericalInvalidState": np.r_[np.zeros(len(x)), [2.0] * 300],
    }
    with pye57.E57(str(path), "w") as e57:
        file = e57.image_file

        def structure(**fields):
            node = libe57.StructureNode(file)
            for name, value in fields.items():
                node.set(name, libe57.FloatNode(file, value) if isinstance(value, float) else value)
            return node

        records = libe57.CompressedVectorNode(
            file, structure(**dict.fromkeys(columns, 0.0)), libe57.VectorNode(file, True)
        )
        pose = structure(
            rotation=structure(**dict(zip("xyzw", turn.as_quat().tolist(), strict=True))),
            translation=structure(**dict(zip("xyz", station, strict=True))),
        )
        e57.data3d.append(structure(pose=pose, points=records))
        buffers = libe57.VectorSourceDestBuffer()
        for name, column in columns.items():
            buffers.append(libe57.SourceDestBuffer(file, name, column, len(column), True, True))
        writer = records.writer(buffers)
        writer.write(len(x) + 300)
        writer.close()
    return path


def write_mesh(path):
    """The room as twelve triangles, with y up where the format has it so."""
    mesh = trimesh.creation.box(bounds=[LOW, HIGH])
    if path.suffix != ".ply":
        mesh.apply_transform(trimesh.transformations.rotation_matrix(-np.pi / 2, (1, 0, 0)))
    mesh.export(path)
    return path


def opened(path, **settings):
    return open_recording(path, RecordingSettings(**settings))


def findings_of(path, **settings):
    return [read_cloud_tile(tile) for tile in opened(path, **settings).events()]


def level_of(path):
    (level,) = map_recordings(path, parallel=False, settings={"quality.enabled": False}).plan.levels
    return level


def placed(findings, name):
    return [moved(one, found.pose) for found in findings for one in getattr(found, name)]
