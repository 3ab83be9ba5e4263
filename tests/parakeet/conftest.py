from functools import cache

import pytest

import random_parakeet


@pytest.fixture(scope="session")
def parakeet(tmp_path_factory):
    """Gives the folder of a random Parakeet in a layout."""

    @cache
    def folder(layout="plain"):
        return random_parakeet.save(layout, tmp_path_factory.mktemp(layout))

    return folder
