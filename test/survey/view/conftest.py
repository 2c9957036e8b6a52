import pytest
from support.served import survey_two_rooms


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("survey")
    survey_two_rooms(folder)
    return folder
