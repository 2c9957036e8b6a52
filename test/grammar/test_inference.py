import numpy as np
import pytest

from comnsense_ros.core.model.grammar import Grammar, Rule
from comnsense_ros.core.settings.grammar import GrammarSettings
from comnsense_ros.grammar.chain import MarkovChain
from comnsense_ros.grammar.inference import posterior

SMALL, LARGE = Rule("small", (2.4,), 0.5), Rule("large", (4.8,), 0.3)
HALL, SUITE = Rule("hall", (7.2,), 0.1), Rule("suite", (4.8, 2.4), 0.6)
SETTINGS = GrammarSettings()


def likeliest(grammar, footprints, neighbour=None):
    return grammar.rules[
        posterior(MarkovChain.of(grammar), footprints, SETTINGS, neighbour).argmax()
    ]


def test_the_posterior_is_the_prior_times_a_gaussian_about_the_cleared_width():
    expected = np.array([0.5 * np.exp(-0.5 * 0.6**2), 0.3 * np.exp(-0.5 * 1.8**2)])
    found = posterior(MarkovChain.of(Grammar((SMALL, LARGE))), [2.0], SETTINGS)
    assert found == pytest.approx(expected / expected.sum())


def test_a_room_is_no_narrower_than_its_footprint():
    assert likeliest(Grammar((SMALL, LARGE)), [2.5]) == LARGE


def test_a_neighbour_puts_its_transitions_in_place_of_the_priors():
    grammar = Grammar((SMALL, LARGE), {"small": {"large": 0.95}})
    assert (likeliest(grammar, [2.2]), likeliest(grammar, [2.2], SMALL)) == (SMALL, LARGE)


def test_a_unit_is_told_from_a_room_of_its_width():
    grammar = Grammar((SMALL, LARGE, HALL, SUITE))
    assert likeliest(grammar, [6.2]) == HALL
    assert likeliest(grammar, [3.8, 1.4]) == likeliest(grammar, [1.4, 3.8]) == SUITE
    assert likeliest(grammar, [1.4, 1.4]) == SMALL


def test_an_absurd_footprint_still_has_a_posterior():
    assert posterior(MarkovChain.of(Grammar((SMALL, LARGE))), [900.0], SETTINGS) == pytest.approx(
        [0, 1]
    )
