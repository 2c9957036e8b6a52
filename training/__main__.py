"""Simulate surveys, train the layout prior on them, and write its weights into the package."""

from __future__ import annotations

import argparse
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from tqdm import trange

from comnsense_ros.server.layout.prior import WEIGHTS
from training.examples import example
from training.network import UNet, export, train
from training.quantising import quantise


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("drawings", type=Path, help="The folder of the floor plans to learn from.")
    parser.add_argument("--examples", type=int, default=6500)
    parser.add_argument("--steps", type=int, default=22000)
    parser.add_argument("--output", type=Path, default=WEIGHTS)
    arguments = parser.parse_args()
    made = (example(seed, arguments.drawings) for seed in trange(arguments.examples, disable=None))
    examples = [one for one in made if one is not None]
    torch.manual_seed(0)
    torch.set_num_threads(1)
    network = UNet()
    for loss in train(network, examples, arguments.steps):
        print(f"loss {loss:.4f} after {time.process_time():.0f} s", flush=True)
    with TemporaryDirectory() as folder:
        export(network, trained := Path(folder, "trained.onnx"))
        quantise(trained, arguments.output, examples)


if __name__ == "__main__":
    main()
