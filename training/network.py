"""A small U-Net, and its training."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from comnsense_ros.server.layout.prior import CLASS_WEIGHTS, FEATURES, STRIDE, Label

WIDTHS = (16, 32, 64, 96, 128)
BATCHES = ((128, 8, 0.0), (128, 8, 0.6), (176, 4, 0.7), (112, 10, 0.2), (208, 3, 0.7))
"""The side and number of crops, and how strongly large buildings are preferred, in turn."""
UNSEEN_WEIGHT = 0.4  # of a cell far from the seen floor, where the answer is mostly chance
REPORT = 1000  # steps
LEARNING_RATE = 4e-3


def _convolution(before: int, after: int, size: int = 3, stride: int = 1) -> nn.Module:
    convolution = nn.Conv2d(before, after, size, stride, size // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(after), nn.ReLU(inplace=True))


class Residual(nn.Module):
    def __init__(self, width: int, count: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(*(_convolution(width, width) for _ in range(count)))

    def forward(self, x: Tensor) -> Tensor:
        return x + self.layers(x)


class UNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        steps = list(pairwise(WIDTHS))
        self.stem = _convolution(FEATURES, WIDTHS[0])
        self.down = nn.ModuleList(
            nn.Sequential(_convolution(fine, coarse, stride=2), Residual(coarse, 2))
            for fine, coarse in steps
        )
        self.narrow = nn.ModuleList(_convolution(coarse, fine, 1) for fine, coarse in steps)
        self.up = nn.ModuleList(Residual(fine, 1 if fine == WIDTHS[0] else 2) for fine, _ in steps)
        self.head = nn.Conv2d(WIDTHS[0], len(Label), 3, padding=1)

    def forward(self, x: Tensor) -> Tensor:
        skips = [self.stem(x)]
        for down in self.down:
            skips.append(down(skips[-1]))
        x = skips.pop()
        for narrow, up in zip(self.narrow[::-1], self.up[::-1], strict=True):
            x = up(skips.pop() + functional.interpolate(narrow(x), scale_factor=2.0))
        return self.head(x)


def _crop(rng: np.random.Generator, example: NDArray[np.uint8], side: int) -> NDArray[np.uint8]:
    """It lies round a random cell, mostly of the building, in one of the square's symmetries."""
    for _ in range(1 if rng.random() < 0.05 else 20):
        row, column = rng.integers(example.shape[1:])
        if example[-1, row, column]:
            break
    row, column = (
        np.clip(at - side // 2, 0, max(size - side, 0))
        for at, size in zip((row, column), example.shape[1:], strict=True)
    )
    part = example[:, row : row + side, column : column + side]
    crop = np.zeros((len(example), side, side), np.uint8)
    top, left = rng.integers(side + 1 - np.array(part.shape[1:]))
    crop[:, top : top + part.shape[1], left : left + part.shape[2]] = part
    return np.rot90(crop[:, :: rng.choice([-1, 1])], rng.integers(4), (1, 2))


def train(network: UNet, examples: Sequence[NDArray[np.uint8]], steps: int) -> Iterator[float]:
    """Yield the mean loss after every `REPORT` steps."""
    rng = np.random.default_rng(0)
    network.to(memory_format=torch.channels_last)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.03, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, LEARNING_RATE, steps, pct_start=0.02, anneal_strategy="linear"
    )
    areas = np.array([np.count_nonzero(one[-1]) for one in examples]) + 3000.0
    weights, total = torch.tensor(CLASS_WEIGHTS), 0.0
    for step in range(steps):
        side, count, power = BATCHES[step % len(BATCHES)]
        chosen = rng.choice(len(examples), count, p=areas**power / np.sum(areas**power))
        batch = torch.from_numpy(np.stack([_crop(rng, examples[k], side) for k in chosen]))
        features = (batch[:, :-1] / 255).contiguous(memory_format=torch.channels_last)
        with torch.autocast("cpu", torch.bfloat16, torch.cpu._is_avx512_bf16_supported()):
            scores = network.train()(features).float().contiguous()
        losses = functional.cross_entropy(scores, batch[:, -1].long(), weights, reduction="none")
        near_floor = functional.max_pool2d(functional.max_pool2d(batch[:, 0] / 255, 4), 3, 1, 1)
        loss = (functional.avg_pool2d(losses, 4) * near_floor.clamp(min=UNSEEN_WEIGHT)).mean()
        optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()
        schedule.step()
        total += loss.item()
        if (step + 1) % REPORT == 0 or step + 1 == steps:
            yield total / (step % REPORT + 1)
            total = 0.0


def export(network: UNet, path: Path) -> None:
    axes = {2: "rows", 3: "columns"}
    torch.onnx.export(
        network.eval(),
        (torch.zeros(1, FEATURES, STRIDE, STRIDE),),
        path,
        dynamo=False,
        opset_version=13,
        input_names=["features"],
        output_names=["scores"],
        dynamic_axes={"features": axes, "scores": axes},
    )
