from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from crosstopic.analysis import adaptation, alignment
from crosstopic.corpus import Corpus, CrosstopicError, CrosstopicWarning, Encoder, Lexicon
from crosstopic.inference import Fit, fit, load
from crosstopic.inference.arrays.chain import Sums
from crosstopic.inference.internal import fit_state
from crosstopic.models import LDA, PLTM, EncoderTransfer, SoftLink, WordTransfer

TOPICS, EACH = 6, 30
LANGUAGES, WORDS = ("en", "de"), range(TOPICS * EACH)


def documents(seed, size=200):
    """Word n belongs to topic n // EACH, in both languages."""
    generator, rows = np.random.default_rng(seed), []
    for link, theta in enumerate(generator.dirichlet(np.full(TOPICS, 0.2), size)):
        for lang in LANGUAGES:
            words = generator.choice(len(WORDS), 40, p=np.repeat(theta, EACH) / EACH)
            rows.append({"lang": lang, "link": link, "tokens": [f"{lang}{n}" for n in words]})
    return pd.DataFrame(rows)


LINKED, UNLINKED = Corpus(documents(0)), Corpus(documents(0).drop(columns="link"))
LEXICON = Lexicon.from_concepts({lang: [f"{lang}{n}"] for lang in LANGUAGES} for n in WORDS)
NUANCES = np.random.default_rng(0).normal(0, 0.1, (len(WORDS), 10))
VECTORS = np.hstack([np.repeat(np.eye(TOPICS), EACH, axis=0), NUANCES])
ENCODER = Encoder.from_vectors(
    {lang: ([f"{lang}{n}" for n in WORDS], VECTORS) for lang in LANGUAGES}
)
EVIDENCE = {"pairs": LEXICON, "documents": documents(1, 80), "encoder": ENCODER}
ALL, BRIEF = list(range(TOPICS)), {"num_sweeps": 4, "num_chains": 1}


def planted(model, german=ALL, corpus=None, **options):
    """Return a fit at the true topics, with the German ones numbered as given."""
    uses_links = isinstance(model, PLTM) or getattr(model, "induce", None)
    if corpus is None:
        corpus = LINKED if uses_links else UNLINKED  # unused links would be evidence
    run = fit_state(fit(model, corpus, num_sweeps=0, num_chains=1, **options))
    tokens = corpus.tokens()
    truth = tokens.word.str[2:].astype(int).to_numpy() // EACH
    topics = np.where(tokens.lang == "de", np.array(german)[truth], truth).astype(np.uint16)
    return Fit(replace(run, chains=(replace(run.chains[0], topics=topics, sums=Sums()),)))


@pytest.mark.parametrize("kind", EVIDENCE)
def test_each_kind_of_evidence_finds_permuted_topics_and_their_matches(kind):
    table = alignment(planted(PLTM(TOPICS), [1, 2, 0, 3, 4, 5]), **{kind: EVIDENCE[kind]})
    assert table.verdict.tolist() == ["misaligned"] * 3 + ["shared"] * 3
    assert table.better_match[:3].tolist() == [1, 2, 0] and table.better_match[3:].isna().all()


@pytest.mark.parametrize(
    ("model", "given", "evidence"),
    [
        (PLTM(TOPICS), {}, "the fit's links"),
        (PLTM(TOPICS), {"documents": documents(0)}, "the fit's links"),
        (WordTransfer(TOPICS, LEXICON), {}, "the fit's word pairs"),
        (WordTransfer(TOPICS, induce="links"), {}, "the fit's word pairs"),
        (SoftLink(TOPICS, LEXICON), {}, "the fit's word pairs"),
        (EncoderTransfer(TOPICS, ENCODER), {}, "the fit's encoder"),
    ],
)
def test_a_saved_fit_is_judged_by_what_it_holds(model, given, evidence, tmp_path):
    planted(model, [1, 0, 2, 3, 4, 5]).save(tmp_path / "fit")
    table = alignment(load(tmp_path / "fit"), **given)
    assert table.verdict.tolist() == ["misaligned"] * 2 + ["shared"] * 4
    assert table.evidence.str.startswith(evidence).all()


@pytest.mark.parametrize("tie", ["pairs", "vectors", "links"])
def test_a_false_tie_does_not_confirm_itself(tie):
    """The fit obeys it, so a test of the topics' own words would find them shared."""
    generator, corpus = np.random.default_rng(0), UNLINKED
    german = [f"de{n}" for n in generator.permutation(WORDS)]
    if tie == "pairs":
        concepts = ({"en": [f"en{n}"], "de": [word]} for n, word in enumerate(german))
        model = WordTransfer(TOPICS, Lexicon.from_concepts(concepts))
    elif tie == "vectors":
        tables = {"en": ([f"en{n}" for n in WORDS], VECTORS), "de": (german, VECTORS)}
        model = EncoderTransfer(TOPICS, Encoder.from_vectors(tables))
    else:
        frame = documents(0)
        frame.loc[frame.lang == "de", "link"] = generator.permutation(200)
        model, corpus = PLTM(TOPICS), Corpus(frame)
    table = alignment(fit(model, corpus, num_sweeps=100, num_chains=1))
    assert "shared" not in table.verdict.tolist()
    assert table.similarity.notna().all() or tie == "links"  # false links yield no word pairs


