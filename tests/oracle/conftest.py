from functools import cache

import pytest

import random_checkpoints


@pytest.fixture(scope="session")
def random_checkpoint(tmp_path_factory):
    return cache(lambda layout: random_checkpoints.save(layout, tmp_path_factory.mktemp(layout)))
