"""Comparisons between languages, on corpora whose true shares are known."""

import numpy as np
import pandas as pd
import pytest

from crosstopic.analysis import AlignmentWarning, alignment, compare, effects, prevalence
from crosstopic.analysis.covariates.ruler import common_ruler
from crosstopic.corpus import Corpus, CrosstopicError, CrosstopicWarning, Encoder, Lexicon
from crosstopic.inference import fit
from crosstopic.models import LDA, PLTM, EncoderTransfer, WordTransfer

TOPICS, EACH, LINKS = 5, 30, 60
WORDS, LANGUAGES = range(TOPICS * EACH), ("en", "de", "es")
PRIORS = {"en": 0.1, "de": 0.5, "es": 0.1}  # of the first topic; the others have 0.2
OPTIONS = {"num_sweeps": 100, "num_chains": 2, "workers": 1}
LEXICON = Lexicon.from_concepts({lang: [f"{lang}{n}"] for lang in LANGUAGES} for n in WORDS)
OTHERS = np.random.default_rng(0).permutation(WORDS)
SCRAMBLED = Lexicon.from_concepts({"en": [f"en{n}"], "de": [f"de{OTHERS[n]}"]} for n in WORDS)
NUANCES = np.random.default_rng(0).normal(0, 0.1, (len(WORDS), 10))
VECTORS = np.hstack([np.repeat(np.eye(TOPICS), EACH, axis=0), NUANCES])
ENCODER = Encoder.from_vectors({x: ([f"{x}{n}" for n in WORDS], VECTORS) for x in LANGUAGES})


def documents(size=300):
    """Word n belongs to topic n // EACH, and ``truth`` is a document's share of the first."""
    generator, rows = np.random.default_rng(0), []
    linked = generator.dirichlet([0.2] * TOPICS, LINKS)
    for lang, prior in PRIORS.items():
        own = generator.dirichlet([prior] + [0.2] * (TOPICS - 1), size)
        for row, theta in enumerate([*linked, *own]):
            words = generator.choice(len(WORDS), 40, p=np.repeat(theta, EACH) / EACH)
            tokens, link = [f"{lang}{n}" for n in words], row if row < LINKS else None
            rows.append((lang, link, f"in-{lang}", f"{lang}-{row % 2}", row % 3, theta[0], tokens))
    columns = ["lang", "link", "country", "party", "noise", "truth", "tokens"]
    return pd.DataFrame(rows, columns=columns)


LINKED = documents()
UNLINKED = LINKED.drop(columns="link")
TRUTH = LINKED.groupby("lang").truth.mean()


def first_topic(result):
    shares = pd.DataFrame(result.doc_topic()).corrwith(result.corpus.documents.truth)
    return shares.idxmax()


@pytest.fixture(scope="module")
def result():
    return fit(WordTransfer(TOPICS, LEXICON), Corpus(UNLINKED), **OPTIONS)


@pytest.mark.parametrize("tie", ["dictionary", "encoder", "links"])
def test_a_gap_is_shown_whole_and_none_is_made_up(tie, result):
    if tie == "encoder":
        result = fit(EncoderTransfer(TOPICS, ENCODER), Corpus(UNLINKED), **OPTIONS)
    elif tie == "links":
        result = fit(PLTM(TOPICS), Corpus(LINKED), **OPTIONS)
    table = effects(result, "C(lang, Treatment('en'))").query(f"topic == {first_topic(result)}")
    german, spanish = (table[table.term.str.contains(f"T.{x}")].iloc[0] for x in ("de", "es"))
    assert german.estimate == pytest.approx(TRUTH.de - TRUTH.en, rel=0.25)
    assert german.lower > 0 and spanish.lower < TRUTH.es - TRUTH.en < spanish.upper
    assert german.ruler == "en"


def test_any_column_that_goes_with_language_is_measured_by_the_ruler(result):
    by_lang, by_country = prevalence(result, "lang"), prevalence(result, "country")
    np.testing.assert_allclose(by_lang.share, by_country.share)
    rulers = effects(result, "party + noise").groupby("term").ruler.first()
    assert rulers["party[T.en-0]"] == "en" and rulers["noise"] == ""
    assert "ruler" not in effects(result, "noise")
    assert set(prevalence(result, "party", source="de").ruler) == {"de"}


