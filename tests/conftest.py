import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def real_data():
    if "DGPOSE_DATA" not in os.environ:
        pytest.skip("DGPOSE_DATA does not name a folder of real data")
    return Path(os.environ["DGPOSE_DATA"])
