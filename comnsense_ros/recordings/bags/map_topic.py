"""The occupancy map that stands in for range data in a bag that has none."""

from __future__ import annotations

from comnsense_ros.core.settings.recording import RecordingSettings
from comnsense_ros.recordings.bags.inventory import Inventory
from comnsense_ros.recordings.bags.selection import Selection, select
from comnsense_ros.recordings.messages.kinds import Kind
from comnsense_ros.recordings.messages.occupancy_grids import best_map


def select_ranges_or_map(inventory: Inventory, settings: RecordingSettings) -> Selection:
    """A map is also used if it is the one topic that the settings name."""
    grids = [topic.name for topic in inventory.of_kind(lambda kind: kind is Kind.MAP)]
    named = [name.strip("/") for name in settings.range_topics]
    for name in grids:
        if named == [name.strip("/")]:
            return Selection({name: Kind.MAP})
    selection = select(inventory, settings)
    has_ranges = not any(lack.startswith("no range data") for lack in selection.lacks)
    if has_ranges or not (best := best_map(grids)):
        return selection
    return Selection({best: Kind.MAP}, notes=[f"no range data; using the last map on {best}"])
