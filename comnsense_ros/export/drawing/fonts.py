"""Choosing the installed fonts that a text needs, whatever its script."""

from __future__ import annotations

import logging
import unicodedata
from contextlib import suppress

from matplotlib import font_manager
from matplotlib.ft2font import FT2Font

PREFERRED = ("Liberation Sans", "Arial", "DejaVu Sans")
_LOG = logging.getLogger("comnsense_ros")


def fonts_for(text: str) -> list[str]:
    """Family names, in the order in which to look for each character."""
    installed = font_manager.get_font_names()
    families = [family for family in PREFERRED if family in installed]
    missing = {ord(c) for c in text if unicodedata.category(c)[0] not in "CZ"}
    for family in families:
        missing -= FT2Font(font_manager.findfont(family)).get_charmap().keys()
    # Matplotlib's own list is from its first run, and lacks a font that was installed for this.
    for file in sorted(font_manager.findSystemFonts() if missing else (), key=_plainest_first):
        with suppress(OSError, RuntimeError):  # a broken or bitmap-only font
            font = FT2Font(file)
            if found := missing & font.get_charmap().keys():
                font_manager.fontManager.addfont(file)
                families.append(font.family_name)
                missing -= found
        if not missing:
            break
    if missing:
        _LOG.warning(
            "no installed font has %s, so boxes are drawn; install one, such as fonts-noto",
            "".join(map(chr, sorted(missing)[:10])),
        )
    return families


def _plainest_first(file: str) -> tuple[bool, bool, str]:
    name = file.lower()
    return "sans" not in name, "regular" not in name, name
