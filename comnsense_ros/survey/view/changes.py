"""What changed between two JSON values. `patched` in session.js applies it."""

from __future__ import annotations

from typing import Any


def changes(old: Any, new: Any) -> dict[str, Any]:
    """`members` has the changes of some members, `items` a list in which a number stands for the
    old item there, and `whole` a value that takes the old one's place.
    """
    if isinstance(old, dict) and isinstance(new, dict) and old.keys() == new.keys():
        return {
            "members": {key: changes(old[key], new[key]) for key in new if old[key] != new[key]}
        }
    if isinstance(old, list) and isinstance(new, list):
        if all(isinstance(item, dict) and "id" in item for item in (*old, *new)):
            places = {item["id"]: k for k, item in enumerate(old)}
            found = (places.get(item["id"]) for item in new)
            pairs = zip(found, new, strict=True)
            return {"items": [k if k is not None and old[k] == one else one for k, one in pairs]}
        if len(old) <= len(new):
            shared = (k for k, item in enumerate(old) if item != new[k])
            more = {k: {"whole": new[k]} for k in range(len(old), len(new))}
            return {"members": {k: changes(old[k], new[k]) for k in shared} | more}
    return {"whole": new}
