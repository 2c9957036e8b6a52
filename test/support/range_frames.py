"""Organised frames of a wall that faces the camera, in the optical frame."""

import numpy as np


def wall(distance=2.0, width=128, height=96, focal=None):
    focal = focal or width * 525 / 640
    u, v = np.meshgrid(np.arange(width) - (width - 1) / 2, np.arange(height) - (height - 1) / 2)
    rays = np.dstack([u / focal, v / focal, np.ones_like(u)])
    noise = np.random.default_rng(0).normal(0, 0.0005 * distance**2, (height, width, 1))
    return (rays * (distance + noise)).astype(np.float32)


def covered(frame, half_width, half_height, distance, x=0.0):
    """With a board at `distance` before the wall. At NaN it is a hole, measured on the wall."""
    on_board = frame if np.isnan(distance) else frame / frame[..., 2:] * distance
    inside = (abs(on_board[..., :1] - x) < half_width) & (abs(on_board[..., 1:2]) < half_height)
    return np.where(inside, on_board + 0 * distance, frame).astype(np.float32)


def thinned(frame, where, share):
    taken = where & (np.random.default_rng(1).random(frame.shape[:2]) > share)
    return np.where(taken[..., None], np.float32("nan"), frame)


def unorganised(frame):
    return np.random.default_rng(2).permutation(frame[np.isfinite(frame[..., 0])])
