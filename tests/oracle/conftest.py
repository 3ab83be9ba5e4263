from functools import cache

import pytest


@pytest.fixture(scope="session")
def random_checkpoint(tmp_path_factory):
    import random_checkpoints

    return cache(lambda layout: random_checkpoints.save(layout, tmp_path_factory.mktemp(layout)))
