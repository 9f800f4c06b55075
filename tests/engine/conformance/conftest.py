import pytest


@pytest.fixture
def store(location):
    """Every test in this folder runs on both backends."""
    return location
