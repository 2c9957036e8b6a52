"""Bags, messages, clouds and phone exports to events; writing bags."""

from comnsense_ros.recordings.opening import open_bag, open_recording
from comnsense_ros.recordings.recording import Recording

__all__ = ["Recording", "open_bag", "open_recording"]
