"""The setting that puts the walkers' paths into report.html."""

from support.small_office import small_survey

from comnsense_ros.core.settings import Settings
from comnsense_ros.core.settings.files import override
from comnsense_ros.survey import save_results


def test_the_saved_report_has_traces_only_when_asked(tmp_path):
    for asked in ({"report.traces": True}, {}):
        save_results(small_survey(), override(Settings(), asked), tmp_path)
        assert ('"traces":[["M' in (tmp_path / "report.html").read_text()) == bool(asked)
