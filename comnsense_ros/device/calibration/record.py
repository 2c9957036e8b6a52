"""All that was found out about a recording's axes, units and timing, in one place."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from typing import Any

from comnsense_ros.core.model.frames import LaserSweep, Reading
from comnsense_ros.device.calibration.handedness import rolled
from comnsense_ros.device.calibration.sweep_timing import Timing


@dataclass
class SensorCalibration:
    sensor_axes: str = "given"
    depth_scale: float | None = None
    """Metres a unit of a depth image; None for other sensors."""
    time_offset: float = 0.0
    beam_order: str = "given"
    sees_own_body: bool = False
    upside_down: bool = False
    """Whether a 2D laser hangs upside down, although its poses do not say so."""

    def upright(self, reading: Reading) -> Reading:
        return rolled(reading) if self.upside_down and isinstance(reading, LaserSweep) else reading

    @property
    def timing(self) -> Timing:
        return Timing(self.time_offset, self.beam_order == "reversed")


@dataclass
class Calibration:
    """Each field that has the name of a recording setting is overridden by that setting."""

    up: str = "z"
    tilt: float = 0.0
    """The world was levelled by this many degrees."""
    pose_scale: float = 1.0
    tracking: str = "never"
    sensors: dict[str, SensorCalibration] = field(default_factory=dict)

    def of(self, sensor: str) -> SensorCalibration:
        return self.sensors.get(sensor) or self.sensors.setdefault(sensor, SensorCalibration())

    def as_document(self) -> dict[str, Any]:
        return asdict(self)

    def lines(self) -> Iterator[str]:
        """Describe the calibration, with each figure beside the flag that overrides it."""
        if not self.sensors:
            return
        yield f"--up {self.up}, levelled by {self.tilt:g} degrees (--levelling false keeps a tilt)"
        yield f"--pose-scale {self.pose_scale:g} --tracking {self.tracking}"
        for name, sensor in self.sensors.items():
            unit = f" --depth-scale {sensor.depth_scale:g}" if sensor.depth_scale else ""
            yield (
                f"{name}: --sensor-axes {sensor.sensor_axes}{unit} "
                f"--time-offset {sensor.time_offset:g} --beam-order {sensor.beam_order}"
            )
