"""The Python API: device and server joined with no middleware."""

from comnsense_ros.survey.editing import edit_survey, read_survey, survey_stamp
from comnsense_ros.survey.extraction import extract_recording
from comnsense_ros.survey.pipeline import map_recordings
from comnsense_ros.survey.results import describe, save_results

__all__ = [
    "describe",
    "edit_survey",
    "extract_recording",
    "map_recordings",
    "read_survey",
    "save_results",
    "survey_stamp",
]
