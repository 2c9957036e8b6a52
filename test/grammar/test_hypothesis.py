import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from comnsense_ros.core.model.grammar import Grammar, InferredRule, ReferenceLine, Rule
from comnsense_ros.grammar.building_file import load_building
from comnsense_ros.grammar.chain import MarkovChain
from comnsense_ros.grammar.hypothesis import derive_partitions, random_walk

GENERIC = MarkovChain.of(load_building().grammar)
OFFICE = Rule("office", (3.0,), 1)


def partitions(line, inferred, seed=0):
    return derive_partitions(GENERIC, line, inferred, (0, line.length), np.random.default_rng(seed))


@given(st.floats(2, 80), st.integers(0, 100))
def test_a_walk_is_scaled_to_its_stretch(length, seed):
    widths = random_walk(GENERIC, length, None, np.random.default_rng(seed))
    assert sum(widths) == pytest.approx(length)


def test_a_walk_follows_the_transitions():
    a, b = Rule("a", (2.0,), 1), Rule("b", (3.0, 1.0), 1)
    chain = MarkovChain.of(Grammar((a, b), {"a": {"b": 1}, "b": {"a": 1}}))
    assert random_walk(chain, 12, a, np.random.default_rng(0)) == pytest.approx([3, 1, 2] * 2)


@given(st.floats(1.5, 28.5), st.integers(0, 100))
def test_the_inferred_rule_holds_its_footprint_and_nothing_hangs_over(middle, seed):
    line = ReferenceLine((0, 0), (30, 0), 5)
    found = partitions(line, [InferredRule(OFFICE, 0.9, line, (middle - 1, middle + 1))], seed)
    room = np.searchsorted(found, middle)
    assert found[room] - found[room - 1] == pytest.approx(3.0)
    assert found[room - 1] <= middle - 1 and middle + 1 <= found[room]
    assert (found[0], found[-1]) == (0, 30)


def test_known_partitions_stay_and_draw_the_inferred_rule_to_them():
    line = ReferenceLine((0, 0), (30, 0), 5, partitions=(10.0, 20.0))
    found = list(partitions(line, [InferredRule(OFFICE, 0.9, line, (11.0, 12.6))]))
    assert found[found.index(10.0) + 1] == 13.0
    assert 20.0 in found
