"""YAML that users write, read so that every error names its key and line."""

from __future__ import annotations

import difflib
import math
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import yaml

from comnsense_ros.core.errors import SettingsError

MAX_FILE_BYTES = 1_000_000
_NULL = "tag:yaml.org,2002:null"
_FLAGS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_LONGEST_QUOTE = 60

Limits = tuple[float, float] | None


def _quoted(text: str) -> str:
    return repr(text if len(text) <= _LONGEST_QUOTE else text[:_LONGEST_QUOTE] + "...")


def unknown_key(key: str, known: Collection[str]) -> str:
    """Why `key` is refused, with what was probably meant."""
    close = difflib.get_close_matches(key.lower(), known, n=1)
    advice = f"did you mean {close[0]}?" if close else f"the keys are {', '.join(known)}"
    return f"unknown key {_quoted(key)}; {advice}"


@dataclass(frozen=True)
class Entry:
    """A value and where it stands. Its reader picks the type, so a room named `no` stays text."""

    node: yaml.Node
    source: str
    key: str = ""

    @classmethod
    def from_text(cls, text: str, source: str, key: str) -> Entry:
        """A value that comes from a flag or a parameter."""
        return cls(yaml.ScalarNode("tag:yaml.org,2002:str", text), source, key)

    @property
    def is_mapping(self) -> bool:
        return isinstance(self.node, yaml.MappingNode)

    @property
    def is_sequence(self) -> bool:
        return isinstance(self.node, yaml.SequenceNode)

    @property
    def is_empty(self) -> bool:
        return bool(self.node.tag == _NULL)

    def error(self, cause: str) -> SettingsError:
        mark = self.node.start_mark
        place = f"{self.source}, line {mark.line + 1}" if mark else self.source
        return SettingsError(": ".join(part for part in (place, self.key, cause) if part))

    def mapping(
        self, allowed: Collection[str] | None = None, required: Collection[str] = ()
    ) -> dict[str, Entry]:
        if not (self.is_mapping or self.is_empty):
            raise self.error("expected lines of `key: value`, with a space after the colon")
        entries: dict[str, Entry] = {}
        for key_node, value_node in self.node.value if self.is_mapping else ():
            at_key = Entry(key_node, self.source, self.key)
            key = at_key.text()
            if allowed is not None and key not in allowed:
                raise at_key.error(unknown_key(key, allowed))
            if key in entries:
                raise at_key.error(f"{_quoted(key)} is given twice; remove one")
            entries[key] = Entry(value_node, self.source, f"{self.key}.{key}" if self.key else key)
        for key in required:
            if key not in entries:
                raise self.error(f"the key {key} is missing")
        return entries

    def sequence(self) -> list[Entry]:
        if not (self.is_sequence or self.is_empty):
            raise self.error("expected a list, such as [a, b]")
        nodes = self.node.value if self.is_sequence else ()
        return [Entry(node, self.source, f"{self.key}[{i}]") for i, node in enumerate(nodes)]

    def text(self) -> str:
        if not isinstance(self.node, yaml.ScalarNode):
            raise self.error("expected a single value, not a list or mapping")
        return "" if self.is_empty else str(self.node.value)

    def flag(self) -> bool:
        text = self.text().strip()
        if text.lower() not in _FLAGS:
            raise self.error(f"expected true or false, not {_quoted(text)}")
        return _FLAGS[text.lower()]

    def number(self, limits: Limits = None) -> float:
        text = self.text().strip()
        try:
            value = float(text.lower().replace(".inf", "inf"))
        except ValueError:
            value = math.nan
        if math.isnan(value) or (math.isinf(value) and limits is None):
            raise self.error(f"expected a number such as 2.5, with no unit, not {_quoted(text)}")
        if limits and not limits[0] <= value <= limits[1]:
            raise self.error(f"{_quoted(text)} lies outside {limits[0]:.10g} to {limits[1]:.10g}")
        return value

    def integer(self, limits: Limits = None) -> int:
        value = self.number(limits)
        if not value.is_integer():
            raise self.error(f"expected a whole number, not {_quoted(self.text())}")
        return int(value)


def load_yaml(path: Path) -> Entry:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise SettingsError(f"{path}: cannot be read ({error.strerror}); check the path") from error
    if len(content) > MAX_FILE_BYTES:
        raise SettingsError(f"{path}: is over the limit of {MAX_FILE_BYTES:,} bytes for YAML")
    try:
        node = yaml.compose(content, yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        cause = ", ".join(part for part in (error.context, error.problem) if part)
        advice = "; use spaces, not tabs" if "'\\t'" in cause else ""
        if (pasted := content.find("\N{NO-BREAK SPACE}".encode())) >= 0:
            its_line = content.count(b"\n", 0, pasted) + 1
            advice += f"; line {its_line} has a no-break space, so type its spaces again"
        raise SettingsError(f"{path}{line}: is not valid YAML ({cause}){advice}") from error
    except yaml.YAMLError as error:
        raise SettingsError(f"{path}: is not UTF-8 text; save it as UTF-8") from error
    except RecursionError as error:
        raise SettingsError(f"{path}: is nested too deeply; check its brackets") from error
    return Entry(node or yaml.ScalarNode(_NULL, ""), str(path))
