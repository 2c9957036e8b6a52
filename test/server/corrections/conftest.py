import pytest
from support.corrected import Corrected, walled_office


@pytest.fixture
def office():
    """Every correction to it is followed by a check that its graph and its features agree."""
    return Corrected(walled_office())
