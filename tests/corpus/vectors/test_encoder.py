"""The pretrained encoder: the real one once, and its cache and failures with a stand-in."""

import pickle
import sqlite3
import sys
import types
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest

from crosstopic.corpus import CrosstopicError, CrosstopicWarning, Encoder
from crosstopic.corpus.vectors.cache import Cache

WORDS = ["dog", "cat", "dog", "ice_cream"]


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("CROSSTOPIC_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def library(monkeypatch):
    """A sentence_transformers whose models note what they embed."""
    pytest.importorskip("huggingface_hub")
    module = types.SimpleNamespace(seen=[], revision=0)

    def encode(texts, **options):
        module.seen += texts
        return [[zlib.crc32(text.encode()) % 1000, module.revision] for text in texts]

    module.SentenceTransformer = lambda name, **options: types.SimpleNamespace(encode=encode)
    monkeypatch.setitem(sys.modules, "sentence_transformers", module)
    return module


def test_the_real_encoder_finds_translations_and_works_from_a_folder():
    pytest.importorskip("sentence_transformers")
    from huggingface_hub import try_to_load_from_cache

    encoder = Encoder()
    english = encoder.embed(["dog", "music", "money"], "en")
    english /= np.linalg.norm(english, axis=1, keepdims=True)
    for lang, words in {"de": ["geld", "hund", "musik"], "zh": ["钱", "狗", "音乐"]}.items():
        assert (encoder.embed(words, lang) @ english.T).argmax(axis=1).tolist() == [2, 0, 1]
    assert len(pickle.dumps(encoder)) < 1000
    with pytest.warns(CrosstopicWarning, match="not trained on 'sw'.*lists ar, bg"):
        Encoder().embed(["dog"], "sw")
    folder = try_to_load_from_cache(encoder.name, "README.md").removesuffix("README.md")
    local = Encoder(folder).embed(["dog"], "en")
    np.testing.assert_allclose(local, encoder.embed(["dog"], "en"), atol=1e-4)


def test_each_word_is_embedded_once_and_only_when_it_is_wanted(library, capsys):
    encoder = Encoder("some/model", progress=True)
    assert not library.seen
    first = encoder.embed(WORDS, "en")
    assert library.seen[1:] == ["dog", "cat", "ice cream"]
    assert "embedding en" in capsys.readouterr().err
    del library.SentenceTransformer
    again = pickle.loads(pickle.dumps(encoder))
    assert again == encoder != Encoder()
    np.testing.assert_array_equal(again.embed(WORDS[::-1], "de"), first[::-1])


def test_a_changed_model_does_not_meet_its_earlier_vectors(library, tmp_path):
    folder = tmp_path / "model"
    folder.mkdir()
    for library.revision in (1, 2):
        (folder / "weights").write_text("w" * library.revision)
        assert Encoder(folder).embed(["dog"], "en")[0, 1] == library.revision
        found = Encoder("some/model").embed(["dog", f"new{library.revision}"], "en")
        assert (found[:, 1] == library.revision).all()


def test_damage_to_the_cache_costs_only_time(library, cache):
    expected = Encoder("some/model").embed(WORDS, "en")
    (path,) = cache.rglob("*.sqlite")
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("UPDATE entries SET value = zeroblob(8) WHERE key = ?", (b"cat",))
    np.testing.assert_array_equal(Encoder("some/model").embed(WORDS, "en"), expected)
    path.write_bytes(path.read_bytes()[:5000])
    with pytest.warns(CrosstopicWarning, match="damaged"):
        np.testing.assert_array_equal(Encoder("some/model").embed(WORDS, "en"), expected)
    assert len(Cache(path).read(["dog", "cat"])) == 2


def test_a_cache_that_cannot_be_written_warns_once(library, cache):
    cache.write_text("a file in the folder's place")
    with pytest.warns(CrosstopicWarning, match="CROSSTOPIC_CACHE") as caught:
        assert Encoder("some/model").embed(WORDS, "en").shape == (4, 2)
    assert len(caught) == 1


@pytest.mark.filterwarnings("error")
def test_writers_at_once_lose_nothing(cache):
    entries = {str(number): bytes([number]) for number in range(24)}
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda key: Cache(cache / "file").write({key: entries[key]}), entries))
    assert Cache(cache / "file").read(list(entries)) == entries


def test_failures_to_load_name_the_remedy(library, monkeypatch, tmp_path):
    def unreachable(name, **options):
        raise OSError("could not connect\nand much more")

    library.SentenceTransformer = unreachable
    with pytest.raises(CrosstopicError, match=r"network.*folder.*\(could not connect\)$"):
        Encoder().embed(WORDS, "en")
    with pytest.raises(CrosstopicError, match="must be a folder or a name"):
        Encoder(tmp_path / "absent")
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    with pytest.raises(CrosstopicError, match=r"pip install 'crosstopic\[encoder\]'"):
        Encoder().embed(WORDS, "en")
