import pytest

import voice_models
from dialogues import DIALOGUE, record


@pytest.fixture(scope="session")
def networks():
    """The environment that names both networks' real weights."""
    return {
        "HARKEN_SEGMENTATION_MODEL": str(voice_models.segmentation()),
        "HARKEN_SPEAKER_MODEL": str(voice_models.embedding()),
    }


@pytest.fixture(scope="session")
def talk(tmp_path_factory):
    return record(tmp_path_factory.mktemp("voices"), DIALOGUE)
