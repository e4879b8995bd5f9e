"""What a fit says: scores, predictions and summaries, and that every option has an effect."""

import dataclasses

import numpy as np
import pytest
import tiny
from scipy import stats

from crosstopic.corpus import Corpus, Encoder, read_lexicon
from crosstopic.corpus.errors import CrosstopicError, CrosstopicWarning
from crosstopic.inference import fit
from crosstopic.models import LDA, MLSLDA, PLTM

pytestmark = pytest.mark.filterwarnings("ignore::crosstopic.corpus.errors.CrosstopicWarning")
DOCUMENTS, UNSEEN = tiny.planted_documents(), tiny.planted_documents(num_pairs=100, seed=1)
CORPUS, LEXICON = Corpus(DOCUMENTS), tiny.planted_lexicon()


def rated(documents, change):
    return [{**row, "response": change(row["response"])} for row in documents]


def supervised(documents, **options):
    return fit(MLSLDA(3, alpha=0.3, **options), Corpus(documents), num_sweeps=60, num_chains=2)


@pytest.fixture(scope="module")
def result():
    return supervised(DOCUMENTS)


ENCODER = Encoder.from_vectors({"en": (["a", "b"], np.eye(2)), "zh": (["x", "z"], np.eye(2))})
OTHER_VALUES = {
    "num_topics": 4,
    "alpha": 0.01,
    "beta": 3.0,
    "chi": 0.1,
    "emission": 0.1,
    "growth": 5.0,
    "identical_strings": False,
    "max_paths": 1,
    "match_stems": False,
    "match_phrases": False,
    "emission_by_frequency": False,
    "private_paths": True,
    "induce": ENCODER,
    "encoder": ENCODER,
    "seeds": {"pets": {"en": ["cat"]}},
    "background": 0.3,
    "prevalence": "year",
    "target": "label",
    "eta": np.array([1.0, 0.0, -1.0]),
    "sigma2": 0.01,
    "source": "zh",
    "source_sweeps": 3,
    "lexicon": tiny.lexicon("en:a zh:z"),
}


