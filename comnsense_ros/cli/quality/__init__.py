"""Say where a whole scan, a depth frame or a bag is good, has holes, or is too sparse."""

from __future__ import annotations

import argparse
import math
from pathlib import Path
from typing import TYPE_CHECKING

from comnsense_ros.cli.options import add_settings_arguments, say, settings_from
from comnsense_ros.core.errors import RecordingError, SettingsError
from comnsense_ros.core.settings import Settings

if TYPE_CHECKING:
    from comnsense_ros.quality.model import Model
    from comnsense_ros.quality.views import PosedPatches

MOST_FRAMES = 100
FEWEST_LABELS = 3  # of each class that has any
MOSTLY_HIDDEN = 0.3


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("inputs", type=Path, nargs="*", metavar="CLOUD", help="A cloud, a depth PNG or a bag.")
    add("-o", "--output", type=Path, required=True, metavar="DIR", help="For the results.")
    add("--model", metavar="FILE", help="A model made by --train, in place of the built-in one.")
    add("--frames", type=int, default=6, metavar="N", help="How many frames of a bag (6).")
    add(
        "--viewpoint",
        type=float,
        nargs=3,
        metavar=("X", "Y", "Z"),
        help="Take a cloud file for one view from here. Without it, the origin is tried.",
    )
    add(
        "--train",
        type=Path,
        action="append",
        default=[],
        metavar="LABELS",
        help="Make DIR/model.npz from labelled places on the first CLOUD; repeat for the next. "
        "The other CLOUDs serve unlabelled.",
    )
    add("--retrain", action="store_true", help="Make the built-in model anew, as DIR/model.npz.")
    add("--features", type=int, default=45, metavar="N", help="How many values to train on (45).")
    add_settings_arguments(parser)


def execute(arguments: argparse.Namespace) -> None:
    import numpy as np

    from comnsense_ros.quality.model import BUILT_IN, LABELS, load_model

    _check(arguments)
    settings = settings_from(arguments)
    if arguments.retrain:
        from comnsense_ros.quality.training import train_on_simulation

        say("Training on simulated scenes; this takes about half a minute.")
        _save(train_on_simulation(keep=arguments.features), arguments.output)
        return
    if not (arguments.train or arguments.model or arguments.viewpoint):
        from comnsense_ros.cli.quality.inputs import is_whole_scan
        from comnsense_ros.cli.quality.whole_scan import assess_whole_scan

        if is_whole_scan(arguments.inputs[0]):
            assess_whole_scan(arguments.inputs[0], settings.recording, arguments.output)
            return
    inputs = [_views(path, arguments, settings) for path in arguments.inputs]
    if arguments.train:
        model = _train(inputs, arguments)
        _save(model, arguments.output)
    else:
        model = load_model(Path(arguments.model or settings.quality.model or BUILT_IN).expanduser())

    from comnsense_ros.quality.outputs import write_outputs

    verdicts = [model.classify(view.patches.features) for view in inputs[0]]
    write_outputs(inputs[0], verdicts, arguments.output)
    found = np.concatenate(verdicts)
    shares = ", ".join(f"{np.mean(found == each):.0%} {name}" for name, each in LABELS.items())
    say(f"{len(found)} patches: {shares}. See {arguments.output / 'quality.png'}")


def _check(arguments: argparse.Namespace) -> None:
    inputs, labels = arguments.inputs, arguments.train
    if arguments.retrain and (inputs or labels):
        raise SettingsError("--retrain uses simulated scenes alone; for your own, use --train")
    if not arguments.retrain and not inputs:
        raise SettingsError("name a cloud, a depth PNG or a bag to assess")
    if len(inputs) > 1 and not labels:
        raise SettingsError("one input is assessed at a time; more serve only with --train")
    if len(labels) > len(inputs):
        raise SettingsError("there are more --train files than clouds; each labels one, in order")
    if any(path.resolve() == (arguments.output / "quality.json").resolve() for path in labels):
        raise SettingsError(f"the results would replace your labels in {labels[0]}; use another -o")
    if any(
        path.resolve() == (arguments.output / path.name).resolve()
        for path in inputs
        if path.name in ("quality.ply", "quality.png")
    ):
        raise SettingsError("the results would replace the input; use another -o")
    if not 1 <= arguments.frames <= MOST_FRAMES:
        raise SettingsError(f"--frames must be from 1 to {MOST_FRAMES}")
    if not 1 <= arguments.features <= 232:
        raise SettingsError("--features must be from 1 to 232")
    if not all(map(math.isfinite, arguments.viewpoint or ())):
        raise SettingsError("--viewpoint must be three finite numbers")


def _views(path: Path, arguments: argparse.Namespace, settings: Settings) -> list[PosedPatches]:
    from comnsense_ros.cli.quality.inputs import frames_of
    from comnsense_ros.quality.features.patching import describe_cloud
    from comnsense_ros.quality.views import PosedPatches

    views = [
        PosedPatches(patches, pose)
        for points, pose in frames_of(
            path, settings.recording, arguments.frames, arguments.viewpoint or (0, 0, 0)
        )
        if (patches := describe_cloud(points, settings.quality.radius))
    ]
    if not views:
        raise RecordingError(f"{path}: has next to no valid points, so there is nothing to assess")
    if (hidden := views[0].hidden_share) > MOSTLY_HIDDEN:
        say(
            f"{path}: {hidden:.0%} of its points lie behind others, so it is not one view from "
            "the --viewpoint. Only what shows from there is assessed."
        )
    return views


def _train(inputs: list[list[PosedPatches]], arguments: argparse.Namespace) -> Model:
    import numpy as np

    from comnsense_ros.quality.labels import labels_from_json, labels_from_rows
    from comnsense_ros.quality.model import LABELS
    from comnsense_ros.quality.s4vm import UNLABELLED
    from comnsense_ros.quality.training import train
    from comnsense_ros.quality.views import describe_places
    from comnsense_ros.recordings.opening import naming
    from comnsense_ros.recordings.tables import rows_of

    features = [view.patches.features for views in inputs for view in views]
    labels = [np.full(len(each), UNLABELLED) for each in features]
    for path, views in zip(arguments.train, inputs, strict=False):
        with naming(path):
            is_json = path.suffix.lower() == ".json"
            places, verdicts = (
                labels_from_json(path) if is_json else labels_from_rows(rows_of(path))
            )
            features.append(describe_places(views, places))
            labels.append(verdicts)
    every = np.concatenate(labels)
    counts = {name: int(np.sum(every == verdict)) for name, verdict in LABELS.items()}
    summary = ", ".join(f"{count} {name}" for name, count in counts.items())
    used = [count for count in counts.values() if count]
    if len(used) < 2 or min(used) < FEWEST_LABELS:
        raise RecordingError(
            f"{arguments.train[0]}: the labels are {summary}; give two classes or three, "
            f"with at least {FEWEST_LABELS} of each"
        )
    say(f"Training on {summary} and {len(every) - sum(used)} unlabelled patches.")
    return train(np.concatenate(features), every, arguments.features)


def _save(model: Model, folder: Path) -> None:
    model.save(folder / "model.npz")
    say(f"Wrote {folder / 'model.npz'}; use it with --model, or as the setting quality.model.")
