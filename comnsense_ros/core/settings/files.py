"""Settings from files and flags, and back to YAML."""

from __future__ import annotations

from collections.abc import Container, Iterator, Mapping
from dataclasses import fields, replace
from pathlib import Path

import yaml

from comnsense_ros.core.errors import SettingsError
from comnsense_ros.core.settings import Settings
from comnsense_ros.core.settings.declare import Meaning, Value
from comnsense_ros.core.storage.yaml_input import Entry, load_yaml, unknown_key

Changes = dict[str, Value]
"""Values by the full names of their settings."""

_DECLARED = {name: (default, meaning) for name, default, meaning in Settings().entries()}


def _read(entry: Entry, default: Value, meaning: Meaning) -> Value:
    if isinstance(default, bool):
        return entry.flag()
    if isinstance(default, int):
        return entry.integer(meaning.limits)
    if isinstance(default, float):
        return entry.number(meaning.limits)
    if entry.is_sequence:  # a mount or intrinsics, typed as YAML's own list
        return ",".join(item.text() for item in entry.sequence())
    return entry.text()


def _with(settings: Settings, name: str, entry: Entry) -> Settings:
    section, key = name.split(".")
    value = _read(entry, *_DECLARED[name])
    try:
        changed = replace(getattr(settings, section), **{key: value})
    except ValueError as error:  # a section's own check of a value's form
        raise entry.error(str(error)) from error
    return replace(settings, **{section: changed})


def _entries(path: Path | None) -> Iterator[Entry]:
    defaults = Settings()
    sections = [section.name for section in fields(defaults)]
    for section, values in load_yaml(path).mapping(sections).items() if path else ():
        yield from values.mapping([key.name for key in fields(getattr(defaults, section))]).values()


def load_settings(path: Path | None) -> Settings:
    """The defaults, with whatever the file changes."""
    settings = Settings()
    for entry in _entries(path):
        settings = _with(settings, entry.key, entry)
    return settings


def names_in(path: Path | None) -> set[str]:
    """The settings that a file gives, whether or not it changes them."""
    return {entry.key for entry in _entries(path)}


def values_of(settings: Settings) -> Changes:
    return {name: value for name, value, _ in settings.entries()}


def changes_of(settings: Settings) -> Changes:
    """The values that are not the defaults."""
    return {name: v for name, v in values_of(settings).items() if v != _DECLARED[name][0]}


def override(settings: Settings, values: Mapping[str, Value], source: str = "") -> Settings:
    """Change settings by full name. Values may be text. `source` opens any error's message."""
    for name, value in values.items():
        if name not in _DECLARED:
            raise SettingsError(f"{source or 'settings'}: {unknown_key(name, _DECLARED)}")
        settings = _with(settings, name, Entry.from_text(str(value), source, name))
    return settings


def dump_settings(settings: Settings, only: Container[str] = _DECLARED) -> str:
    sections: dict[str, Changes] = {}
    for name, value, _ in settings.entries():
        if name in only:
            section, key = name.split(".")
            sections.setdefault(section, {})[key] = value
    return yaml.safe_dump(sections, sort_keys=False, allow_unicode=True)
