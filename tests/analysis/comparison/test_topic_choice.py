from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from planted import planted

from crosstopic.analysis import choose_topics, topic_quality
from crosstopic.analysis.comparison.recommendation import SizeScores, recommend
from crosstopic.analysis.measures.estimates import Estimate
from crosstopic.analysis.measures.standard import STANDARD
from crosstopic.corpus import Corpus, CrosstopicError
from crosstopic.inference import load
from crosstopic.models import LDA, PLTM

DOCUMENTS = planted(5, 100, 25, alpha=0.1, beta=0.05, seed=0, words=200)
OPTIONS = {"num_sweeps": 60, "num_chains": 2}


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return tmp_path_factory.mktemp("store")


@pytest.fixture(scope="module")
def choice(store):
    return choose_topics(PLTM(1, alpha=0.1), DOCUMENTS, [30, 2, 5, 10], store=store, **OPTIONS)


def test_planted_topics_are_counted_with_links_kept_whole(choice, store):
    assert choice.recommended in (5, 10)
    assert choice.table.index.tolist() == [2, 5, 10, 30]
    for result in map(load, store.glob("*.fit")):
        row, quality = choice.table.loc[result.num_topics], topic_quality(result)
        assert result.corpus.documents.link.value_counts().tolist() == [2] * 80
        assert (row.coherence, row.exclusivity) == (quality.npmi.mean(), quality.exclusivity.mean())
        assert row.stability == result.posterior.stability.mean()


def test_an_executor_and_a_function_give_the_same_and_a_failure_stays_in_its_row(choice):
    def model(size):
        return PLTM(size, alpha=0.1) if size != 3 else lambda corpus: PLTM(0)

    marked = pd.concat([DOCUMENTS, DOCUMENTS.head(7).assign(link=None, split="test")])
    marked["id"] = marked.groupby("lang").cumcount()
    with ThreadPoolExecutor(2) as executor:
        again = choose_topics(model, marked, [2, 3, 5], executor=executor, **OPTIONS)
    assert again.table.heldout[5] == choice.table.heldout[5]
    assert again.table.error.str[:18].tolist() == ["", "num_topics must be", ""]
    assert "The 7 that are marked as test" in repr(again)
    assert len(again.plot(Figure()).axes[0].get_xticks()) == 2


def test_the_plot_shows_the_table(choice):
    names = ("heldout", "coherence", "exclusivity", "stability")
    for name, ax in zip(names, choice.plot(Figure()).axes, strict=True):
        np.testing.assert_array_equal(ax.lines[0].get_ydata(), choice.table[name])


@pytest.mark.parametrize(
    ("rows", "expected", "words"),
    [
        ([(-7, 0.3, 0.6), (-6.5, 0.2, 0.6), (-6, -0.1, 0.5)], 20, "K = 40 scores -6.000, but"),
        ([(-7, 0.3, 0.6), (-6.5, 0.2, 0.6), (-6, -0.1, 0.9)], 40, "try larger ones"),
        ([(-7, 0.3, 0.6), (-6.005, 0.2, 0.6), (-6, 0.2, 0.6)], 20, "smallest whose"),
        ([(-7, -0.3, 0.6), (-6.5, -0.4, 0.6), (-6, -0.5, 0.6)], 10, "own coherence is negative"),
    ],
)
def test_the_rule(rows, expected, words):
    def scores(heldout, coherence, stability):
        exact = Estimate(STANDARD["heldout"], heldout, np.nan, 0.0, 0.0, 3, np.zeros(0), 0)
        return SizeScores(exact, coherence, 0.5, stability, 1, True, None)

    found = {size: scores(*row) for size, row in zip((10, 20, 40), rows, strict=True)}
    _, best, reason, caveats = recommend(found)
    assert best == expected and words in " ".join([reason, *caveats])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"topics": [5, 5]}, "two or more values"),
        ({"topics": [5, 0]}, "topics must be"),
        ({"model": "lda"}, "function from K to a model"),
        ({"model": lambda corpus: corpus.languages}, "function from K to a model"),
        ({"model": lambda size: None}, "it returned None"),
        ({"model": LDA(2, alpha=[1, 2]), "topics": [3, 4]}, "alpha"),
        ({"num_chains": 1}, "num_chains must be 2"),
        ({"documents": DOCUMENTS.head(10)}, "takes 5 held-out"),
        ({"documents": Corpus(DOCUMENTS)}, "pass corpus.documents"),
    ],
)
def test_a_mistake_is_named(options, message):
    with pytest.raises(CrosstopicError, match=message):
        choose_topics(**{"model": LDA, "documents": DOCUMENTS} | options)
