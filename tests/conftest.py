import os
from pathlib import Path

import pytest
from hypothesis import settings

os.environ["OMP_NUM_THREADS"] = "1"  # the tests run side by side

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_data():
    """Third-party files that are not part of the project."""
    if not os.environ.get("RESCUEAUDIT_DATA"):
        pytest.skip("RESCUEAUDIT_DATA is not set")
    return Path(os.environ["RESCUEAUDIT_DATA"])
