import math
from itertools import permutations, product

import numpy as np
import pandas as pd
import pytest
import tiny

from crosstopic.analysis import coherence, cooccurrence_pairs, transfer, transfer_verdict
from crosstopic.analysis.measures.ties import in_forest
from crosstopic.corpus import (
    Corpus,
    CrosstopicError,
    CrosstopicWarning,
    Lexicon,
    sample_documents,
    sample_lexicon,
)
from crosstopic.inference import fit
from crosstopic.inference.fits import from_assignments
from crosstopic.models import LDA, PLTM, SoftLink, WordTransfer, build_forest

DOCUMENTS = sample_documents(languages=["en", "de"])
TRAIN, HELD_OUT = DOCUMENTS[DOCUMENTS.split == "train"], DOCUMENTS[DOCUMENTS.split != "train"]
CORPUS, LEXICON = Corpus(TRAIN), sample_lexicon()


@pytest.fixture(scope="module")
def linked():
    return linked_with(8)


def linked_with(num_topics):
    return fit(PLTM(num_topics, alpha=0.3), CORPUS, num_sweeps=100, num_chains=1)


def planted(numbering, kind=PLTM):
    """Return a fit with the planted topics, the German ones renumbered, and translation pairs."""
    size = len(numbering)
    corpus = Corpus(tiny.planted_documents(60, size, length=20))
    topics = [
        numbering[int(word[2])] if lang == "de" else int(word[2])
        for _, lang, word in corpus.tokens().itertuples(index=False)
    ]
    words = list(product(range(size), range(5)))
    pairs = [(f"en{k}_{w}", f"de{k}_{(w + shift) % 5}") for k, w in words for shift in (0, 1)]
    return from_assignments(kind(size, alpha=0.3), corpus, topics), pairs


def test_short_texts_under_the_papers_alpha_are_told_the_cause():
    corpus = Corpus(tiny.planted_documents(60, 10, length=4))
    with pytest.warns(CrosstopicWarning, match="α sums to 50, but a document has 8 tokens"):
        result = fit(PLTM(10, alpha=5.0), corpus, num_sweeps=1, num_chains=1)
    assert "α sums to 50" in transfer_verdict(result).reason
    with pytest.warns(CrosstopicWarning, match="α sums to 16,"):
        fit(PLTM(10, alpha=1.6), corpus, num_sweeps=1, num_chains=1)
    for alpha in (0.2, None):
        light = fit(PLTM(10, alpha=alpha), corpus, num_sweeps=1, num_chains=1)
        assert "α" not in transfer_verdict(light).reason


def test_links_transfer(linked):
    for found in (transfer_verdict(linked, LEXICON), transfer_verdict(linked, documents=HELD_OUT)):
        assert (found.verdict, found.independent) == ("transfer", True)
        assert 0 < found.interval[0] < found.gain < found.interval[1]
        assert f"CVL is {found.cvl:.3f} on {len(found.pairs)} en-de pairs" in str(found)


def test_permuted_links_do_not():
    german, found = TRAIN.lang == "de", []
    for seed in range(16):
        rows = TRAIN.copy()
        links = TRAIN.link[german].to_numpy()
        rows.loc[german, "link"] = np.random.default_rng(seed).permutation(links)
        result = fit(PLTM(8, alpha=0.3), Corpus(rows), num_sweeps=100, num_chains=1, seed=seed)
        found.append(transfer_verdict(result, LEXICON))
    # Eight topics do line up by chance, once in about 1,000 fits; twice in 16 has p = 0.0002.
    assert sum(each.verdict != "no transfer" for each in found) <= 1
    assert abs(np.mean([each.p_value for each in found]) - 0.5) < 4 / math.sqrt(12 * 16)


def test_lda_does_not_and_its_p_values_are_uniform(linked):
    size = 60
    result = fit(LDA(8, alpha=0.3), CORPUS, num_sweeps=50, num_chains=size)
    pairs = transfer_verdict(result, LEXICON).pairs
    found = [transfer_verdict(result, pairs, chain=chain) for chain in range(size)]
    assert {each.verdict for each in found} == {"no transfer"}
    p_values = np.array([each.p_value for each in found])
    assert abs(p_values.mean() - 0.5) < 4 / math.sqrt(12 * size)
    assert np.count_nonzero(p_values <= 0.05) <= 10  # a binomial tail of 0.0002
    # The top words alone would not have shown it.
    assert transfer(result).cvl.mean() < 0.5 < np.mean([each.cvl for each in found])


