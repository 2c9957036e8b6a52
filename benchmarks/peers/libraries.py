"""Peers that are one library call on the device."""

from __future__ import annotations

import math
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmarks.peers.clouds import read_cloud
from benchmarks.peers.cost import Cost

DRACO_STEP = 0.01
VOXEL = 0.02
NEIGHBOURS = 30
PATCH_SAMPLING = 4
PATCH_BYTES = 40
"""A centre, a quaternion and three sides, as float32."""


def draco(clouds: Sequence[Path]) -> Cost:
    import DracoPy

    cpu, size = 0.0, 0
    for points in map(read_cloud, clouds):
        bits = math.ceil(math.log2(np.ptp(points, axis=0).max() / DRACO_STEP))
        start = time.process_time()
        code = DracoPy.encode(
            points,
            quantization_bits=bits,
            quantization_range=DRACO_STEP * (2**bits - 1),
            quantization_origin=points.min(axis=0).tolist(),
            compression_level=7,
        )
        cpu, size = cpu + time.process_time() - start, size + len(code)
    return Cost(cpu, size)


def planar_patches(clouds: Sequence[Path]) -> Cost:
    """From a sample of the clouds, scaled up by the number of points."""
    import open3d

    sample = clouds[1::PATCH_SAMPLING]
    scale = sum(path.stat().st_size for path in clouds) / sum(
        path.stat().st_size for path in sample
    )
    cpu, count = 0.0, 0
    search = open3d.geometry.KDTreeSearchParamKNN(NEIGHBOURS)
    for points in map(read_cloud, sample):
        cloud = open3d.geometry.PointCloud(open3d.utility.Vector3dVector(points.astype(float)))
        start = time.process_time()
        thinned = cloud.voxel_down_sample(VOXEL)
        thinned.estimate_normals(search)
        count += len(thinned.detect_planar_patches(search_param=search))
        cpu += time.process_time() - start
    return Cost(scale * cpu, scale * count * PATCH_BYTES)
