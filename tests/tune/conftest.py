import pytest

from tests.support.tuning import TWICE, Project


@pytest.fixture
def twice(tmp_path, capsys):
    return Project(tmp_path, capsys, TWICE)
