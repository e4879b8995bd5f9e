import gc
import os
import signal
from importlib.metadata import version
from pathlib import Path

import pytest
from hypothesis import settings
from quick import QUICK
from slow import SLOW

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_configure():
    # The tests' JAX programs are tiny, so optimising them would take far longer than running them.
    os.environ.setdefault("JAX_DISABLE_MOST_OPTIMIZATIONS", "1")
    os.environ.setdefault("JAX_TRACEBACK_IN_LOCATIONS_LIMIT", "0")
    if version("jaxlib").startswith("0.10."):  # XLA aborts on a flag that it does not know
        flags = "--xla_cpu_use_fusion_emitters=false --xla_cpu_parallel_codegen_split_count=1"
        os.environ.setdefault("XLA_FLAGS", flags)
    # By default the collector walks the imported libraries' objects again and again.
    gc.set_threshold(100_000)


def pytest_collection_modifyitems(items):
    places = {name: place for place, name in enumerate(SLOW)}
    items.sort(key=lambda item: places.get(item.path.name, len(SLOW)))


def pytest_collection_finish():
    gc.freeze()


def pytest_itemcollected(item):
    if any(item.path.match(each) for each in QUICK) and "data_dir" not in item.fixturenames:
        item.add_marker("quick")


@pytest.fixture(scope="session")
def data_dir():
    """The folder of real corpora and lexicons, which is not part of the project."""
    if not os.environ.get("CROSSTOPIC_DATA"):
        pytest.skip("set CROSSTOPIC_DATA to run tests on real data")
    return Path(os.environ["CROSSTOPIC_DATA"])


@pytest.fixture
def untuned(monkeypatch):
    """Give the classifiers one C, for tests that do not read them. Tuning is half a comparison."""
    monkeypatch.setattr("crosstopic.analysis.measures.classifiers._COSTS", (1.0,))


@pytest.fixture(scope="session", autouse=True)
def ctrl_c_is_heard():
    """A shell starts background jobs with SIGINT ignored, but some tests press Ctrl-C."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
