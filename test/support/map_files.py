"""Map files of a row of rooms."""

import numpy as np
from PIL import Image

from comnsense_ros.core.geometry import Pose2

WIDTHS = (3.0, 4.4, 3.6, 5.2)


def write_map(path, widths=WIDTHS, frame=(0.0, 0.0, 0), depth=5.0):
    """Each room has a door to the next. The first begins at (1, 1) from the origin.

    `frame` moves them all: it is x, y and a number of quarter turns.
    """
    top = 20 + round(depth * 20)
    pixels = np.full((top + 20, 40 + round(sum(widths) * 20) + 3 * len(widths)), 205, np.uint8)
    pixels[17 : top + 3, 17:-20] = 0
    left = 20
    for number, width in enumerate(widths):
        pixels[20:top, left : left + round(width * 20)] = 254
        if number:
            pixels[20 + 12 * number : 38 + 12 * number, left - 3 : left] = 254
        left += round(width * 20) + 3
    x, y, turns = frame
    corners = Pose2(x, y, turns * np.pi / 2).apply([(0, 0), np.multiply(pixels.shape[::-1], 0.05)])
    origin = [*corners.min(axis=0).round(3).tolist(), 0.0]
    path.parent.mkdir(exist_ok=True)
    Image.fromarray(np.rot90(pixels[::-1], turns)).save(path.with_suffix(".pgm"))
    path.write_text(f"image: {path.stem}.pgm\nresolution: 0.05\norigin: {origin}\n")
    return path
