import warnings
from pathlib import Path

import pytest

from crosstopic.corpus import CrosstopicWarning


@pytest.fixture
def save(tmp_path, monkeypatch):
    """Write a file in an empty working folder. A warning that a test does not expect fails it."""
    monkeypatch.chdir(tmp_path)

    def write(name, content):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return name

    with warnings.catch_warnings():
        warnings.simplefilter("error", CrosstopicWarning)
        yield write
