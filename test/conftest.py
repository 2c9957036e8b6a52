import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_data():
    folder = os.environ.get("COMNSENSE_TEST_DATA")
    if not folder:
        pytest.skip("COMNSENSE_TEST_DATA does not name the folder of test recordings")
    return Path(folder)
