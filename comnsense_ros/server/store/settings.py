"""The settings that a survey keeps, and those that each of its inputs keeps."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import TypedDict

from comnsense_ros.core.settings import Settings
from comnsense_ros.core.settings.declare import Value
from comnsense_ros.core.settings.files import Changes, changes_of, load_settings, values_of
from comnsense_ros.core.storage.files import is_ours
from comnsense_ros.server.store.database import Store
from comnsense_ros.server.store.folder import stored_in

FILE_NAME = "settings.yaml"
_OF_AN_INPUT = ("recording.", "device.", "quality.")


class KeptInput(TypedDict):
    place: str
    """The mark of its last path."""
    settings: Changes


def of_input(changes: Mapping[str, Value]) -> Changes:
    return {name: value for name, value in changes.items() if name.startswith(_OF_AN_INPUT)}


def of_survey(changes: Mapping[str, Value]) -> Changes:
    return {name: value for name, value in changes.items() if not name.startswith(_OF_AN_INPUT)}


def lasting(changes: Mapping[str, Value]) -> Changes:
    """Start poses are stored apart, and a later release may have dropped a setting."""
    known = values_of(Settings()).keys() - {"alignment.start_poses"}
    return {name: value for name, value in changes.items() if name in known}


def last_used(store: Store, folder: Path | None) -> Changes:
    """The settings of the last run. Releases up to 0.2.0 kept them only in the file."""
    stored = store.fact("settings")
    return lasting(_in_file(folder) if stored is None and len(store) else stored or {})


def kept_settings(folder: Path | None) -> Changes:
    """Those of the last run, unless the user has since changed the survey's settings.yaml."""
    with closing(stored_in(folder)) as store:
        file = folder / FILE_NAME if folder else None
        if file and len(store) and file.is_file() and not is_ours(file):
            return lasting(_in_file(folder))
        return last_used(store, folder)


def kept_inputs(store: Store, folder: Path | None) -> dict[str, KeptInput]:
    """By recording, oldest first. In a survey of an earlier release, all have the last run's."""
    stored: dict[str, KeptInput] | None = store.fact("inputs")
    if stored is None:
        own = of_input(last_used(store, folder))
        return {one.recording: {"place": "", "settings": own} for one in store.contributors()}
    return {id_: {**one, "settings": lasting(one["settings"])} for id_, one in stored.items()}


def _in_file(folder: Path | None) -> Changes:
    file = folder / FILE_NAME if folder else None
    return changes_of(load_settings(file if file and file.is_file() else None))
