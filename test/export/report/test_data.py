"""What the file that people pass on tells, and what it keeps to itself."""

from dataclasses import replace

import pytest
from support.small_office import small_survey

from comnsense_ros.export.report.data import report_data
from comnsense_ros.export.report.page import report_html
from comnsense_ros.grammar.building_file import load_building
from comnsense_ros.grammar.learning import learn_grammar


def test_nothing_in_a_report_depends_on_the_paths_walked_unless_asked():
    survey = small_survey()
    scans = (
        replace(scan, report=replace(scan.report, trace=scan.report.trace + 50))
        for scan in survey.scans
    )
    elsewhere = replace(survey, scans=tuple(scans))
    assert report_html(survey) == report_html(elsewhere)
    assert "M1.5 -1.0 1.5 -4.0 3.0 -6.0" in report_html(survey, traces=True)


@pytest.mark.parametrize(
    ("runs", "learned"), [([], []), ([[3.0, 3.02, 4.04, 2.98]], [((3.0,), 3), ((4.04,), 1)])]
)
def test_only_measured_widths_are_shown_as_learned(runs, learned):
    survey = small_survey()
    plan = replace(survey.plan, grammar=learn_grammar(runs, load_building().grammar))
    rules = report_data(replace(survey, plan=plan))["rules"]
    assert [(rule["widths"], rule["count"]) for rule in rules] == learned
    assert "room_404" not in str(rules)
