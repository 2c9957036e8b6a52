"""What a node and its end of the link tell each other through their pipe."""

from __future__ import annotations

from typing import NamedTuple


class Open(NamedTuple):
    topic: str
    message_type: str
    is_latched: bool
    is_writer: bool


class Close(NamedTuple):
    topic: str


class Message(NamedTuple):
    topic: str
    data: bytes
    number: int = 0
    """It counts the topic's outgoing messages."""


class WriterState(NamedTuple):
    topic: str
    readers: int = 0
    delivered: int = 0
    """Every reader has the messages up to this number."""


class Trouble(NamedTuple):
    text: str
    is_fatal: bool = False


Order = Open | Close | Message
News = Message | WriterState | Trouble
