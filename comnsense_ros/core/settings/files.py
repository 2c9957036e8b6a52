"""Settings from files and flags, and back to YAML."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, fields, replace
from pathlib import Path

import yaml

from comnsense_ros.core.errors import SettingsError
from comnsense_ros.core.settings import Settings
from comnsense_ros.core.settings.declare import Meaning, Value
from comnsense_ros.core.storage.yaml_input import Entry, load_yaml, unknown_key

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


def load_settings(path: Path | None) -> Settings:
    """The defaults, with whatever the file changes."""
    settings = Settings()
    if path is None:
        return settings
    sections = [section.name for section in fields(settings)]
    for section, values in load_yaml(path).mapping(sections).items():
        keys = [key.name for key in fields(getattr(settings, section))]
        for entry in values.mapping(keys).values():
            settings = _with(settings, entry.key, entry)
    return settings


def override(settings: Settings, values: Mapping[str, Value], source: str = "") -> Settings:
    """Change settings by full name. Values may be text. `source` opens any error's message."""
    for name, value in values.items():
        if name not in _DECLARED:
            raise SettingsError(f"{source or 'settings'}: {unknown_key(name, _DECLARED)}")
        settings = _with(settings, name, Entry.from_text(str(value), source, name))
    return settings


def dump_settings(settings: Settings) -> str:
    return yaml.safe_dump(asdict(settings), sort_keys=False, allow_unicode=True)
