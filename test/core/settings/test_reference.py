from pathlib import Path

from comnsense_ros.core.settings.reference import reference_page


def test_the_page_is_current():
    page = Path(__file__).parents[3] / "docs" / "settings.md"
    advice = "run: python -m comnsense_ros.core.settings.reference > docs/settings.md"
    assert page.read_text("utf-8") == reference_page(), advice
