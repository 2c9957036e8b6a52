"""Rewrites the figures of docs/quality.md. Parts: narf, built-in, methods, speed, curves."""

from __future__ import annotations

import argparse
from functools import cache

from threadpoolctl import threadpool_limits

from benchmarks import sets
from benchmarks.quality import built_in, comparison, key_points, speed
from benchmarks.quality.patches import kinect_frames, labelled_patches
from benchmarks.tables import DOCS, Table, processor

PAGE = DOCS / "quality.md"
NARF = Table(
    PAGE, "narf", ["Frame", "PCL's", "Ours", "PCL's met", "Ours met", "PCL's met by chance"]
)
THINNED = Table(PAGE, "thinned", ["Frame", "Saved as", "Thinned half", "Untouched half"], keys=2)
METHODS = Table(PAGE, "methods", ["Method", *comparison.NAMES, "Seconds"])
SCENES = Table(PAGE, "scenes", ["Tested on", *comparison.NAMES])
VARIANTS = Table(PAGE, "variants", ["F1 of", *comparison.NAMES])
TRAINING = Table(
    PAGE, "training", ["Class", "Ours, s", "libsvm, s", "Ratio", "Our F1", "libsvm's F1"]
)
CHECKS = Table(PAGE, "checks", ["Frame", "ms"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    sets.add_arguments(parser)
    arguments = parser.parse_args()
    if not arguments.data or not (frames := kinect_frames(arguments.data)):
        parser.error("--data or COMNSENSE_TEST_DATA must name a folder with kinect/*.pcd")
    work = arguments.work / "quality"
    work.mkdir(parents=True, exist_ok=True)
    patches = cache(lambda: labelled_patches(frames))
    print(f"One thread of {processor()}")

    if sets.wanted(arguments, "narf"):
        NARF.update(*key_points.narf_rows(frames, key_points.build_pcl_narf(work / "pcl")))
    if sets.wanted(arguments, "built-in"):
        THINNED.update(*built_in.thinned_rows(frames, work))
        VARIANTS.update(built_in.transfer_row(patches()))
    if sets.wanted(arguments, "methods"):
        methods, scenes = comparison.comparison_rows(patches())
        METHODS.update(*methods)
        SCENES.update(*scenes)
        VARIANTS.update(*comparison.variant_rows(patches()))
    if sets.wanted(arguments, "speed"):
        TRAINING.update(*speed.training_rows(patches()))
        CHECKS.update(*speed.check_rows(frames))
    if sets.wanted(arguments, "curves"):
        comparison.draw_curves(patches(), DOCS / "images" / "quality_curves.png")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
