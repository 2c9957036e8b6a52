"""Traces, hypotheses and reports as they cross the link, and as they are stored.

Each `pack_*` gives the fields of the ROS message of that name in `msg/`. `to_cdr` gives the bytes
that ROS would send for them, so sizes and stored reports are the same with and without middleware.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from comnsense_ros.core.errors import ReportError
from comnsense_ros.core.geometry import Floats, Pose2, as_point
from comnsense_ros.core.model.grammar import Hypothesis
from comnsense_ros.core.model.report import Face, Opening, OpeningKind, Report, Verdict
from comnsense_ros.core.model.trace import ScanKey, Trace

Fields = Mapping[str, Any]
Layout = Mapping[str, str]

_KEY = {"recording": "string", "scan": "uint32"}
_ORIGIN = {"x": "float64", "y": "float64"}
TRACE: Layout = {
    **_KEY,
    **_ORIGIN,
    "start_time": "float64",
    "points": "int16[]",
    "times": "uint16[]",
}
HYPOTHESIS: Layout = {**_KEY, **_ORIGIN, "walls": "int16[]"}
REPORT: Layout = {
    **_KEY,
    "device": "string",
    "frame_id": "string",
    "settings_digest": "string",
    "epoch": "uint32",
    **_ORIGIN,
    "yaw": "float64",
    "floor_z": "float64",
    "planar": "bool",
    "face_ends": "int16[]",
    "face_traits": "uint8[]",
    "opening_ends": "int16[]",
    "opening_traits": "uint8[]",
    "free_sizes": "uint16[]",
    "free_points": "int16[]",
    "trace": "int16[]",
}

FINE = 0.002  # m a step of faces and openings, which so reach 65 m from the scan's pose
COARSE = 0.01  # m a step of traces, free floor and hypotheses
_TICK = 0.1  # s
_HEIGHT_STEP = 0.05
_SIGMA_STEP = 0.001
_SUPPORT_STEPS_AN_OCTAVE = 8
_FLAG = 0x80
_CDR_HEADER = b"\x00\x01\x00\x00"


def _steps(metres: ArrayLike, step: float) -> Any:
    steps = np.rint(np.asarray(metres, dtype=np.float64).ravel() / step)
    if not np.all(np.abs(steps) <= np.iinfo(np.int16).max):
        raise ReportError("a coordinate is not a number, or lies too far from its scan's pose")
    return steps.astype(np.int16)


def _rows(values: ArrayLike, *shape: int) -> Any:
    flat = np.asarray(values)
    if flat.size % int(np.prod(shape)):
        raise ReportError(f"an array of {flat.size} values does not hold whole rows of {shape}")
    return flat.reshape(-1, *shape)


def _origin(points: Floats) -> Floats:
    return points.reshape(-1, 2)[0] if points.size else np.zeros(2)


def _key(fields: Fields) -> ScanKey:
    return ScanKey(fields["recording"], int(fields["scan"]))


def pack_trace(trace: Trace) -> Fields:
    origin = _origin(trace.points)
    start = float(trace.times[0]) if len(trace.times) else 0.0
    return {
        **trace.key._asdict(),
        "x": float(origin[0]),
        "y": float(origin[1]),
        "start_time": start,
        "points": _steps(trace.points - origin, COARSE),
        "times": np.rint((trace.times - start) / _TICK).clip(0, 0xFFFF).astype(np.uint16),
    }


def unpack_trace(fields: Fields) -> Trace:
    points = _rows(fields["points"], 2) * COARSE + (fields["x"], fields["y"])
    times = np.asarray(fields["times"]) * _TICK + fields["start_time"]
    if len(points) != len(times) or not (np.isfinite(points).all() and np.isfinite(times).all()):
        raise ReportError("a trace needs one finite time for each finite point")
    return Trace(_key(fields), points, times)


def pack_hypothesis(hypothesis: Hypothesis) -> Fields:
    origin = _origin(hypothesis.walls)
    return {
        **hypothesis.key._asdict(),
        "x": float(origin[0]),
        "y": float(origin[1]),
        "walls": _steps(hypothesis.walls - origin, COARSE),
    }


def unpack_hypothesis(fields: Fields) -> Hypothesis:
    walls = _rows(fields["walls"], 2, 2) * COARSE + (fields["x"], fields["y"])
    return Hypothesis(_key(fields), walls)


def _face_traits(face: Face) -> tuple[float, ...]:
    return (
        face.low / _HEIGHT_STEP,
        face.high / _HEIGHT_STEP,
        np.log2(max(face.support, 1)) * _SUPPORT_STEPS_AN_OCTAVE,
        face.sigma / _SIGMA_STEP,
        face.quality * 255,
        face.verdict | _FLAG * face.overlooked,
    )


def _face(ends: Floats, traits: list[int]) -> Face:
    low, high, support, sigma, quality, flags = traits
    return Face(
        as_point(ends[0]),
        as_point(ends[1]),
        low=low * _HEIGHT_STEP,
        high=high * _HEIGHT_STEP,
        support=round(2 ** (support / _SUPPORT_STEPS_AN_OCTAVE)),
        sigma=sigma * _SIGMA_STEP,
        quality=quality / 255,
        verdict=Verdict(flags & ~_FLAG),
        overlooked=bool(flags & _FLAG),
    )


def _opening(ends: Floats, flags: int) -> Opening:
    kind = OpeningKind(flags & ~_FLAG)
    return Opening(as_point(ends[0]), as_point(ends[1]), kind, lintel=bool(flags & _FLAG))


def pack_report(report: Report) -> Fields:
    traits = np.array([_face_traits(face) for face in report.faces], dtype=np.float64)
    return {
        **report.key._asdict(),
        "device": report.device,
        "frame_id": report.frame_id,
        "settings_digest": report.settings_digest,
        "epoch": report.epoch,
        "x": float(report.pose.x),
        "y": float(report.pose.y),
        "yaw": float(report.pose.yaw),
        "floor_z": float(report.floor_z),
        "planar": report.planar,
        "face_ends": _steps([face.ends for face in report.faces], FINE),
        "face_traits": np.rint(traits).clip(0, 255).astype(np.uint8).ravel(),
        "opening_ends": _steps([opening.ends for opening in report.openings], FINE),
        "opening_traits": np.array([o.kind | _FLAG * o.lintel for o in report.openings], np.uint8),
        "free_sizes": np.array([len(ring) for ring in report.free], np.uint16),
        "free_points": _steps(np.concatenate([np.empty((0, 2)), *report.free]), COARSE),
        "trace": _steps(report.trace, COARSE),
    }


def unpack_report(fields: Fields) -> Report:
    face_rows = (_rows(fields["face_ends"], 2, 2) * FINE, _rows(fields["face_traits"], 6).tolist())
    opening_rows = (
        _rows(fields["opening_ends"], 2, 2) * FINE,
        np.asarray(fields["opening_traits"]).tolist(),
    )
    free_points = _rows(fields["free_points"], 2) * COARSE
    free_sizes = np.asarray(fields["free_sizes"], dtype=np.int64)
    if free_sizes.sum() != len(free_points):
        raise ReportError("free_sizes does not add up to the points in free_points")
    try:
        faces = tuple(_face(*row) for row in zip(*face_rows, strict=True))
        openings = tuple(_opening(*row) for row in zip(*opening_rows, strict=True))
    except ValueError as error:
        raise ReportError(f"the faces or openings do not match their traits: {error}") from error
    return Report(
        key=_key(fields),
        device=fields["device"],
        frame_id=fields["frame_id"],
        settings_digest=fields["settings_digest"],
        epoch=int(fields["epoch"]),
        pose=Pose2(fields["x"], fields["y"], fields["yaw"]),
        floor_z=fields["floor_z"],
        planar=bool(fields["planar"]),
        faces=faces,
        openings=openings,
        free=tuple(np.split(free_points, np.cumsum(free_sizes))[:-1]),
        trace=_rows(fields["trace"], 2) * COARSE,
    )


def to_cdr(layout: Layout, fields: Fields) -> bytes:
    body = bytearray()

    def put(values: ArrayLike, kind: str) -> None:
        dtype = np.dtype(kind).newbyteorder("<")
        body.extend(bytes(-len(body) % dtype.itemsize) + np.asarray(values, dtype).tobytes())

    for name, kind in layout.items():
        value = fields[name]
        if kind == "string":
            value, kind = np.frombuffer(value.encode() + b"\0", np.uint8), "uint8[]"
        if kind.endswith("[]"):
            put(len(value), "uint32")
        put(value, kind.removesuffix("[]"))
    return _CDR_HEADER + bytes(body)


def from_cdr(layout: Layout, data: bytes) -> Fields:
    body, at = data[len(_CDR_HEADER) :], 0

    def take(count: int, kind: str) -> Any:
        nonlocal at
        dtype = np.dtype(kind).newbyteorder("<")
        at += -at % dtype.itemsize
        values = np.frombuffer(body, dtype, count, at)
        at += values.nbytes
        return values

    def field(kind: str) -> Any:
        if kind == "string":
            return field("uint8[]")[:-1].tobytes().decode()
        if kind.endswith("[]"):
            return take(take(1, "uint32").item(), kind.removesuffix("[]"))
        return take(1, kind).item()

    try:
        return {name: field(kind) for name, kind in layout.items()}
    except ValueError as error:
        raise ReportError(f"a message is cut short or damaged: {error}") from error


def encode_report(report: Report) -> bytes:
    return to_cdr(REPORT, pack_report(report))


def decode_report(data: bytes) -> Report:
    return unpack_report(from_cdr(REPORT, data))
