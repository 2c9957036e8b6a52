"""What a method costs a device, and the energy that a model gives for that."""

from __future__ import annotations

from dataclasses import dataclass

# A Nexus 5, from its Android power profile. docs/performance.md names the sources.
VOLTS = 4.0
CORE_AMPERES = 0.3862
WIFI_AMPERES = 0.07324
CELLULAR_AMPERES = 0.18519
UPLINK_BITS_A_SECOND = 6e6


@dataclass(frozen=True)
class Cost:
    cpu: float
    bytes_up: float
    bytes_down: float = 0.0

    def joules(self, radio_amperes: float) -> float:
        airtime = 8 * (self.bytes_up + self.bytes_down) / UPLINK_BITS_A_SECOND
        return VOLTS * (CORE_AMPERES * self.cpu + radio_amperes * airtime)