@pytest.mark.parametrize("name", tiny.ZOO)
def test_every_option_of_a_model_changes_the_fit(name, tmp_path):
    texts = "en#{0}={0}: a a b cat cats same", "zh#{0}={0}: x y y z same"
    corpus = tiny.corpus(*(text.format(n) for n in range(4) for text in texts), "en: cats", "zh: z")
    corpus = Corpus(corpus.documents.assign(year=np.arange(10) // 2, label=list("aabbaabbab")))
    (tmp_path / "glosses").write_text("y y [y] /a/b same/")
    lexicon = tiny.lexicon("en:a,b zh:x", "en:a zh:y", "en:cat zh:z", parents=[[], [0], []])
    lexicon += read_lexicon(tmp_path / "glosses", format="cedict")
    model, options = tiny.zoo_model(name, 3, lexicon), {"num_sweeps": 5, "num_chains": 2}
    others = OTHER_VALUES
    if name == "EncoderTransfer":  # which has an encoder, and so private paths, to begin with
        draw, words = np.random.default_rng(0).normal, corpus.vocabulary.items()
        vectors = {lang: (own, draw(size=(len(own), 4))) for lang, own in words}
        model = dataclasses.replace(model, encoder=Encoder.from_vectors(vectors))
        others = others | {"private_paths": False, "use_links": False}
    before = fit(model, corpus, **options).log_joint
    for field in dataclasses.fields(model):
        other = dataclasses.replace(model, **{field.name: others[field.name]})
        assert (fit(other, corpus, **options).log_joint != before).any(), field.name


@pytest.mark.parametrize("option", ["emission", "growth", "identical_strings", "max_paths"])
def test_a_forests_option_without_a_lexicon_warns(option):
    with pytest.warns(CrosstopicWarning, match=f"{option} has no effect without a lexicon"):
        MLSLDA(3, **{option: OTHER_VALUES[option]})


@pytest.mark.parametrize(
    ("method", "options"),
    [
        ("transform", {"linked": True, "smooth": True}),
        ("score", {"crosslingual": True}),
        ("predict", {"center": True, "interval": 0.5}),
    ],
)
def test_every_option_of_inference_changes_the_answer(result, method, options):
    call = getattr(result, method)
    before = call(UNSEEN[:10])
    options = {"chain": 1 - result.best_chain, "num_sweeps": 7, "seed": 1, **options}
    for name, value in options.items():
        assert not np.array_equal(call(UNSEEN[:10], **{name: value}), before), name
    np.testing.assert_array_equal(call(UNSEEN[:10]), before)


def test_documents_are_joined_by_link_and_not_by_position():
    lines = [f"en#{n}: " + f"{n} " * 30 for n in "abc"] + [f"de#{n}: " + f"{n} " * 30 for n in "ca"]
    topics = fit(PLTM(3, alpha=0.05), tiny.corpus(*lines), num_chains=16).doc_topic().argmax(1)
    assert len(set(topics[:3])) == 3 and topics[3:].tolist() == [topics[2], topics[0]]


def test_the_held_out_score_rises_towards_the_planted_number_of_topics():
    corpus = Corpus(tiny.planted_documents(100, 5, 30))
    unseen = tiny.planted_documents(20, 5, 30, seed=1)
    fits = [fit(PLTM(size, alpha=0.2), corpus, num_sweeps=50) for size in (1, 2, 5)]
    for crosslingual in (False, True):
        scores = [each.score(unseen, crosslingual=crosslingual) for each in fits]
        assert scores[0] < scores[1] < scores[2]
        counts = corpus.tokens().groupby("lang").word.value_counts() + 0.01
        unigrams = np.log(counts / counts.groupby("lang").transform("sum"))
        tokens = [(row["lang"], word) for row in unseen for word in row["tokens"]]
        assert scores[0] == pytest.approx(unigrams[tokens].mean())


def test_no_token_helps_to_score_itself(result):
    """Halves of two tokens: the other token's topic has a closed form."""
    table, alpha = result.topic_word("en"), 0.3
    first, second = table[:, CORPUS.lookup("en", ["en0_0", "en1_0"])].T
    expected = [
        np.log((seen / seen.sum() + alpha) @ scored / (1 + 3 * alpha))
        for seen, scored in ((first, second), (second, first))
    ]
    score = result.score(tiny.documents("en: en0_0 en1_0"), num_sweeps=20_000)
    assert score == pytest.approx(np.mean(expected), abs=0.01)


def test_the_summary_gives_alpha_per_topic_and_in_sum():
    summary = fit(LDA(15, alpha=0.2), CORPUS, num_sweeps=0).summary()
    assert "0.2 per topic, 3 in sum" in summary


@pytest.mark.parametrize("kind", [LDA, PLTM])
def test_priors_are_learned_unless_alpha_is_given(kind):
    fixed = fit(kind(3, alpha=0.5), CORPUS, num_sweeps=0)
    assert fixed.parameters() == {"alpha": 0.5, "beta": 0.01}
    result = fit(kind(3), CORPUS, num_sweeps=40, num_chains=2, record_every=1)
    for name, mean in result.parameters().items():
        assert len(np.unique(result.trace[name])) > 10
        assert result.trace[name].min() < mean < result.trace[name].max()
        assert result.parameters(1)[name] == result.trace[name][1, -1] != mean
        assert f"{mean:.3g} " in result.summary()


def test_words_stay_text_in_a_notebook():
    page = fit(LDA(1), tiny.corpus("en: <script>"), num_sweeps=0)._repr_html_()
    assert "&lt;script&gt;" in page and "<script>" not in page


@pytest.mark.parametrize(("shift", "scale"), [(1000, 1), (0, 1000), (0, 1e-100), (0, 1e100)])
def test_predictions_move_with_the_responses(result, shift, scale):
    moved = supervised(rated(DOCUMENTS, lambda value: shift + scale * value))
    found = (moved.predict(UNSEEN[:10], interval=0.9) - shift) / scale
    np.testing.assert_allclose(found, result.predict(UNSEEN[:10], interval=0.9), atol=1e-6)


@pytest.mark.parametrize("response", [None, 1e9, "good"])
def test_the_responses_of_unseen_documents_are_never_read(result, response):
    changed = rated(UNSEEN[:10], lambda _: response)
    for method in (result.predict, result.transform, result.score):
        np.testing.assert_array_equal(method(changed), method(UNSEEN[:10]))


def test_predictions_follow_bayesian_linear_regression(result):
    shares, values = result.doc_topic(0), CORPUS.responses
    variance = result.parameters(0)["sigma2"]
    covariance = np.linalg.inv(shares.T @ shares / variance + np.eye(3))
    eta = covariance @ shares.T @ stats.zscore(values) / variance
    new = result.transform(UNSEEN[:10], chain=0)
    spread = np.sqrt(np.einsum("dk,kj,dj->d", new, covariance, new) + variance)
    quantiles = stats.norm.ppf([[0.5], [0.1], [0.9]], new @ eta, spread).T
    found = result.predict(UNSEEN[:10], chain=0, interval=0.8)
    np.testing.assert_allclose(found, values.mean() + values.std() * quantiles)

    table = result.coefficients(2, chain=0)
    np.testing.assert_allclose(table.eta, values.mean() + values.std() * np.sort(eta)[::-1])
    np.testing.assert_allclose(table.sd.sort_index(), values.std() * np.diag(covariance) ** 0.5)
    chains = [result.predict(UNSEEN[:10], chain=chain) for chain in range(2)]
    np.testing.assert_allclose(result.predict(UNSEEN[:10]), np.mean(chains, axis=0))


def test_ratings_cross_languages_through_a_lexicon_alone():
    rows = [
        {**row, "link": None, "response": row["response"] if row["lang"] == "en" else None}
        for row in tiny.planted_documents(60)
    ]
    german = UNSEEN[1::2]
    truth = np.array([row["response"] for row in german])
    errors = supervised(rows, lexicon=LEXICON, beta=0.1).resume(200).predict(german) - truth
    assert np.mean(errors**2) < 0.3 * truth.var()


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["en: a", "en: b"], "no document has a response"),
        (["en=3: a", "en=3: b", "en: a"], r"all equal \(3\)"),
        (["en=1:", "en=2:", "en: a"], "empty"),
        (["en=1: a", "en=inf: b"], "row 1"),
    ],
)
def test_useless_responses_are_refused(lines, message):
    with pytest.raises(CrosstopicError, match=message):
        fit(MLSLDA(2), tiny.corpus(*lines))


@pytest.mark.parametrize(
    ("method", "arguments", "options", "message"),
    [
        ("topic_word", ["fr"], {}, "it has en, de"),
        ("doc_topic", [2], {}, "no chain 2"),
        ("doc_topic", [-1], {}, "chain must be"),
        ("top_words", [0], {}, "n must be"),
        ("conditionals", [[10**6]], {}, "rows of corpus.tokens"),
        ("transform", [UNSEEN[:1]], {"num_sweeps": 0}, "num_sweeps"),
        ("predict", [UNSEEN[:1]], {"interval": 90}, "interval"),
        ("score", [tiny.documents("en: new")], {}, "nothing to score"),
        ("score", [UNSEEN[:1]], {"crosslingual": True}, "linked across languages"),
        ("resume", [-1], {}, "num_sweeps"),
    ],
)
def test_a_wrong_question_is_named(result, method, arguments, options, message):
    with pytest.raises(CrosstopicError, match=message):
        getattr(result, method)(*arguments, **options)
