"""Zipped recordings."""

from __future__ import annotations

import shutil
import zipfile
import zlib
from pathlib import Path

from comnsense_ros.core.errors import RecordingError
from comnsense_ros.recordings.clouds.formats.cloud_file import head_of
from comnsense_ros.recordings.limits import MAX_ZIP_FILES, MAX_ZIP_RATIO, SMALL_ZIP_BYTES

_VIDEOS = (".mp4", ".mov")


def is_zip(path: Path) -> bool:
    return path.is_file() and head_of(path).startswith(b"PK\x03\x04")


def unzip(path: Path, folder: Path) -> None:
    """Unpack all but videos into a new folder."""
    folder.mkdir()
    try:
        with zipfile.ZipFile(path) as archive:
            files = [f for f in archive.infolist() if not f.filename.lower().endswith(_VIDEOS)]
            size = sum(file.file_size for file in files)
            most = max(MAX_ZIP_RATIO * path.stat().st_size, SMALL_ZIP_BYTES)
            if len(files) > MAX_ZIP_FILES or size > min(most, shutil.disk_usage(folder).free):
                raise RecordingError(
                    f"holds {size / 1e9:.1f} GB in {len(files):,} files, too much to unzip into "
                    "the temporary folder; unzip it yourself"
                )
            archive.extractall(folder, files)
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError) as error:
        raise RecordingError(f"is a damaged ZIP file ({error}); copy it again") from error
    except RuntimeError as error:
        raise RecordingError(
            "is a ZIP file with a password or a rare compression; unzip it yourself"
        ) from error
