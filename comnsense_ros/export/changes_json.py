"""changes.json: what differs from an earlier visit, in the shape of plan.json."""

from __future__ import annotations

import json

from shapely.geometry import mapping

from comnsense_ros.core.model.outcome import Outcome
from comnsense_ros.core.model.review import day_of
from comnsense_ros.export.plan_reader import FORMAT_VERSION


def changes_to_json(outcome: Outcome) -> str:
    features = [
        {
            "type": "Feature",
            "properties": {
                "id": f"change_{number}",
                "kind": change.kind,
                "status": "measured",
                "level": change.level,
                "change": change.change,
                "after": day_of(change.after),
                "before": day_of(change.before),
                "feature": change.id,
            },
            "geometry": mapping(change.shape),
        }
        for number, change in enumerate(outcome.changes, 1)
    ]
    header = {"format_version": FORMAT_VERSION, "frame_id": outcome.plan.frame_id}
    return json.dumps({"type": "FeatureCollection", **header, "features": features}) + "\n"
