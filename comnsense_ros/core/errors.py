"""Faults that a user can mend."""


class ComnsenseError(Exception):
    """Its message is one line that names the input, the cause and the way out."""


class SettingsError(ComnsenseError):
    """A settings file, building file or option is wrong."""


class RecordingError(ComnsenseError):
    """A recording cannot be read, or lacks what a plan needs."""


class UnsoundError(RecordingError):
    """A recording disagrees with itself, so that a plan of it would be wrong."""


class ReportError(ComnsenseError):
    """A device's message is malformed or past a limit."""


class CorrectionError(ComnsenseError):
    """A correction is malformed, or does not fit the plan."""


class StorageError(ComnsenseError):
    """A survey, outbox or result cannot be read or written."""


def require_within(name: str, value: float, low: float, high: float, unit: str) -> None:
    if not low <= value <= high:
        raise SettingsError(f"{name} {value:g} is out of range; give {low:g} to {high:g} {unit}")
