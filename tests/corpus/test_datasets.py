import hashlib
import http.server
import json
import threading
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from crosstopic.corpus import (
    Corpus,
    CrosstopicError,
    datasets,
    load_xquad,
    read_documents,
    sample_documents,
    sample_lexicon,
)


@pytest.fixture(scope="module")
def documents():
    return sample_documents()


def test_shape(documents):
    assert list(documents) == ["id", "lang", "text", "link", "label", "response", "split"]
    groups = documents.groupby("link")
    assert len(groups) == 160
    assert groups.size().min() < groups.size().max() == 6
    assert (groups[["label", "response", "split"]].nunique() == 1).all(axis=None)
    assert len(documents.groupby(["label", "split"])) == 8 * 3
    assert documents["response"].between(1, 5).all()


def test_a_language_depends_on_the_seed_alone(documents):
    german = documents[documents["lang"] == "de"].reset_index(drop=True)
    pd.testing.assert_frame_equal(sample_documents(["DE"]), german)
    assert sample_documents("de", seed=1)["text"][0] != german["text"][0]
    with pytest.raises(CrosstopicError, match="en, ar, de, es, ru, zh"):
        sample_documents(["fr"])


def test_concepts_and_words_match_one_to_one(documents):
    corpus, concepts = Corpus(documents), sample_lexicon().concepts
    for lang in corpus.languages:
        ids = corpus.lookup_terms(lang, [concept[lang][0] for concept in concepts])
        assert sorted(ids) == list(range(len(corpus.vocabulary[lang])))


def test_ratings_follow_sentiment_words(documents):
    english = documents[documents["lang"] == "en"]
    praise = english["text"].str.count("(?i)good|excellent|wonderful|beautiful|perfect")
    blame = english["text"].str.count("(?i)bad|terrible|boring|ugly|weak")
    assert np.corrcoef(praise - blame, english["response"])[0, 1] > 0.8


def test_the_ontology_puts_words_under_their_theme():
    flat, ontology = sample_lexicon(), sample_lexicon(ontology=True)
    assert (flat.is_ontology, ontology.is_ontology) == (False, True)
    assert flat.translations("bread", "en", "de") == {"Brot"}
    parent = {
        concept["en"][0]: parents
        for concept, parents in zip(ontology.concepts, ontology.parents, strict=True)
        if concept
    }
    assert parent["bread"] == parent["cheese"] != parent["guitar"]


TINY = json.dumps({"data": [{"title": "T", "paragraphs": [{"context": "\ufeffA dog. "}]}]}).encode()


@pytest.fixture
def server(monkeypatch):
    """A loopback server for ``files``, where None stands for a file that never comes."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    state = SimpleNamespace(files={}, requests=[])
    finished = threading.Event()

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            state.requests.append(name := self.path.lstrip("/"))
            if name not in state.files:
                self.send_error(404)
            elif state.files[name] is None:
                finished.wait()
            else:
                self.send_response(200)
                self.end_headers()
                self.wfile.write(state.files[name])

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as httpd:
        threading.Thread(target=httpd.serve_forever, args=[0.01]).start()
        state.url = f"http://127.0.0.1:{httpd.server_port}"
        yield state
        finished.set()
        httpd.shutdown()


@pytest.fixture
def tiny(server, monkeypatch):
    monkeypatch.setitem(datasets._SHA256, "en", hashlib.sha256(TINY).hexdigest())
    server.files["xquad.en.json"] = TINY
    return server


def test_the_published_files_give_the_known_corpus(server, data_dir, tmp_path):
    server.files = {path.name: path.read_bytes() for path in (data_dir / "native/xquad").iterdir()}
    loaded = load_xquad(cache=tmp_path, url=server.url)
    paths = [data_dir / f"corpora/xquad/{lang}.jsonl.gz" for lang in loaded["lang"].unique()]
    assert len(paths) == 6
    pd.testing.assert_frame_equal(loaded, read_documents(*paths), check_like=True)


def test_the_cache_is_used_until_it_is_damaged(tiny, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    expected = [{"id": "T#0", "lang": "en", "text": "A dog.", "link": "T#0", "label": "T"}]
    for _ in range(2):
        assert load_xquad("en", url=tiny.url).to_dict("records") == expected
    assert len(tiny.requests) == 1
    [cached] = (tmp_path / "crosstopic/xquad").iterdir()
    cached.write_bytes(TINY[:-1])
    assert load_xquad("en", url=tiny.url).to_dict("records") == expected
    assert cached.read_bytes() == TINY


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({}, "cannot download .*xquad.en.json: Not Found"),
        ({"xquad.en.json": TINY[:-1]}, "checksum differs"),
        ({"xquad.en.json": None}, "cannot download .*timed out"),
    ],
)
def test_a_failed_download_leaves_nothing(tiny, tmp_path, files, message):
    tiny.files = files
    timeout = 0.1 if None in files.values() else 10
    with pytest.raises(CrosstopicError, match=message):
        load_xquad(["en"], cache=tmp_path, url=tiny.url, timeout=timeout)
    assert list(tmp_path.iterdir()) == []


def test_mistakes_are_found_before_any_download(tiny, tmp_path):
    with pytest.raises(CrosstopicError, match="XQuAD comes in"):
        load_xquad(["en", "fr"], cache=tmp_path, url=tiny.url)
    (tmp_path / "file").touch()
    with pytest.raises(CrosstopicError, match="cannot keep XQuAD"):
        load_xquad(["en"], cache=tmp_path / "file", url=tiny.url)
    assert tiny.requests == []
