import os
import signal
from pathlib import Path

import pytest
from hypothesis import settings
from quick import QUICK

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_itemcollected(item):
    if any(item.path.match(each) for each in QUICK) and "data_dir" not in item.fixturenames:
        item.add_marker("quick")


@pytest.fixture(scope="session")
def data_dir():
    """The folder of real corpora and lexicons, which is not part of the project."""
    if not os.environ.get("CROSSTOPIC_DATA"):
        pytest.skip("set CROSSTOPIC_DATA to run tests on real data")
    return Path(os.environ["CROSSTOPIC_DATA"])


@pytest.fixture(scope="session", autouse=True)
def ctrl_c_is_heard():
    """A shell starts background jobs with SIGINT ignored, but some tests press Ctrl-C."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
