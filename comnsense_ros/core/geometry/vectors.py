"""Subroutines of compiled loops. A three-vector is a tuple, which stays in registers."""

from __future__ import annotations

import math

import numpy as np

from comnsense_ros.core.compiled import subroutine
from comnsense_ros.core.geometry import Floats, Ints

Vector = tuple[float, float, float]
Symmetric = tuple[float, float, float, float, float, float]
"""The order is xx, xy, xz, yy, yz, zz."""


@subroutine
def row(array: Floats, index: int) -> Vector:
    return array[index, 0], array[index, 1], array[index, 2]


@subroutine
def put(array: Floats, index: int, vector: Vector) -> None:
    array[index, 0], array[index, 1], array[index, 2] = vector


@subroutine
def minus(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@subroutine
def times(a: Vector, factor: float) -> Vector:
    return a[0] * factor, a[1] * factor, a[2] * factor


@subroutine
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@subroutine
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@subroutine
def squared_distance(a: Vector, b: Vector) -> float:
    return (a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2 + (a[2] - b[2]) ** 2


@subroutine
def unit(a: Vector) -> Vector:
    """Zero stays zero."""
    return times(a, 1.0 / math.sqrt(dot(a, a) + 1e-300))


@subroutine
def towards_sensor(normal: Vector, point: Vector) -> Vector:
    return times(normal, -1.0 if dot(normal, point) > 0 else 1.0)


@subroutine
def covariance(vectors: Floats, count: int) -> Symmetric:
    """Only the first `count` rows are used."""
    x = y = z = xx = xy = xz = yy = yz = zz = 0.0
    for index in range(count):
        a, b, c = minus(row(vectors, index), row(vectors, 0))
        x, y, z = x + a, y + b, z + c
        xx, xy, xz = xx + a * a, xy + a * b, xz + a * c
        yy, yz, zz = yy + b * b, yz + b * c, zz + c * c
    share = 1.0 / count
    x, y, z = x * share, y * share, z * share
    return (
        xx * share - x * x,
        xy * share - x * y,
        xz * share - x * z,
        yy * share - y * y,
        yz * share - y * z,
        zz * share - z * z,
    )


@subroutine
def eigenvalues(matrix: Symmetric) -> Vector:
    """They come largest first, from the trigonometric solution of the characteristic cubic."""
    xx, xy, xz, yy, yz, zz = matrix
    mean = (xx + yy + zz) / 3
    xx, yy, zz = xx - mean, yy - mean, zz - mean
    spread = math.sqrt((xx * xx + yy * yy + zz * zz + 2 * (xy * xy + xz * xz + yz * yz)) / 6)
    if spread < 1e-30:
        return mean, mean, mean
    determinant = dot((xx, xy, xz), cross((xy, yy, yz), (xz, yz, zz)))
    angle = math.acos(min(1.0, max(-1.0, determinant / (2 * spread**3)))) / 3
    largest = mean + 2 * spread * math.cos(angle)
    smallest = mean + 2 * spread * math.cos(angle + math.tau / 3)
    return largest, 3 * mean - largest - smallest, smallest


@subroutine
def eigenvector(matrix: Symmetric, value: float) -> Vector:
    """It returns a unit vector, or zero where the matrix leaves it wholly open."""
    xx, xy, xz, yy, yz, zz = matrix
    first, second, third = (xx - value, xy, xz), (xy, yy - value, yz), (xz, yz, zz - value)
    a, b, c = cross(second, third), cross(first, third), cross(first, second)
    # But for signs, these are the adjugate's columns. Its diagonal tells which is longest.
    x, y, z = abs(a[0]), abs(b[1]), abs(c[2])
    return unit(a if x > y and x > z else b if y > z else c)


@subroutine
def plane_normal(points: Floats, count: int) -> Vector:
    """It is fitted to the first `count` rows, and faces the sensor."""
    spread = covariance(points, count)
    return towards_sensor(eigenvector(spread, eigenvalues(spread)[2]), row(points, 0))


@subroutine
def counting_sort(keys: Ints, size: int) -> tuple[Ints, Ints]:
    """The order that sorts keys below `size`, and where each key starts in it."""
    order, starts = np.empty(len(keys), np.uint32), np.zeros(size + 1, np.uint32)
    for own in keys:
        starts[own] += 1
    for key in range(size):
        starts[key + 1] += starts[key]
    for index in range(len(keys)):
        starts[keys[index]] -= 1
        order[starts[keys[index]]] = index
    return order, starts
