"""What changed between two JSON values. `patched` in session.js applies it."""

from __future__ import annotations

from typing import Any


def changes(old: Any, new: Any) -> dict[str, Any]:
    """It gives one of three members.

    `members` has the changes of some members. `items` is a new list, in which `[start, end]` stands
    for that slice of the old one. `whole` is a value that replaces the old one.
    """
    if isinstance(old, dict) and isinstance(new, dict) and old.keys() == new.keys():
        return {
            "members": {key: changes(old[key], new[key]) for key in new if old[key] != new[key]}
        }
    if isinstance(old, list) and isinstance(new, list):
        if all(isinstance(item, dict) and "id" in item for item in (*old, *new)):
            return {"items": _spliced(old, new)}
        if len(old) <= len(new):
            shared = (k for k, item in enumerate(old) if item != new[k])
            more = {k: {"whole": new[k]} for k in range(len(old), len(new))}
            return {"members": {k: changes(old[k], new[k]) for k in shared} | more}
    return {"whole": new}


def _spliced(old: list[Any], new: list[Any]) -> list[Any]:
    places = {item["id"]: k for k, item in enumerate(old)}
    items: list[Any] = []
    for item in new:
        if (place := places.get(item["id"])) is None or old[place] != item:
            items.append(item)
        elif items and isinstance(items[-1], list) and items[-1][1] == place:
            items[-1][1] += 1
        else:
            items.append([place, place + 1])
    return items