def test_the_interval_holds_the_error_of_measuring_across_languages(result):
    table = prevalence(result, "lang").query(f"topic == {first_topic(result)}").set_index("lang")
    sampling = 1.645 * UNLINKED.groupby("lang").truth.sem()
    assert ((table.upper - table.share) / sampling).de > 2


@pytest.mark.parametrize(
    ("model", "why"),
    [("untied", "no dictionary, encoder or set of links"), ("scrambled", "do not line up")],
)
def test_an_unsupported_comparison_has_no_estimate_and_says_why(model, why):
    model = LDA(TOPICS) if model == "untied" else WordTransfer(TOPICS, SCRAMBLED)
    result = fit(model, Corpus(UNLINKED[UNLINKED.lang != "es"]), **OPTIONS)
    with pytest.warns(AlignmentWarning, match=why):
        table = effects(result, "country + noise").set_index("term")
    across = table.loc["country[T.in-en]"]
    assert across[["estimate", "lower", "upper"]].isna().all(axis=None)
    assert across.note.str.contains(why).all() and table.estimate["noise"].notna().all()
    with pytest.warns(AlignmentWarning, match=why):
        assert set(prevalence(result, "lang").ruler) == {""}


def test_stray_rows_are_neither_the_ruler_nor_the_reference():
    strays = pd.DataFrame({"lang": "cs", "tokens": [["cs0", "cs1"], ["cs2"], ["cs3"]]})
    corpus = Corpus(pd.concat([strays, UNLINKED[["lang", "tokens"]]]))
    with pytest.warns(AlignmentWarning, match="Czech has fewer than 20"):
        table = effects(fit(WordTransfer(TOPICS, LEXICON), corpus, **OPTIONS), "lang")
    known = table.groupby("term").estimate.count()
    assert known["lang[T.cs]"] == 0 and known["lang[T.es]"] == known["lang[T.en]"] == TOPICS


def test_stray_rows_that_keep_no_word_get_no_term():
    strays = pd.DataFrame({"lang": "cs", "noise": 1, "tokens": [["cs0"], ["cs1"], ["cs2"]]})
    with pytest.warns(CrosstopicWarning, match="no word of 'cs'"):
        corpus = Corpus(pd.concat([strays, UNLINKED[list(strays)]]), min_df=2)
    result = fit(WordTransfer(TOPICS, LEXICON), corpus, **OPTIONS)
    assert effects(result, "lang * noise").estimate.count() == 6 * TOPICS
    assert set(prevalence(result, "lang").dropna().lang) == set(LANGUAGES)


def test_given_verdicts_count_by_their_topics_and_need_the_same_source(result):
    verdicts = alignment(result)
    verdicts.loc[verdicts.topic == 0, ["verdict", "share_source"]] = "one-language", 0.001
    table = effects(result, "lang", verdicts=verdicts[::-1])
    assert set(table.topic[table.estimate.isna()]) == {0}
    with pytest.raises(CrosstopicError, match="the source en, not de"):
        effects(result, "lang", source="de", verdicts=verdicts)
    with pytest.raises(CrosstopicError, match="share_source"):
        effects(result, "lang", verdicts=verdicts.drop(columns="share_source"))


def test_compare_ranks_unlinked_variants_over_all_languages():
    german = Lexicon.from_concepts({"en": [f"en{n}"], "de": [f"de{n}"]} for n in WORDS)
    models = {"none": LDA(TOPICS), "one": WordTransfer(TOPICS, german)}
    models["both"] = WordTransfer(TOPICS, LEXICON)
    table = compare(models, UNLINKED, **OPTIONS | {"num_chains": 4})
    assert table.similarity["both"] > table.similarity["one"] > table.similarity["none"]
    assert table.attrs["best"] == "both"


def test_a_rivals_false_dictionary_does_not_lower_a_grade():
    models = {"true": WordTransfer(TOPICS, LEXICON), "false": WordTransfer(TOPICS, SCRAMBLED)}
    table = compare(models, UNLINKED[UNLINKED.lang != "es"], **OPTIONS)
    assert table.grade["true"] == "strong" and table.grade["false"] in ("none", "weak")


def test_the_ruler_is_built_once_for_a_fit(result):
    first, again = (common_ruler(result, "en", None).neighbours for _ in range(2))
    assert first[1] is again[1] and first[1] is not first[2]
