"""The 232 values that describe a patch. docs/quality.md gives the choices made here."""

from __future__ import annotations

import math

import numpy as np

from comnsense_ros.core.compiled import compiled, subroutine
from comnsense_ros.core.geometry import Bools, Floats, Ints
from comnsense_ros.core.geometry.vectors import (
    Vector,
    covariance,
    cross,
    dot,
    eigenvalues,
    eigenvector,
    minus,
    plane_normal,
    put,
    row,
    squared_distance,
    times,
    towards_sensor,
    unit,
)
from comnsense_ros.quality.features.range_image import RangeImage

FPFH_BINS = 16
RINGS, LAYERS = 13, 16
"""They shape the spin image, whose last layer holds the beams that returned nothing."""
SPIN, SHAPE = FPFH_BINS, FPFH_BINS + RINGS * LAYERS
LENGTH = SHAPE + 8
FPFH = slice(0, SPIN)
SPIN_IMAGE = slice(SPIN, SHAPE)
LOST_BEAMS = slice(SHAPE - RINGS, SHAPE)
SPECTRAL = slice(SHAPE, SHAPE + 3)
ORIENTATION = slice(SHAPE + 3, SHAPE + 5)
BOUNDING_BOX = slice(SHAPE + 5, LENGTH)

FPFH_SAMPLES = 40
"""Pairs grow with the square of this. Counts are scaled back to the whole patch."""
PAIR_REACH = 0.5
"""This is a share of the radius."""
PLENTY = 150
"""This many pairs fill a bin. A surface is no better for being denser still."""


def describe(image: RangeImage, centres: Ints, radius: float) -> Floats:
    """It returns (m, 232) values for the patches around the cells `centres`."""
    values = np.zeros((len(centres), LENGTH))
    patch = np.empty_like(image.points)
    for cell, out in zip(centres.tolist(), values, strict=True):
        x, y, z = image.cells[cell].tolist()
        count = _gather(
            image.points,
            image.starts,
            image.lost,
            image.rays,
            image.width,
            image.steps,
            image.steps[0] * image.steps[1] / image.resolution**2,
            cell,
            (x, y, z),
            radius,
            patch,
            out[LOST_BEAMS],
        )
        if count:
            normal = _shape(patch, count, radius, image.up, out[SHAPE:])
            _spin_image(patch, count, (x, y, z), normal, radius, out[SPIN_IMAGE])
            _fpfh(patch, count, (x, y, z), normal, radius, out[FPFH])
    # Counts vary over orders of magnitude; these even out their noise.
    spin = values[:, SPIN_IMAGE]
    values[:, SPIN_IMAGE] = np.sqrt(spin / spin.sum(axis=1, keepdims=True).clip(1e-9))
    values[:, FPFH] = np.log1p(values[:, FPFH].clip(max=PLENTY))
    return values


@compiled("f8[:,:] i8[:] b1[:] f8[:,:] i8 f8*2 f8 i8 f8*3 f8 &f8[:,:] &f8[:]")
def _gather(
    points: Floats,
    starts: Ints,
    lost: Bools,
    rays: Floats,
    width: int,
    steps: tuple[float, float],
    beams_a_cell: float,
    cell: int,
    centre: Vector,
    radius: float,
    patch: Floats,
    lost_beams: Floats,
) -> int:
    """It copies the ball's points into `patch`, and counts by ring the beams lost in the ball."""
    height = len(lost) // width
    y, x = divmod(cell, width)
    distance = math.sqrt(dot(centre, centre))
    angle = math.asin(min(radius / distance, 1.0))
    beside = y * width + (x + 1 if x + 1 < width else max(x - 1, 0))
    # Cells narrow towards the poles.
    narrowed = math.sqrt(squared_distance(row(rays, cell), row(rays, beside)))
    rows = int(angle / steps[0]) + 1
    columns = int(1.1 * angle / max(narrowed, 0.2 * steps[1])) + 1
    count = beams = seen = 0
    for v in range(max(y - rows, 0), min(y + rows + 1, height)):
        for other in range(
            v * width + max(x - columns, 0), v * width + min(x + columns + 1, width)
        ):
            aside = (distance**2 - dot(centre, row(rays, other)) ** 2) / radius**2
            if lost[other] and aside < 1:
                lost_beams[int(max(aside, 0.0) * RINGS)] += 1
            before = count
            for index in range(starts[other], starts[other + 1]):
                if squared_distance(row(points, index), centre) <= radius**2:
                    put(patch, count, row(points, index))
                    count += 1
            if count > before:
                seen, beams = seen + 1, beams + starts[other + 1] - starts[other]
    # Where even the seen cells are nearly empty, an empty one is no sign of a hole.
    usual = beams / max(seen, 1)
    for ring in range(RINGS):
        lost_beams[ring] *= usual * min(1.5 * usual / beams_a_cell, 1.0) ** 2
    return count


