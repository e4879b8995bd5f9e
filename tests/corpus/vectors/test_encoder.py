"""The pretrained encoder: the real one once, and its cache and failures with a stand-in."""

import pickle
import sqlite3
import sys
import types
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest

from crosstopic.analysis import alignment, report
from crosstopic.corpus import Corpus, CrosstopicError, CrosstopicWarning, Encoder, sample_documents
from crosstopic.corpus.vectors.cache import Cache
from crosstopic.inference import fit, load
from crosstopic.models import LDA, MLSLDA, EncoderTransfer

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

    def load(name, revision=None, **options):
        own = module.revision if revision is None else int(revision)

        def encode(texts, **options):
            module.seen += texts
            return [[zlib.crc32(text.encode()) % 1000, own] for text in texts]

        return types.SimpleNamespace(encode=encode)

    module.SentenceTransformer = load
    monkeypatch.setitem(sys.modules, "sentence_transformers", module)
    return module


def test_the_real_encoder_finds_translations_and_works_from_a_folder():
    library = pytest.importorskip("sentence_transformers")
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
    assert encoder.revision == Path(folder).name
    model = library.SentenceTransformer(folder, prompts={"q": "query: "}, default_prompt_name="q")
    prompted = Encoder(model).embed(["dog"], "en")
    np.testing.assert_allclose(prompted, encoder.embed(["query: dog"], "en"), atol=1e-4)


def test_each_word_is_embedded_once_and_only_when_it_is_wanted(library, capsys):
    encoder = Encoder("some/model", progress=True)
    assert not library.seen
    first = encoder.embed(WORDS, "en")
    assert [word for word in library.seen if word != "water"] == ["dog", "cat", "ice cream"]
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
        encoder = Encoder("some/model")
        found = [encoder.embed(["dog"], "en"), encoder.embed([f"neu{library.revision}"], "de")]
        assert (np.vstack(found)[:, 1] == library.revision).all()
    (cached := Encoder(folder)).embed(["dog"], "en")
    (folder / "weights").write_text("trained")
    with pytest.raises(CrosstopicError, match="has changed since"):
        cached.embed(["katze"], "de")


def test_no_summary_or_report_shows_where_a_folder_is(library, tmp_path, monkeypatch):
    (folder := tmp_path / "private" / "my-model").mkdir(parents=True)
    (folder / "README.md").write_text("---\nlanguage: [en, fr]\n---\n")
    monkeypatch.setenv("HOME", str(tmp_path))
    library.revision = 500  # at 0, all of the stand-in's vectors have one direction
    encoder, corpus = Encoder("~/private/my-model"), Corpus(sample_documents(["en", "de"])[::4])
    with pytest.warns(CrosstopicWarning):  # of German, and of the stand-in's poor word pairs
        result = fit(EncoderTransfer(2, encoder, induce=encoder), corpus, num_sweeps=0)
    page = report(result, tmp_path / "page.html", encoder=encoder).read_text(encoding="utf-8")
    for text in (result.summary(), page):
        assert "my-model at revision" in text and "private/" not in text
    assert "my-model was not trained" in page and "vector to the corpus" in page


def download(home, revision, card="language: [en, de, no]"):
    """Lay a revision of some/model out as the hub's client does."""
    folder = home / "models--some--model"
    for name, text in {
        "refs/main": str(revision),
        f"snapshots/{revision}/modules.json": "[]",
        f"snapshots/{revision}/README.md": f"---\n{card}\n---\n",
    }.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


@pytest.mark.filterwarnings("error")
def test_all_languages_get_one_revision_which_the_fit_keeps(library, tmp_path, monkeypatch):
    def revisions(encoder, german):
        return {*encoder.embed(["hotel"], "en")[:, 1], *encoder.embed(german, "de")[:, 1]}

    monkeypatch.setenv("SENTENCE_TRANSFORMERS_HOME", str(home := tmp_path / "hub"))
    download(home, 1)
    first, second = Encoder("some/model"), Encoder("some/model")
    assert revisions(first, ["hotel"]) == {1}
    library.revision = 2  # on the hub, but not here
    assert revisions(Encoder("some/model"), ["hotel", "neu"]) == {1}
    download(home, 2)
    assert revisions(pickle.loads(pickle.dumps(first)), ["neuer"]) == {1}
    assert revisions(second, ["hotel", "neuer"]) == {2}
    second.embed(["hund"], "nb")
    with pytest.raises(CrosstopicWarning, match=r"not trained on 'fr'.*lists de, en, no\."):
        second.embed(["chien"], "fr")

    corpus = Corpus([{"lang": lang, "text": word} for lang in ("en", "de") for word in WORDS])
    for encoder in (first, second):
        fit(EncoderTransfer(2, encoder=encoder), corpus, num_sweeps=0).save(tmp_path / "fit")
        assert f"some/model at revision {encoder.revision} " in load(tmp_path / "fit").summary()


def test_a_loaded_model_is_taken_as_it_is_now(library):
    models = [library.SentenceTransformer("some/model", revision) for revision in (1, 2)]
    encoders = list(map(Encoder, models))
    assert [each.embed(["dog"], "en")[0, 1] for each in encoders] == [1, 2]
    assert encoders[0] == Encoder(models[0]) != encoders[1]
    models[0].encode = models[1].encode
    assert encoders[0].embed(["dog"], "en")[0, 1] == 2


def test_a_loaded_model_needs_no_wrapping(library):
    model, corpus = (
        library.SentenceTransformer("some/model"),
        Corpus(sample_documents(["en", "de"])),
    )
    assert EncoderTransfer(2, model) == EncoderTransfer(2, Encoder(model))
    assert MLSLDA(2, encoder=model).encoder == Encoder(model)
    result = fit(LDA(2), corpus, num_sweeps=20, num_chains=1)
    assert alignment(result, encoder=model).equals(alignment(result, encoder=Encoder(model)))
    for wrong in ("some/model", corpus):
        with pytest.raises(CrosstopicError, match="a SentenceTransformer"):
            EncoderTransfer(2, wrong)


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
    library.SentenceTransformer = Mock(side_effect=ValueError("pass trust_remote_code=True"))
    with pytest.raises(CrosstopicError, match="code of its own"):
        Encoder().embed(WORDS, "en")
    with pytest.raises(CrosstopicError, match="must be a folder or a name"):
        Encoder(tmp_path / "absent")
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    with pytest.raises(CrosstopicError, match=r"pip install 'crosstopic\[encoder\]'"):
        Encoder().embed(WORDS, "en")
