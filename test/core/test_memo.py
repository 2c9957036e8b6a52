import gc
import weakref

import numpy as np
import pytest

from comnsense_ros.core.memo import Memo, remembered


class Thing:
    pass


@pytest.fixture
def steps():
    runs = []

    @remembered
    def inner(value):
        runs.append(value)
        return Thing()

    @remembered
    def outer(values):
        return [inner(value) for value in values]

    return runs, inner, outer


def test_without_a_memo_a_step_just_runs(steps):
    runs, inner, _ = steps
    assert inner(1) is not inner(1)
    assert runs == [1, 1]


def test_only_changed_steps_run_again_even_inside_one_that_was_recalled(steps):
    (runs, _, outer), memo = steps, Memo()
    results = []
    for values in (1, 2), (1, 2), (1, 3):
        with memo.in_use():
            results.append(outer(values))
    assert runs == [1, 2, 3]
    assert results[0] is results[1] and results[2][0] is results[0][0]


def test_arrays_are_compared_by_value_and_objects_by_identity(steps):
    (runs, inner, _), thing = steps, Thing()
    with Memo().in_use():
        for value in np.zeros(2), np.zeros(2), np.zeros((2, 1)), thing, thing, Thing(), Thing():
            inner(value)
    assert len(runs) == 5


def test_a_list_that_changes_afterwards_is_not_mistaken_for_the_old_one(steps):
    (runs, inner, _), things = steps, [Thing() for _ in range(9)]
    with Memo().in_use():
        inner(things)
        inner(list(things))
        for _ in range(5):
            things.pop()
            things.append(Thing())  # it would get the address of one that had been freed
            inner(things)
    assert len(runs) == 6


def test_what_the_last_use_did_not_need_is_freed(steps):
    (_, inner, _), memo = steps, Memo()
    with memo.in_use():
        first = weakref.ref(inner(1))
    assert first() is not None
    with memo.in_use():
        inner(2)
    gc.collect()
    assert first() is None
