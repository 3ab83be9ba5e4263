import pytest

from desk import Desk


@pytest.fixture
def desk(harken, toy, tmp_path):
    return Desk(harken, toy, tmp_path)
