from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from crosstopic.analysis import AlignmentWarning, alignment, effects
from crosstopic.corpus import Corpus, CrosstopicError, Encoder, Lexicon
from crosstopic.inference import Fit, fit, load
from crosstopic.inference.internal import run_of
from crosstopic.inference.structure.sums import Sums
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
VECTORS = np.repeat(np.eye(TOPICS), EACH, axis=0)
ENCODER = Encoder.from_vectors(
    {lang: ([f"{lang}{n}" for n in WORDS], VECTORS) for lang in LANGUAGES}
)
EVIDENCE = {"pairs": LEXICON, "documents": documents(1, 80), "encoder": ENCODER}
ALL = list(range(TOPICS))


def planted(model, german=ALL, **options):
    """Return a fit at the true topics, with the German ones numbered as given."""
    corpus = LINKED if isinstance(model, PLTM) else UNLINKED  # unused links would be evidence
    run = run_of(fit(model, corpus, num_sweeps=0, num_chains=1, **options))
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
    ("model", "evidence"),
    [
        (PLTM(TOPICS), {}),
        (PLTM(TOPICS), {"documents": documents(0)}),
        (WordTransfer(TOPICS, LEXICON), {"pairs": LEXICON}),
        (SoftLink(TOPICS, LEXICON), {"pairs": LEXICON}),
        (EncoderTransfer(TOPICS, ENCODER), {"encoder": ENCODER}),
    ],
)
def test_what_the_fit_used_refutes_but_never_confirms(model, evidence, tmp_path):
    planted(model, [1, 0, 2, 3, 4, 5]).save(tmp_path / "fit")
    table = alignment(load(tmp_path / "fit"), **evidence)
    assert table.verdict.tolist() == ["misaligned"] * 2 + ["unknown"] * 4
    assert table.evidence.str.endswith("that the fit used").all()


def test_held_back_links_are_untied_and_confirm(tmp_path):
    planted(PLTM(TOPICS), hold_back=0.25).save(tmp_path / "fit")
    result = load(tmp_path / "fit")
    assert len(np.unique(run_of(result).layout.structure.groups)) == 150 + 2 * 50
    assert "25% of the links" in result.summary()
    assert (alignment(result).verdict == "shared").all()


def test_held_back_words_leave_the_forest_and_confirm(tmp_path):
    planted(WordTransfer(TOPICS, LEXICON), hold_back=0.5).save(tmp_path / "fit")
    table = alignment(load(tmp_path / "fit"))
    assert set(zip(table.evidence, table.verdict, strict=True)) == {("word pairs", "shared")}
    with pytest.raises(CrosstopicError, match="nothing to hold back"):
        fit(LDA(2), UNLINKED, hold_back=0.2)


def test_topics_of_one_language_are_named_so_and_comparing_on_them_warns():
    result = planted(PLTM(TOPICS), [0, 0, 2, 3, 4, 5])
    table = alignment(result, pairs=LEXICON)
    assert table.verdict[1] == "one-language" and table.share_target[1] == 0
    with pytest.warns(AlignmentWarning, match=r"\(1\)"), pytest.warns(match="last sweep"):
        effects(result, "lang", verdicts=table)
