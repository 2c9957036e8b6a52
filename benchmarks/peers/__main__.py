"""Time our pipeline beside its peers on the same frames, and rewrite docs/performance.md.

The parts are the data sets by name and `growth`. Run it on an idle machine.
"""

from __future__ import annotations

import argparse
import compileall
import os
import subprocess
import sys
import time

# Idle worker threads spin, which would count against the peers.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

from benchmarks import sets
from benchmarks.peers.comparison import PAGE, compare
from benchmarks.peers.growth import measure_growth, office
from benchmarks.peers.octree import OctreePipeline
from benchmarks.tables import Table

UPLOAD = Table(PAGE, "laser", ("Data", "Sweeps", "CPU, s", "Upload, kB"))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.peers", description=__doc__)
    sets.add_arguments(parser)
    parser.add_argument("--rounds", type=int, choices=range(1, 10), default=3, metavar="N")
    parser.add_argument("--others", action="store_true", help="Run the slow peers too.")
    arguments = parser.parse_args()
    start = time.monotonic()
    arguments.work.mkdir(parents=True, exist_ok=True)
    subprocess.run([sys.executable, "-m", "comnsense_ros.core.machine_code"], check=True)
    compileall.compile_dir(sets.ROOT / "comnsense_ros", quiet=1)  # as an installer does

    for name in ("walks/corridor", "real/hololens_lounge", "office_4_rooms_256x192"):
        if not sets.wanted(arguments, name):
            continue
        data = sets.recorded(arguments, name) if "/" in name else office(arguments, 4, "256x192")
        if data:
            octree = OctreePipeline.build(arguments.work / "pcl")
            compare(data, octree, arguments.work, arguments.rounds, arguments.others)
    name = "real/freiburg079"
    if sets.wanted(arguments, name) and (data := sets.recorded(arguments, name)):
        result = data.map(arguments.work / "plans" / name / "timed")
        frames, cpu, size = map(result.total, ("frames", "cpu_s", "bytes_up"))
        UPLOAD.update(
            [f"`{data.folder.name}`", f"{frames:,.0f}", f"{cpu:.2f}", f"{size / 1000:.1f}"]
        )
    if sets.wanted(arguments, "growth"):
        measure_growth(arguments)
    print(f"{PAGE} is up to date, after {time.monotonic() - start:.0f} s")


if __name__ == "__main__":
    main()
