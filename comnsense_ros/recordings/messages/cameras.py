"""Camera models: the ray of each pixel, with lens distortion undone."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from comnsense_ros.core.errors import RecordingError
from comnsense_ros.core.geometry import Floats

_FISHEYE_MODELS = ("equidistant", "fisheye", "kannala_brandt")
_POLYNOMIAL_MODELS = ("plumb_bob", "rational_polynomial", "radtan", "brown_conrady", "")
_ITERATIONS = 30
_RAY_TOLERANCE = 1e-3
_ASPECT_TOLERANCE = 0.02


@dataclass(frozen=True)
class Lens:
    pinhole: tuple[float, ...]
    """It holds fx, fy, cx and cy."""
    size: tuple[int, int] = (0, 0)
    """The width and height that `pinhole` is for, if known."""
    model: str = ""
    distortion: tuple[float, ...] = ()


def is_rectified(image_topic: str) -> bool:
    return "rect" in image_topic.replace("/", "_").split("_")


def lens_of(info: Any, rectified: bool) -> Lens:
    """Read a CameraInfo for the images as published: cropped, binned and perhaps rectified."""
    k, p = info.k, info.p
    if p[0] > 0 and (rectified or not k[0] > 0):
        fx, fy, cx, cy = (float(p[index]) for index in (0, 5, 2, 6))
    else:
        fx, fy, cx, cy = (float(k[index]) for index in (0, 4, 2, 5))
    distortion = () if rectified else tuple(map(float, info.d))
    if not (fx > 0 and fy > 0 and np.isfinite([fx, fy, cx, cy, *distortion]).all()):
        raise RecordingError("its CameraInfo is not calibrated; give --intrinsics fx,fy,cx,cy")
    across, down, roi = max(info.binning_x, 1), max(info.binning_y, 1), info.roi
    return Lens(
        (fx / across, fy / down, (cx - roi.x_offset) / across, (cy - roi.y_offset) / down),
        ((roi.width or info.width) // across, (roi.height or info.height) // down),
        info.distortion_model.lower(),
        distortion,
    )


def pinhole_rays(
    width: int, height: int, fx: float, fy: float, cx: float, cy: float
) -> NDArray[np.float32]:
    rays = np.empty((height, width, 2), np.float32)
    rays[..., 0] = (np.arange(width) - cx) / fx
    rays[..., 1] = (np.arange(height)[:, None] - cy) / fy
    return rays


@lru_cache(maxsize=8)
def rays_of(lens: Lens, width: int, height: int) -> NDArray[np.float32]:
    """Each pixel's ray, as (height, width, 2). A resized image keeps its lens's field of view."""
    fx, fy, cx, cy = lens.pinhole
    if all(lens.size) and lens.size != (width, height):
        across, down = width / lens.size[0], height / lens.size[1]
        if abs(across / down - 1) > _ASPECT_TOLERANCE:
            raise RecordingError(
                f"its images are {width}x{height} but its CameraInfo is for "
                f"{lens.size[0]}x{lens.size[1]}; give --intrinsics fx,fy,cx,cy"
            )
        fx, fy, cx, cy = fx * across, fy * down, (cx + 0.5) * across - 0.5, (cy + 0.5) * down - 0.5
    if not (0 < cx < width and 0 < cy < height) and not all(lens.size):
        raise RecordingError(
            f"the principal point ({cx:g}, {cy:g}) lies outside its {width}x{height} images; "
            "give --intrinsics fx,fy,cx,cy for that size"
        )
    rays = pinhole_rays(width, height, fx, fy, cx, cy)
    with np.errstate(all="ignore"):
        if lens.model in _FISHEYE_MODELS:
            return _undo_fisheye(rays, lens.distortion).astype(np.float32)
        if not any(lens.distortion):
            return rays
        if lens.model in _POLYNOMIAL_MODELS:
            return _undo_polynomial(rays, lens.distortion).astype(np.float32)
    raise RecordingError(
        f"the distortion model {lens.model!r} is unknown; record rectified images instead"
    )


def _undo_polynomial(seen: Floats, coefficients: tuple[float, ...]) -> Floats:
    """Invert polynomial distortion, with NaN where that fails."""
    k1, k2, p1, p2, k3, k4, k5, k6 = (*coefficients, *[0.0] * 8)[:8]
    x, y = seen[..., 0], seen[..., 1]
    for _ in range(_ITERATIONS):
        r2 = x * x + y * y
        radial = (1 + r2 * (k1 + r2 * (k2 + r2 * k3))) / (1 + r2 * (k4 + r2 * (k5 + r2 * k6)))
        miss_x = seen[..., 0] - (x * radial + 2 * p1 * x * y + p2 * (r2 + 2 * x * x))
        miss_y = seen[..., 1] - (y * radial + 2 * p2 * x * y + p1 * (r2 + 2 * y * y))
        x, y = x + miss_x / radial, y + miss_y / radial
        miss = np.abs(miss_x) + np.abs(miss_y)
        if miss.max() < _RAY_TOLERANCE / 100:
            break
    return np.where((miss < _RAY_TOLERANCE)[..., None], np.stack([x, y], axis=-1), np.nan)


def _undo_fisheye(seen: Floats, coefficients: tuple[float, ...]) -> Floats:
    k1, k2, k3, k4 = (*coefficients, *[0.0] * 4)[:4]
    bent = np.maximum(np.hypot(seen[..., 0], seen[..., 1]), 1e-9)
    angle = bent
    for _ in range(_ITERATIONS // 3):
        a2 = angle * angle
        miss = angle * (1 + a2 * (k1 + a2 * (k2 + a2 * (k3 + a2 * k4)))) - bent
        angle = angle - miss / (1 + a2 * (3 * k1 + a2 * (5 * k2 + a2 * (7 * k3 + a2 * 9 * k4))))
    usable = (np.abs(miss) < _RAY_TOLERANCE) & (angle > 0) & (angle < np.pi / 2)
    rays: Floats = seen * np.where(usable, np.tan(angle) / bent, np.nan)[..., None]
    return rays
