import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from comnsense_ros.core.model.grammar import Building, Grammar, Rule
from comnsense_ros.grammar.building_file import MAX_RULES, dump_building, load_building
from comnsense_ros.grammar.learning import learn_grammar

GENERIC = load_building().grammar


def noisy(widths):
    return list(widths + np.random.default_rng(0).normal(0, 0.02, len(widths)))


def test_widths_priors_and_transitions_are_learned():
    grammar = learn_grammar([noisy([2.7] * 15 + [4.1] * 5)])
    small, large = grammar.rules
    assert (small.width, large.width) == pytest.approx((2.7, 4.1), abs=0.03)
    assert (small.prior, large.prior) == pytest.approx((0.75, 0.25), abs=0.01)
    assert grammar.transitions[large.name] == {large.name: 0.727, small.name: 0.09}


def test_a_recurring_group_becomes_a_unit():
    suite = [5.4, 2.7, 5.4]
    runs = [noisy([4.1, *suite, 4.1, 4.1, *suite]), noisy([*suite, 4.1, *suite])]
    (unit,) = (rule for rule in learn_grammar(runs).rules if len(rule.widths) > 1)
    assert unit.widths == pytest.approx(suite, abs=0.03)


def test_rooms_in_random_order_make_no_unit():
    run = list(np.random.default_rng(1).choice([2.7, 4.1, 5.4], 200))
    assert [rule.widths for rule in learn_grammar([run]).rules] == [(2.7,), (4.1,), (5.4,)]


def test_measured_rooms_outweigh_the_starting_grammar_and_take_its_names():
    rules = {rule.name: rule for rule in learn_grammar([[3.05] * 16], GENERIC).rules}
    assert rules.keys() == {rule.name for rule in GENERIC.rules}
    assert (rules["office"].width, rules["office"].prior) == (3.05, pytest.approx(0.84, abs=0.01))


def test_nothing_is_learned_from_nothing():
    assert (learn_grammar([]), learn_grammar([[0.8]], GENERIC)) == (None, GENERIC)


def test_learning_keeps_to_the_rule_limit():
    full = Grammar(tuple(Rule(f"r{i}", (3.0,), 1) for i in range(MAX_RULES)))
    assert len(learn_grammar([[4.1, 5.4] * 9], full).rules) == MAX_RULES


@given(st.lists(st.lists(st.sampled_from([2.4, 3.0, 4.8]) | st.floats(0.4, 40)), max_size=4))
def test_any_learned_grammar_is_a_valid_building_file(tmp_path_factory, runs):
    building = Building(learn_grammar(runs, GENERIC))
    path = tmp_path_factory.getbasetemp() / "learned.yaml"
    path.write_text(dump_building(building))
    assert load_building(path) == building
