"""The factor of docs/extending.md, which lives outside the package."""

import runpy
from pathlib import Path

import numpy as np
import numpyro
import pytest
import tiny
from enumeration import assert_matches
from scipy import special
from tiny_cases import batch_of, drawer

from crosstopic.analysis import compare
from crosstopic.corpus import Corpus, CrosstopicError, sample_documents
from crosstopic.inference import fit, load
from crosstopic.inference.collapsed.sampler import CollapsedSampler
from crosstopic.inference.factors.factor import KINDS
from crosstopic.inference.internal import fit_state
from crosstopic.models import LDA, flat_words, observe_words, token_topics


@pytest.fixture(scope="module")
def example():
    """Run only now, since each run of the file registers its classes anew."""
    return runpy.run_path(str(Path(__file__).parents[3] / "examples" / "own_factor.py"))


def test_it_samples_the_posterior(example):
    rows = tiny.documents("en: a b", "en: a", "en: b a")
    corpus = Corpus(
        [{**row, "label": label} for row, label in zip(rows, ["x", "y", None], strict=True)]
    )

    def program(corpus):
        theta = numpyro.sample("theta", example["Boosted"](0.3, 1.5, corpus, 2))
        observe_words(corpus, flat_words(corpus, 2, 0.4), token_topics(corpus, theta))

    states = np.array(list(np.ndindex((2,) * 5)))
    alpha, one_hot = np.array([[1.8, 0.3], [0.3, 1.8], [0.3, 0.3]]), np.eye(2)[states]
    documents, words = (
        np.eye(3)[[0, 0, 1, 2, 2]].T @ one_hot,
        np.eye(2)[corpus.word_ids].T @ one_hot,
    )
    joint = special.gammaln(alpha + documents).sum((1, 2)) + special.gammaln(0.4 + words).sum(
        (1, 2)
    )
    joint -= special.gammaln(0.8 + words.sum(1)).sum(1)
    sampler = CollapsedSampler(fit_state(fit(program, corpus, num_sweeps=0)).structure)
    assert_matches(drawer(batch_of(sampler)), states, special.softmax(joint))


def test_it_goes_through_fit_save_load_and_compare(example, tmp_path, monkeypatch):
    documents, model = sample_documents(["en", "de"]), example["labelled_lda"]
    result = fit(model, Corpus(documents), num_sweeps=20, num_chains=1)
    result.save(tmp_path / "fit")
    loaded = load(tmp_path / "fit")
    np.testing.assert_array_equal(loaded.resume(5).assignments, result.resume(5).assignments)
    assert np.ptp(loaded.trace["boost"].values) > 0

    blank = [{"lang": "en", "text": "", "label": documents["label"].min()}]
    boost = result.parameters()["boost"]
    np.testing.assert_allclose(loaded.transform(blank)[0, 0], (0.1 + boost) / (1 + boost))

    table = compare({"labelled": model, "plain": LDA(10)}, documents, num_sweeps=10, num_chains=1)
    assert np.isfinite(table["heldout"]).all()

    monkeypatch.delitem(KINDS, "label_prior")
    with pytest.raises(CrosstopicError, match=r"'label_prior'.*import the module"):
        load(tmp_path / "fit")
    with pytest.raises(CrosstopicError, match="Boosted, which no DocumentPrior reads"):
        fit(model, Corpus(documents))
