import numpy as np
import pytest

from comnsense_ros.core.model.grammar import Grammar, Rule
from comnsense_ros.grammar.constrained_walk import (
    WalkConstraints,
    most_probable_rooms,
    room_probabilities,
)
from comnsense_ros.grammar.room_states import BLANK, BLANK_LENGTH, RoomStates


def unconstrained(states, cells, step=0.1):
    last = np.ones(len(states.shares))
    last[BLANK] = step / BLANK_LENGTH
    return WalkConstraints(step, np.ones((cells, min(cells, 120))), states.beside(None), last)


def test_probabilities_are_those_of_listing_every_walk():
    states = RoomStates.of(Grammar((Rule("a", (2.0,), 1), Rule("b", (1.0, 3.0), 1))))
    cells, count = 5, len(states.shares)
    rng = np.random.default_rng(0)
    evidence, first, last = rng.random((cells, 3)), rng.random(count), rng.random(count)
    sizes = states.densities(np.array([1.0, 2.0, 3.0]))
    sizes[0, BLANK] = 1
    transitions = states.transitions.copy()
    transitions[BLANK] /= BLANK_LENGTH
    transitions[BLANK, BLANK] += 1 - 1 / BLANK_LENGTH

    def walks(at, chances):
        for state in range(count):
            for w in range(min(3, cells - at)):
                room = [] if state == count + BLANK else [(at, w)]
                weight = chances[state] * sizes[w, state] * (evidence[at, w] if room else 1)
                if weight > 1e-12 and at + w + 1 == cells:
                    yield weight * last[state], room
                elif weight > 1e-12:
                    for rest, rooms in walks(at + w + 1, transitions[state]):
                        yield weight * rest, room + rooms

    expected, total = np.zeros_like(evidence), 0
    for weight, rooms in walks(0, first):
        total += weight
        for room in rooms:
            expected[room] += weight
    found = room_probabilities(states, WalkConstraints(1.0, evidence, first, last))
    assert found == pytest.approx(expected / total, abs=1e-9)


def test_a_stretch_is_filled_with_the_rule_that_divides_it():
    states = RoomStates.of(Grammar((Rule("a", (2.8,), 1), Rule("b", (5.0,), 1))))
    rooms = most_probable_rooms(states, unconstrained(states, 84))
    assert [room.high for room in rooms] == pytest.approx([2.8, 5.6, 8.4], abs=0.11)


def test_a_long_stretch_does_not_underflow():
    states = RoomStates.of(Grammar((Rule("a", (3.0,), 1),)))
    constraints = unconstrained(states, 4000)
    constraints.evidence[:] = 1e-6
    constraints.evidence[::30, 29] = 1e4
    assert room_probabilities(states, constraints)[1800, 29] == pytest.approx(1)