@compiled("f8[:,:] i8 f8 i8 &f8[:]")
def _shape(patch: Floats, count: int, radius: float, up: int, out: Floats) -> Vector:
    """It writes the spectral shape, orientation and bounding box, and returns the normal."""
    spread = covariance(patch, count)
    largest, middle, smallest = eigenvalues(spread)
    tangent = eigenvector(spread, largest)
    normal = towards_sensor(eigenvector(spread, smallest), row(patch, 0))
    if count < 3 or dot(normal, normal) < 0.5:
        normal = unit(times(row(patch, 0), -1.0))
    out[0] = smallest / radius**2
    out[1] = (largest - middle) / radius**2
    out[2] = (middle - smallest) / radius**2
    out[3], out[4] = abs(normal[up]), abs(tangent[up])
    for number, axis in enumerate((tangent, cross(normal, tangent), normal)):
        low = high = dot(row(patch, 0), axis)
        for index in range(count):
            along = dot(row(patch, index), axis)
            low, high = min(low, along), max(high, along)
        out[5 + number] = (high - low) / (2 * radius)
    return normal


@compiled("f8[:,:] i8 f8*3 f8*3 f8 &f8[:]")
def _spin_image(
    patch: Floats, count: int, centre: Vector, normal: Vector, radius: float, out: Floats
) -> None:
    """Rings have equal areas. A point is shared between the two layers next to it."""
    top = LAYERS - 2
    for index in range(count):
        offset = times(minus(row(patch, index), centre), 1 / radius)
        above = dot(offset, normal)
        ring = min(int(max(dot(offset, offset) - above**2, 0.0) * RINGS), RINGS - 1)
        place = min(max((above + 1) / 2 * top, 0.0), top - 1e-9)
        layer = int(place)
        out[layer * RINGS + ring] += layer + 1 - place
        out[(layer + 1) * RINGS + ring] += place - layer


@subroutine
def pair_angles(point: Vector, normal: Vector, other: Vector, other_normal: Vector) -> Vector:
    """It returns Rusu's theta, cos alpha and cos phi, seen from the normal nearer the line."""
    line = unit(minus(other, point))
    if abs(dot(normal, line)) < abs(dot(other_normal, line)):
        normal, other_normal, line = other_normal, normal, times(line, -1.0)
    v = unit(cross(line, normal))
    theta = math.atan2(dot(cross(normal, v), other_normal), dot(normal, other_normal))
    return theta, dot(v, other_normal), dot(normal, line)


@compiled("f8[:,:] i8 f8*3 f8*3 f8 &f8[:]")
def _fpfh(
    patch: Floats, count: int, centre: Vector, normal: Vector, radius: float, out: Floats
) -> None:
    """It adds to the centre's simple histogram its neighbours' mean, weighted by nearness."""
    size = min(count, FPFH_SAMPLES) + 1
    reach = (PAIR_REACH * radius) ** 2
    samples, normals, near = np.zeros((size, 3)), np.zeros((size, 3)), np.zeros((size, 3))
    weights = np.zeros(size)
    put(samples, 0, centre)
    total = 0.0
    for index in range(1, size):
        put(samples, index, row(patch, (2 * index - 1) * count // (2 * size - 2)))
        weights[index] = 1 / (math.sqrt(squared_distance(row(samples, index), centre)) + radius / 4)
        total += weights[index]
    for index in range(size):
        weights[index] = weights[index] / total if index else 1.0
        found = 0
        for other in range(size):
            put(near, found, row(samples, other))
            found += squared_distance(row(samples, index), row(samples, other)) <= reach
        put(normals, index, plane_normal(near, found) if found >= 3 else normal)

    stands_for = count / (size - 1)
    for index in range(size):
        for other in range(index):
            here, there = row(samples, index), row(samples, other)
            apart = squared_distance(here, there)
            if 0 < apart <= reach:
                theta, alpha, phi = pair_angles(
                    here, row(normals, index), there, row(normals, other)
                )
                slot = (theta > 0) + 2 * (alpha > 0) + 4 * (phi > 0) + 8 * (apart > reach / 2)
                out[slot] += stands_for * (weights[index] + weights[other])
