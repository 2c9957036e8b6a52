"""Reports as the fields of their message, and as the bytes that are sent and stored."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from comnsense_ros.core.errors import ReportError
from comnsense_ros.core.geometry import Floats, Ints, Pose2, as_point
from comnsense_ros.core.model.report import Face, Opening, OpeningKind, Report, StepSigma, Verdict
from comnsense_ros.core.model.trace import ScanKey
from comnsense_ros.core.wire.cdr import Fields, from_cdr, layout_of, to_cdr
from comnsense_ros.core.wire.obstacles import pack_obstacles, unpack_obstacles
from comnsense_ros.core.wire.quantising import COARSE, FINE, rows_of, to_steps

REPORT = layout_of("Report")
REPORT_FORMAT = 2
_HEIGHT_STEP = 0.05
_OPENING_HEIGHT_STEP = 0.025
UNSEEN = 255
_SIGMA_STEP = 0.001
_SUPPORT_STEPS_AN_OCTAVE = 8
_FLAG = 0x80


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


def _opening_traits(opening: Opening) -> list[float]:
    heights = [
        UNSEEN if height is None else min(height / _OPENING_HEIGHT_STEP, UNSEEN - 1)
        for height in (opening.sill, opening.head)
    ]
    return [opening.kind | _FLAG * opening.lintel, *heights]


def _opening(ends: Floats, traits: list[int]) -> Opening:
    flags, *heights = traits
    sill, head = (None if steps == UNSEEN else steps * _OPENING_HEIGHT_STEP for steps in heights)
    kind = OpeningKind(flags & ~_FLAG)
    return Opening(as_point(ends[0]), as_point(ends[1]), kind, bool(flags & _FLAG), sill, head)


def _as_bytes(traits: Sequence[Sequence[float]]) -> Ints:
    return np.rint(np.array(traits, np.float64)).clip(0, 255).astype(np.uint8).ravel()


def _if_finite(value: float) -> float | None:
    return value if math.isfinite(value) else None


def pack_report(report: Report) -> Fields:
    return {
        "format_version": REPORT_FORMAT,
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
        "captured": math.nan if report.captured is None else float(report.captured),
        "step_sigma": np.array(report.step_sigma or (), np.float32),
        "agreement": math.nan if report.agreement is None else float(report.agreement),
        "face_ends": to_steps([face.ends for face in report.faces], FINE),
        "face_traits": _as_bytes([_face_traits(face) for face in report.faces]),
        "opening_ends": to_steps([opening.ends for opening in report.openings], FINE),
        "opening_traits": _as_bytes([_opening_traits(opening) for opening in report.openings]),
        "free_sizes": np.array([len(ring) for ring in report.free], np.uint16),
        "free_points": to_steps(np.concatenate([np.empty((0, 2)), *report.free]), COARSE),
        "obstacles": pack_obstacles(report.obstacles),
        "ceiling": to_steps(report.ceiling, COARSE),
        "trace": to_steps(report.trace, COARSE),
        "trace_heights": to_steps(report.trace_heights, COARSE),
    }


def unpack_report(fields: Fields) -> Report:
    face_rows = (
        rows_of(fields["face_ends"], 2, 2) * FINE,
        rows_of(fields["face_traits"], 6).tolist(),
    )
    opening_rows = (
        rows_of(fields["opening_ends"], 2, 2) * FINE,
        rows_of(fields["opening_traits"], 3).tolist(),
    )
    free_points = rows_of(fields["free_points"], 2) * COARSE
    free_sizes = np.asarray(fields["free_sizes"], dtype=np.int64)
    if free_sizes.sum() != len(free_points):
        raise ReportError("free_sizes does not add up to the points in free_points")
    trace, trace_heights = rows_of(fields["trace"], 2), np.asarray(fields["trace_heights"])
    if len(trace_heights) not in (0, len(trace)):
        raise ReportError("trace_heights does not hold one height for each point of the trace")
    sigmas = np.asarray(fields["step_sigma"])
    if len(sigmas) not in (0, 2) or not np.all(np.isfinite(sigmas) & (sigmas > 0)):
        raise ReportError("step_sigma must be empty, or hold two numbers above zero")
    try:
        faces = tuple(_face(*row) for row in zip(*face_rows, strict=True))
        openings = tuple(_opening(*row) for row in zip(*opening_rows, strict=True))
    except ValueError as error:
        raise ReportError(f"the faces or openings do not match their traits: {error}") from error
    return Report(
        key=ScanKey(fields["recording"], int(fields["scan"])),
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
        trace=trace * COARSE,
        captured=_if_finite(fields["captured"]),
        step_sigma=StepSigma(*sigmas.tolist()) if len(sigmas) else None,
        agreement=_if_finite(fields["agreement"]),
        obstacles=unpack_obstacles(fields["obstacles"]),
        ceiling=rows_of(fields["ceiling"], 3) * COARSE,
        trace_heights=trace_heights * COARSE,
    )


def encode_report(report: Report) -> bytes:
    return to_cdr(REPORT, pack_report(report))


def decode_report(data: bytes) -> Report:
    version = from_cdr({"format_version": "uint8"}, data)["format_version"]
    if version != REPORT_FORMAT:
        raise ReportError(
            f"it has format {version}, and this release reads format {REPORT_FORMAT}; "
            "install the same comnsense on device and server"
        )
    return unpack_report(from_cdr(REPORT, data))