def test_few_documents_do_not_confirm_the_pairs_that_they_were_bent_to():
    german = np.random.default_rng(0).permutation(WORDS)
    lexicon = Lexicon.from_concepts({"en": [f"en{n}"], "de": [f"de{german[n]}"]} for n in WORDS)
    corpus = Corpus(documents(0, 15).drop(columns="link"))
    result = fit(WordTransfer(TOPICS, lexicon), corpus, num_sweeps=100, num_chains=1)
    assert "shared" not in alignment(result).verdict.tolist()


def test_a_topic_that_one_language_uses_more_is_still_shared():
    frame = documents(0, 600).drop(columns="link")
    share = frame.tokens.map(lambda words: np.mean([int(word[2:]) < EACH for word in words]))
    is_kept = (frame.lang == "de") | (share < 0.1) | (frame.index % 14 == 0)
    row = alignment(planted(WordTransfer(TOPICS, LEXICON), corpus=Corpus(frame[is_kept]))).iloc[0]
    assert row.share_target > 3 * row.share_source and row.verdict == "shared"


def test_stray_rows_change_no_verdict():
    strays = pd.DataFrame({"lang": "cs", "tokens": [["cs0", "cs1"], ["cs40"], ["cs2"]]})
    corpus = Corpus(pd.concat([strays, documents(0).drop(columns="link")]))
    model, german = WordTransfer(TOPICS, LEXICON), [1, 0, 2, 3, 4, 5]
    clean, strayed = (alignment(planted(model, german, each)) for each in (UNLINKED, corpus))
    pd.testing.assert_frame_equal(clean, strayed, atol=1e-4)


def test_without_any_tie_nothing_is_known():
    table = alignment(planted(LDA(TOPICS)))
    assert set(zip(table.evidence, table.verdict, strict=True)) == {("none", "unknown")}


def test_held_back_links_are_untied_and_confirm(tmp_path):
    planted(PLTM(TOPICS), hold_back=0.25).save(tmp_path / "fit")
    result = load(tmp_path / "fit")
    assert len(np.unique(fit_state(result).structure.groups)) == 150 + 2 * 50
    assert "25% of the links" in result.summary()
    assert (alignment(result).verdict == "shared").all()


def test_links_that_were_kept_from_the_induction_confirm(tmp_path):
    planted(WordTransfer(TOPICS, induce="links"), hold_back=0.25).save(tmp_path / "fit")
    assert (alignment(load(tmp_path / "fit")).verdict == "shared").all()


def test_held_back_links_stay_out_of_a_loaded_fits_features(tmp_path):
    result = fit(EncoderTransfer(TOPICS, ENCODER), LINKED, hold_back=0.25, **BRIEF)
    result.save(tmp_path / "fit")
    np.testing.assert_array_equal(
        load(tmp_path / "fit").resume(2).assignments, result.resume(2).assignments
    )


def test_a_start_that_saw_what_is_held_back_warns():
    fit(PLTM(TOPICS), LINKED, hold_back=0.25, init=planted(PLTM(TOPICS), hold_back=0.25), **BRIEF)
    with pytest.warns(CrosstopicWarning, match="init may have seen"):
        fit(PLTM(TOPICS), LINKED, hold_back=0.25, init=planted(PLTM(TOPICS)), **BRIEF)


def test_covariates_do_not_confirm_topics_whose_words_say_nothing():
    generator, rows = np.random.default_rng(0), []
    for link in range(600):
        for lang, first in (("en", link % TOPICS * EACH), ("de", 0)):  # German is noise
            tokens = [f"{lang}{first + n}" for n in generator.integers(EACH, size=5)]
            rows.append((lang, link, f"p{link % TOPICS}", tokens))
    frame = pd.DataFrame(rows, columns=["lang", "link", "label", "tokens"])
    model, test = PLTM(TOPICS, alpha=0.3, beta=0.1, prevalence="label"), frame[800:]
    result = fit(model, Corpus(frame[:800]), num_sweeps=100, num_chains=1)
    assert "shared" not in alignment(result, documents=test).verdict.tolist()
    assert len(alignment(result, documents=test.drop(columns="label"))) == TOPICS
    risks = adaptation(result, test, in_training=False)
    assert risks.source_risk < 0.1 and risks.target_risk > 0.7  # chance is 5/6


def test_each_language_takes_the_evidence_that_covers_it():
    frame = documents(0).assign(lang=lambda own: own.lang.mask(own.index % 4 == 3, "es"))
    blank = pd.DataFrame([{"lang": "cs", "tokens": []}])
    result = fit(PLTM(TOPICS), Corpus(pd.concat([blank, frame])), hold_back=0.4, **BRIEF)
    table = alignment(result, pairs=LEXICON)
    assert dict(zip(table.target, table.evidence, strict=True)) == {
        "de": "word pairs and unused links",
        "es": "unused links and the fit's links",
    }


@pytest.mark.parametrize("model", [WordTransfer(TOPICS, LEXICON), EncoderTransfer(TOPICS, ENCODER)])
def test_held_back_words_and_vectors_confirm(model, tmp_path):
    planted(model, hold_back=0.5).save(tmp_path / "fit")
    table = alignment(load(tmp_path / "fit"))
    assert table.evidence.str.startswith("held-back word pairs").all()
    assert (table.verdict == "shared").all()


def test_holding_back_needs_a_tie():
    with pytest.raises(CrosstopicError, match="nothing to hold back"):
        fit(LDA(2), UNLINKED, hold_back=0.2)


def test_topics_of_one_language_are_named_so():
    table = alignment(planted(PLTM(TOPICS), [0, 0, 2, 3, 4, 5]), pairs=LEXICON)
    assert table.verdict[1] == "one-language" and table.share_target[1] == 0
