"""`python -m comnsense_ros.cli.precompile` compiles the hot loops, as each installer does."""

from __future__ import annotations

from pathlib import Path
from tempfile import TemporaryDirectory


def precompile() -> None:
    from comnsense_ros.device.warm_up import warm_up
    from comnsense_ros.quality import assessor
    from comnsense_ros.survey import map_recordings

    warm_up()
    assessor.warm_up()
    # Two clouds of one room take the loops that read clouds, align scans and draw a plan.
    with TemporaryDirectory() as folder:
        clouds = [_write_room(Path(folder, f"{seed}.xyz"), seed) for seed in (1, 2)]
        map_recordings(clouds, parallel=False, tell=lambda _: None)


def _write_room(path: Path, seed: int) -> Path:
    import numpy as np

    random, count = np.random.default_rng(seed), 20_000
    points = random.random((count, 3))
    points[np.arange(count), random.integers(3, size=count)] = random.integers(2, size=count)
    np.savetxt(path, points * (4.0, 3.0, 2.6), "%.3f")
    return path


if __name__ == "__main__":
    precompile()
