"""The device's part of the grammar-free method (section 2.1): an octree coder for its clouds."""

from __future__ import annotations

import time
import zlib
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.peers.clouds import read_cloud, write_clouds
from benchmarks.peers.cost import Cost
from benchmarks.sets import DataSet
from comnsense_ros.core.geometry import Floats

LEAF = 0.01  # m, as in the low-quality profile of PCL's coder
DEPTH = 13  # levels, which span 82 m


def encode(points: Floats) -> bytes:
    """A byte for each inner node says which of its children hold a point."""
    cells = ((points - points.min(axis=0)) / LEAF).astype(np.intp)
    spread = sum((np.arange(2**DEPTH) >> bit & 1) << 3 * bit for bit in range(DEPTH))
    nodes = np.sort(np.take(spread, cells) @ np.array([4, 2, 1]))
    levels = []
    for _ in range(DEPTH):
        firsts = np.flatnonzero(np.diff(nodes >> 3, prepend=-1))
        levels.append(np.bitwise_or.reduceat(1 << (nodes & 7), firsts).astype(np.uint8))
        nodes = nodes[firsts] >> 3
    coder = zlib.compressobj(strategy=zlib.Z_HUFFMAN_ONLY)
    return coder.compress(np.concatenate(levels[::-1]).tobytes()) + coder.flush()


def baseline_cost(data: DataSet) -> Cost:
    """Only the coding is timed, and not the registration of the frames."""
    with TemporaryDirectory() as folder:
        clouds = list(map(read_cloud, write_clouds(data, Path(folder))))
    started = time.process_time()
    size = sum(len(encode(cloud)) for cloud in clouds)
    return Cost(time.process_time() - started, size)
