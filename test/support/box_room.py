"""An empty box of a room with exact sensors, so that every registered point has a right value."""

import numpy as np
from scipy.spatial.transform import Rotation

from comnsense_ros.core.model.frames import Cloud, DepthImage, LaserSweep, Transform
from comnsense_ros.core.settings.recording import RecordingSettings
from comnsense_ros.device.poses.lookup import PoseLookup
from comnsense_ros.recordings import open_recording
from comnsense_ros.recordings.messages.cameras import pinhole_rays

LOW, HIGH = np.array([-2.5, -2.0, 0.0]), np.array([2.5, 2.0, 2.6])
START = 1_700_000_000.0
WIDTH, HEIGHT, FOCAL = 32, 24, 26.25
RAYS = pinhole_rays(WIDTH, HEIGHT, FOCAL, FOCAL, 15.5, 11.5)
FRAMES = 50


def rigid(shift=(0, 0, 0), **degrees):
    pose = np.eye(4)
    if degrees:
        pose[:3, :3] = Rotation.from_euler("".join(degrees), [*degrees.values()], True).as_matrix()
    pose[:3, 3] = shift
    return pose


OPTICAL = rigid(x=-90, z=-90)
CAMERA = rigid((0.1, 0, 1.3), y=10) @ OPTICAL
LIDAR = rigid((-0.1, 0, 0.6))
Y_UP = rigid(x=-90)


def base_at(stamp):
    """Round a circle, looking ahead."""
    turn = 0.6 * (stamp - START)
    return rigid((1.2 * np.cos(turn), np.sin(turn), 0), z=np.degrees(turn) + 90)


def transform(stamp, parent, child, pose, static=False):
    rotation = Rotation.from_matrix(pose[:3, :3]).as_quat().tolist()
    return Transform(stamp, parent, child, tuple(pose[:3, 3].tolist()), tuple(rotation), static)


def matrix_of(moved):
    pose = rigid(moved.translation)
    pose[:3, :3] = Rotation.from_quat(moved.rotation).as_matrix()
    return pose


def lengths(pose, rays):
    """In units of each ray, to the box."""
    with np.errstate(divide="ignore"):
        along = rays @ pose[:3, :3].T
        return np.abs((np.where(along > 0, HIGH, LOW) - pose[:3, 3]) / along).min(axis=-1)


def depth(stamp, mount=CAMERA, frame="depth_optical_frame", rays=RAYS):
    metres = lengths(base_at(stamp) @ mount, np.dstack([rays, np.ones(rays.shape[:2])]))
    return DepthImage(stamp, frame, (metres * 1000).round().astype(np.uint16), 0.001, rays)


def _spin(stamp, mount, elevations, duration):
    bearings = np.linspace(-np.pi, np.pi, 90, endpoint=False)[:, None]
    rays = np.stack(np.broadcast_arrays(np.cos(bearings), np.sin(bearings), np.tan(elevations)), -1)
    times = np.linspace(0, duration, len(rays), endpoint=False)
    if duration:
        reach = np.array(
            [lengths(base_at(stamp + t) @ mount, r) for t, r in zip(times, rays, strict=True)]
        )
    else:
        reach = lengths(base_at(stamp) @ mount, rays)
    points = (rays * reach[..., None]).reshape(-1, 3).astype(np.float32)
    return points, times.repeat(len(elevations)).astype(np.float32) if duration else None


def sweep(stamp, mount=LIDAR, frame="laser", duration=0.0):
    return LaserSweep(stamp, frame, *_spin(stamp, mount, np.zeros(1), duration))


def lidar(stamp, mount=LIDAR, frame="lidar", duration=0.0):
    return Cloud(stamp, frame, *_spin(stamp, mount, np.radians(np.arange(-15, 16, 2)), duration))


def walk(sensor=depth, mount=None, frames=FRAMES, **options):
    """Poses at 20 Hz and readings at 5 Hz, between poses."""
    mount = mount if mount is not None else CAMERA if sensor is depth else LIDAR
    readings = [sensor(START + 0.125 + 0.2 * n, mount, **options) for n in range(frames)]
    stamps = START + 0.05 * np.arange(4 * frames + 8)
    poses = [transform(stamp, "map", "base_link", base_at(stamp)) for stamp in stamps.tolist()]
    fixed = transform(START, "base_link", readings[0].frame_id, mount, static=True)
    return [fixed, *sorted(poses + readings, key=lambda event: event.stamp)]


def register(events, **settings):
    pose_lookup = PoseLookup(RecordingSettings(**settings))
    frames = [frame for event in events for frame in pose_lookup.push(event)]
    return frames + pose_lookup.finish(), pose_lookup


def read(path, **settings):
    """An input's frames, and all notes on it."""
    recording = open_recording(path, RecordingSettings(**settings))
    frames, pose_lookup = register(recording.events(), **settings)
    return frames, " | ".join(recording.notes + pose_lookup.notes)


def sensor_points(reading):
    if isinstance(reading, DepthImage):
        metres = np.where(np.isfinite(reading.depth), reading.depth * reading.scale, 0)
        points = np.dstack([reading.rays, np.ones(metres.shape)]) * metres[..., None]
        return points.reshape(-1, 3)
    return reading.points


def world_points(frames):
    parts = []
    for frame in frames:
        points = sensor_points(frame.reading)
        points = points[np.isfinite(points).all(axis=1) & points.any(axis=1)]
        parts.append(points @ frame.pose[:3, :3].T + frame.pose[:3, 3])
    return np.concatenate(parts)


def worst_miss(frames, shift=(0, 0, 0)):
    """How far any registered point lies from the room's surface."""
    points = world_points(frames) - shift
    return np.abs(np.minimum(points - LOW, HIGH - points).min(axis=1)).max()