def test_the_figures_equal_their_definitions():
    numbering = (0, 1, 3, 4, 2)
    result, pairs = planted(numbering)
    found = transfer_verdict(result, pairs + pairs[:3])
    assert found.num_pairs == len(pairs)
    assert found.cvl == pytest.approx(transfer(result, pairs).cvl.mean())
    shuffled = list(product(*zip(*pairs, strict=True)))
    assert found.baseline == pytest.approx(transfer(result, shuffled).cvl.mean())
    # Without links, renumbering the assignments renumbers the conditionals and nothing else.
    found = transfer_verdict(*planted((0, 2, 1), LDA))
    gains = np.array(
        [transfer_verdict(*planted(each, LDA)).gain for each in permutations(range(3))]
    )
    assert found.p_value == pytest.approx(np.mean(gains >= found.gain - 1e-9))
    assert found.alignment == pytest.approx(found.gain / gains.max())


def test_a_few_topics_that_line_up_by_chance_are_no_transfer():
    found = transfer_verdict(*planted((0, 1, 3, 4, 5, 6, 7, 2)))
    assert found.gain > 0.1
    assert found.verdict == "no transfer"
    assert transfer_verdict(*planted(range(8))).verdict == "transfer"


def test_too_few_topics_are_inconclusive():
    assert transfer_verdict(*planted(range(5))).verdict == "transfer"
    found = transfer_verdict(*planted(range(4)))
    assert (found.verdict, found.p_value) == ("inconclusive", pytest.approx(1 / 24))
    assert "too few topics" in str(found) and "4% of fits" in str(found)
    assert transfer_verdict(linked_with(1), LEXICON).verdict == "inconclusive"


@pytest.mark.parametrize("numbering", [(1, 0), (1, 2, 0), (1, 0, 3, 2)])
def test_few_topics_can_still_say_no(numbering):
    result, pairs = planted(numbering)
    assert transfer_verdict(result, pairs).verdict == "no transfer"


def test_the_interval_keeps_cvl_within_its_range():
    found = transfer_verdict(linked_with(3), LEXICON)
    assert (
        found.baseline - 1 <= found.interval[0] < found.gain < found.interval[1] <= found.baseline
    )


def test_lda_that_lines_up_is_still_no_transfer():
    found = transfer_verdict(*planted(range(6), LDA))
    assert found.verdict == "no transfer"
    assert "priors or start" in str(found)


def test_without_evidence_there_is_no_verdict(linked):
    found = transfer_verdict(linked)
    assert (found.verdict, found.num_pairs, len(found.pairs)) == ("inconclusive", 0, 0)
    assert math.isnan(found.cvl)
    assert "held-out linked documents" in str(found)
    few = transfer_verdict(linked, [("doctor", "Arzt"), ("guitar", "Gitarre")])
    assert (few.verdict, few.num_pairs) == ("inconclusive", 2)
    assert transfer_verdict(linked, documents=tiny.documents("en#1: a", "de#1: x")).num_pairs == 0
    with pytest.raises(CrosstopicError, match="needs linked documents"):
        transfer_verdict(linked, documents=HELD_OUT.drop(columns="link"))


def test_top_words_and_training_links_are_not_evidence(linked):
    top, seen = transfer(linked), cooccurrence_pairs(CORPUS, TRAIN)
    for evidence, cause in (
        ({"pairs": transfer(linked, cardinality=3)}, "top words"),
        ({"pairs": list(zip(top.source_word, top.target_word, strict=True))}, "top words"),
        ({"documents": TRAIN.assign(link="renamed " + TRAIN.link)}, "training links"),
        ({"pairs": seen}, "training links"),
        ({"pairs": pd.DataFrame(seen.to_dict("list"))}, "training links"),  # without attrs
    ):
        found = transfer_verdict(linked, **evidence)
        assert (found.verdict, found.independent) == ("inconclusive", False)
        assert cause in str(found)
    mixed = transfer_verdict(linked, documents=DOCUMENTS)
    assert mixed.cvl == transfer_verdict(linked, documents=HELD_OUT).cvl
    assert "Training links left out: 91." in str(mixed)
    assert transfer_verdict(linked, cooccurrence_pairs(CORPUS, DOCUMENTS)).verdict == "transfer"


