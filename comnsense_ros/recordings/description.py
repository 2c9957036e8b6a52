"""What a recording holds, in words."""

from __future__ import annotations

from collections.abc import Iterator

from comnsense_ros.core.frame_graph import Link, Route
from comnsense_ros.recordings.bags.bag_recording import BagRecording
from comnsense_ros.recordings.bags.inventory import TopicSummary
from comnsense_ros.recordings.messages.events import frame_of
from comnsense_ros.recordings.messages.kinds import Kind

_STATIC_LINKS_SHOWN = 12


def describe_bag(bag: BagRecording) -> Iterator[str]:
    inventory, selection = bag.inventory, bag.selection
    topics = sorted(inventory.topics.values(), key=lambda topic: topic.name)
    count = sum(topic.count for topic in topics)
    yield f"A bag of {len(inventory.parts)} file(s): {count} messages in {inventory.duration:.1f} s"
    yield "\nTopics (* is used)"
    rows = [(t.name, t.type_name, str(t.count), f"{t.rate:.1f} Hz", _form(t)) for t in topics]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for name, type_name, number, rate, form in rows:
        mark = "*" if name in bag.channels else " "
        left = f"{name:<{widths[0]}}  {type_name:<{widths[1]}}"
        yield f"{mark} {left}  {number:>{widths[2]}}  {rate:>{widths[3]}}  {form}".rstrip()

    links = {link: topic.name for topic in topics for link in topic.links}
    used = {link for route in selection.routes.values() for link, _ in route.steps}
    idle = [link for link in links if link.static and link not in used]
    hidden = idle if len(idle) > _STATIC_LINKS_SHOWN else []
    if links:
        yield "\nFrames"
    for link in sorted(links.keys() - hidden):
        yield f"{'*' if link in used else ' '} {_arrow(link)}  ({links[link]})"
    if hidden:
        yield f"  and {len(hidden)} more static links"
    if selection.routes:
        yield "\nWould use"
    for name, route in selection.routes.items():
        lens = f" with {selection.camera_infos[name]}" if name in selection.camera_infos else ""
        posed = f"posed in {route.world!r}{_by(route)}" if route.is_posed else "with no poses"
        yield f"  {name}{lens}, {posed}"


def _arrow(link: Link) -> str:
    return f"{link.parent} -> {link.child or '(the device)'}"


def _by(route: Route) -> str:
    moving = [_arrow(link) for link, _ in reversed(route.steps) if not link.static]
    return f" by {', '.join(moving)}" if moving else ""


def _form(topic: TopicSummary) -> str:
    message = next(topic.messages(), None)
    if message is None or topic.kind is None or topic.kind.is_tf:
        return ""
    size = f"{getattr(message, 'width', '')}x{getattr(message, 'height', '')}"
    forms = {
        Kind.DEPTH: lambda: f"{size} {message.encoding}",
        Kind.COMPRESSED_DEPTH: lambda: str(message.format),
        Kind.CLOUD: lambda: f"{size} of {' '.join(field.name for field in message.fields)}",
        Kind.SCAN: lambda: f"{len(message.ranges)} beams",
        Kind.ECHOES: lambda: f"{len(message.ranges)} beams",
        Kind.MAP: lambda: f"{message.info.width}x{message.info.height} cells",
        Kind.CAMERA_INFO: lambda: size,
    }
    return f"{forms.get(topic.kind, lambda: 'poses')()} in {frame_of(message)!r}"
