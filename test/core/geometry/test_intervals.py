from hypothesis import given
from hypothesis import strategies as st

from comnsense_ros.core.geometry.intervals import subtract

spans = st.lists(st.integers(-9, 9), min_size=2, max_size=2).map(sorted)


@given(spans, st.lists(spans, max_size=5))
def test_what_is_left_lies_in_the_span_and_in_no_gap(span, gaps):
    left = [unit for low, high in subtract(span, gaps) for unit in range(low, high)]
    assert left == [u for u in range(*span) if not any(u in range(*gap) for gap in gaps)]
