"""Flags and terminal output that several commands share."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

from comnsense_ros.core.errors import SettingsError
from comnsense_ros.core.settings import Settings
from comnsense_ros.core.settings.declare import Value

_SECTION_WITH_FLAGS = "recording."


def printable(text: str) -> str:
    """One line that cannot steer a terminal, whatever a device or file is called."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def say(line: str) -> None:
    print(printable(line), file=sys.stderr)


def add_settings_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("settings (all are listed in docs/settings.md)")
    group.add_argument("--settings", type=Path, metavar="FILE", help="A YAML settings file.")
    group.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="Change one setting, such as grammar.enabled=false. May be repeated.",
    )
    for name, _, meaning in Settings().entries():
        if name.startswith(_SECTION_WITH_FLAGS):
            key = name.removeprefix(_SECTION_WITH_FLAGS)
            group.add_argument(
                "--" + key.replace("_", "-"),
                dest=name,
                metavar=(meaning.unit or key.rpartition("_")[2]).upper(),
                help=meaning.text.replace("%", "%%"),
            )


def add_survey_arguments(parser: argparse.ArgumentParser) -> None:
    """For the commands that make a plan."""
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        required=True,
        metavar="DIR",
        help="The folder for the results. A survey that is already there is added to.",
    )
    parser.add_argument(
        "--building",
        type=Path,
        metavar="FILE",
        help="A grammar and reference lines, as YAML. Default: the survey's last.",
    )
    parser.add_argument(
        "--fresh", action="store_true", help="Start again, and keep the old survey as a backup."
    )
    parser.add_argument(
        "--start-pose",
        action="append",
        default=[],
        metavar="NAME=X,Y,YAW",
        help="Roughly where a device's origin lies in the plan, in metres and degrees.",
    )
    add_settings_arguments(parser)


def settings_from(arguments: argparse.Namespace) -> Settings:
    """The defaults, then the file, then the flags."""
    return _given(arguments)[0]


def changes_from(arguments: argparse.Namespace) -> dict[str, Value]:
    """Only the settings that the file and the flags give."""
    settings, names = _given(arguments)
    return {name: value for name, value, _ in settings.entries() if name in names}


def _given(arguments: argparse.Namespace) -> tuple[Settings, set[str]]:
    from comnsense_ros.core.settings.files import load_settings, names_in, override

    settings, names = load_settings(arguments.settings), names_in(arguments.settings)

    def give(name: str, value: str, flag: str) -> Settings:
        names.add(name)
        return override(settings, {name: value}, flag)

    for assignment in arguments.set:
        name, equals, value = assignment.partition("=")
        if not equals:
            raise SettingsError(f"--set {assignment}: expected KEY=VALUE, as in grammar.seed=1")
        settings = give(name.strip(), value.strip(), "--set")
    for name, value in vars(arguments).items():
        if name.startswith(_SECTION_WITH_FLAGS) and value is not None:
            flag = "--" + name.removeprefix(_SECTION_WITH_FLAGS).replace("_", "-")
            settings = give(name, value, flag)
    for pose in getattr(arguments, "start_pose", ()):
        poses = ";".join(filter(None, (settings.alignment.start_poses, pose)))
        settings = give("alignment.start_poses", poses, "--start-pose")
    return settings, names
