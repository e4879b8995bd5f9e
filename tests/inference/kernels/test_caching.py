"""No state of the cache's files stops a kernel from running, or makes it run other code."""

import errno
import shutil

import numba
import pytest
from numba.core.caching import IndexDataCacheFile

from crosstopic.corpus import CrosstopicWarning
from crosstopic.inference.kernels.compiler import kernel


def halved(number):
    return number / 2


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    return tmp_path


def is_cached(number=3):
    """Run the kernel as a new process would, and tell whether it was read from the disk."""
    compiled = kernel(halved)
    assert compiled(number) == number / 2
    return bool(compiled.stats.cache_hits)


def zeroed_code(content):
    start = content.index(b"halved") + 100
    return content[:start] + bytes(512) + content[start + 512 :]


def test_a_damaged_file_is_compiled_again_and_mended(cache):
    assert [is_cached(), is_cached()] == [False, True]
    cuts = [lambda content: content[: len(content) // 2], lambda content: b""]
    for pattern, damages in {"*.nbi": cuts, "*.nbc": [*cuts, zeroed_code]}.items():
        for damage in damages:
            (file,) = cache.rglob(pattern)
            file.write_bytes(damage(file.read_bytes()))
            assert [is_cached(), is_cached()] == [False, True]


def test_the_code_for_another_signature_is_never_run(cache):
    is_cached(3), is_cached(5.0)
    shutil.copy(*sorted(cache.rglob("*.nbc")))
    assert [is_cached(3), is_cached(5.0), is_cached(5.0)] == [True, False, True]


def test_a_full_disk_gives_a_warning_that_names_the_folder(cache, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    is_cached()
    monkeypatch.setattr(IndexDataCacheFile, "_open_for_write", full)
    with pytest.warns(CrosstopicWarning, match=f"{cache.name}.*No space left.*NUMBA_CACHE_DIR"):
        assert not is_cached(5.0)
    next(cache.rglob("*.nbi")).write_bytes(b"")
    with pytest.warns(CrosstopicWarning, match="the cache is damaged"):
        assert not is_cached()
