"""The Python API: device and server joined with no middleware."""

from comnsense_ros.survey.pipeline import map_recordings
from comnsense_ros.survey.results import describe, save_results

__all__ = ["describe", "map_recordings", "save_results"]
