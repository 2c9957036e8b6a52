"""Every setting, by section. A setting's full name is `section.key`."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, field, fields
from pathlib import Path

from comnsense_ros.core.settings.alignment import AlignmentSettings
from comnsense_ros.core.settings.declare import Meaning, Value
from comnsense_ros.core.settings.device import DeviceSettings
from comnsense_ros.core.settings.grammar import GrammarSettings
from comnsense_ros.core.settings.link import LinkSettings
from comnsense_ros.core.settings.motion import MotionSettings
from comnsense_ros.core.settings.plan import PlanSettings
from comnsense_ros.core.settings.quality import QualitySettings
from comnsense_ros.core.settings.recording import RecordingSettings
from comnsense_ros.core.settings.report import ReportSettings

EXTRACTOR_VERSION = 4
"""Raise it when a release makes other reports from the same input, so that old ones give way."""


@dataclass(frozen=True)
class Settings:
    recording: RecordingSettings = field(default_factory=RecordingSettings)
    device: DeviceSettings = field(default_factory=DeviceSettings)
    quality: QualitySettings = field(default_factory=QualitySettings)
    motion: MotionSettings = field(default_factory=MotionSettings)
    grammar: GrammarSettings = field(default_factory=GrammarSettings)
    link: LinkSettings = field(default_factory=LinkSettings)
    alignment: AlignmentSettings = field(default_factory=AlignmentSettings)
    plan: PlanSettings = field(default_factory=PlanSettings)
    report: ReportSettings = field(default_factory=ReportSettings)

    def entries(self) -> Iterator[tuple[str, Value, Meaning]]:
        """Each setting's full name, value and meaning."""
        for section in fields(self):
            values = getattr(self, section.name)
            for key in fields(values):
                name = f"{section.name}.{key.name}"
                yield name, getattr(values, key.name), key.metadata["meaning"]

    def device_digest(self, content: str = "") -> str:
        """Changes with the input's `content`, the extractor, and what else shapes a report."""
        shaping = repr((EXTRACTOR_VERSION, content, self.recording, self.device, self.quality))
        files = map(Path, (self.recording.trajectory, self.quality.model))
        contents = b"".join(file.read_bytes() for file in files if file.is_file())
        return hashlib.sha256(shaping.encode() + contents).hexdigest()[:7]