def test_pairs_in_the_forest_are_not_evidence(linked):
    def carried(lexicon):
        model = WordTransfer(8, lexicon, alpha=0.3, identical_strings=False)
        return fit(model, CORPUS, num_sweeps=10, num_chains=1, init=linked)

    found = transfer_verdict(carried(LEXICON), LEXICON)
    assert (found.verdict, found.independent) == ("inconclusive", False)
    assert "its own forest" in str(found)
    half = LEXICON.select(np.arange(len(LEXICON)) % 2 == 0)
    rest = transfer_verdict(carried(half), LEXICON)
    assert (rest.verdict, rest.independent) == ("transfer", True)
    assert rest.num_pairs == found.num_pairs - len(half.word_pairs(CORPUS, "en", "de"))


def test_the_pairs_behind_soft_links_are_no_evidence(linked):
    def judged(lexicon):
        result = from_assignments(SoftLink(8, lexicon, "en"), CORPUS, linked.assignments)
        return transfer_verdict(result, LEXICON)

    whole, half = judged(LEXICON), judged(Lexicon.from_concepts(LEXICON.concepts[::2]))
    assert whole.verdict == "inconclusive" and "lie in its own lexicon" in whole.reason
    assert half.verdict == "transfer" and half.num_pairs < 0.6 * whole.num_pairs


@pytest.mark.parametrize("parents", [None, [[], [0], [0], [1, 2]]])
def test_a_pair_is_in_the_forest_if_it_shares_a_concept(parents):
    corpus = tiny.corpus("en: a b c d", "de: w x y z")
    lexicon = tiny.lexicon("en:a de:x", "en:b de:y", "en:c de:y,z", "en:a de:z", parents=parents)
    words = np.array(list(product(range(4), range(4, 8))))
    inside = words[in_forest(build_forest(lexicon, corpus), words)] - [0, 4]
    assert inside.tolist() == lexicon.word_pairs(corpus, "en", "de").tolist()


def test_cooccurrence_pairs_are_mutual_best_associates():
    table, tokens = cooccurrence_pairs(CORPUS, HELD_OUT), CORPUS.encode(HELD_OUT).tokens()
    tokens["link"] = HELD_OUT.link.to_numpy()[tokens.document]
    complete = tokens.groupby("link").lang.nunique() == 2
    tokens, total = tokens[tokens.link.map(complete)], complete.sum()
    links = tokens.groupby(["lang", "word"]).link.agg(set)
    scores = {}
    for (left, own), (right, other) in product(links["en"].items(), links["de"].items()):
        both = len(own & other)
        if both >= 3 and both * total > len(own) * len(other):
            cells = np.array(
                [[both, len(own - other)], [len(other - own), total - len(own | other)]]
            )
            expected = np.outer(cells.sum(axis=1), cells.sum(axis=0)) / total
            scores[left, right] = 2 * np.sum(cells * np.log(np.maximum(cells, 1) / expected))
    scores = pd.Series(scores)
    assert len(table) > 20
    for row in table.itertuples():
        assert row.association == pytest.approx(scores[row.source_word].max())
        assert row.association == pytest.approx(scores[:, row.target_word].max())
        assert row.association == pytest.approx(scores[row.source_word, row.target_word])
    assert table.source_word.is_unique and table.target_word.is_unique
    assert table.attrs["training_links"] == 0
    pd.testing.assert_frame_equal(cooccurrence_pairs(CORPUS, HELD_OUT, max_pairs=5), table.head())


def test_a_table_of_pairs_remembers_its_languages(linked):
    pairs = cooccurrence_pairs(CORPUS, HELD_OUT, source="de", target="en")
    assert transfer_verdict(linked, pairs).source == "de"


def test_pairs_may_come_in_any_frame(linked):
    polars = pytest.importorskip("polars")
    pairs = transfer(linked, LEXICON)[["source_word", "target_word"]]
    other = polars.from_pandas(pairs)
    for measure in (transfer, lambda result, own: coherence(result, HELD_OUT, own)):
        assert measure(linked, other).equals(measure(linked, pairs))
    assert str(transfer_verdict(linked, other)) == str(transfer_verdict(linked, pairs))
