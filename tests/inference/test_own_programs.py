"""Programs that a researcher writes: what is sampled, and what is refused by name."""

import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pytest
import tiny
from numpyro import handlers
from tiny_cases import CASES, PAIR

from crosstopic import models
from crosstopic.corpus.errors import CrosstopicError, CrosstopicWarning
from crosstopic.inference import fit, load
from crosstopic.models import (
    flat_words,
    independent_documents,
    linked_documents,
    observe_responses,
    observe_words,
)

CORPUS = tiny.corpus("en#1=1: a b a", "de#1=2: x y", "en=4: b", "de: y x")
OTHER = tiny.corpus("en#1=1: b a a", "de#1=2: x y", "en=4: a", "de: x x")
SHORT = {"num_sweeps": 20, "num_chains": 2}


def plain(corpus, alpha=0.5, beta=0.1):
    tokens = linked_documents(corpus, 2, alpha)
    observe_words(corpus, flat_words(corpus, 2, beta), tokens)
    return tokens


def gamma(name, shape=()):
    return numpyro.sample(name, dist.Gamma(2.0, 2.0).expand(shape).to_event(len(shape)))


def test_an_own_function_draws_what_the_zoos_class_does():
    def own(corpus):
        plain(corpus, gamma("sparsity"))

    result = fit(own, CORPUS, **SHORT)
    zoo = fit(models.PLTM(2, alpha=dist.Gamma(2.0, 2.0), beta=0.1), CORPUS, **SHORT)
    np.testing.assert_array_equal(result.assignments, zoo.assignments)
    np.testing.assert_array_equal(result.trace.sparsity, zoo.trace.alpha)
    assert result.model_name == "own"


@pytest.mark.filterwarnings("ignore:topics split by language")
def test_a_combination_without_a_class_is_loaded_without_its_function(tmp_path):
    case = CASES["comparable ontology response"]
    result = fit(case.model, case.corpus, **SHORT)
    result.save(tmp_path / "fit")
    loaded = load(tmp_path / "fit")
    np.testing.assert_array_equal(loaded.resume(9).assignments, result.resume(9).assignments)
    np.testing.assert_array_equal(loaded.predict(case.corpus), result.predict(case.corpus))


def test_seeded_words_go_to_their_topics():
    corpus = tiny.Corpus(tiny.planted_documents())
    beta = {lang: np.full((3, len(words)), 0.01) for lang, words in corpus.vocabulary.items()}
    for topic, planted in enumerate([2, 0, 1]):
        beta["en"][topic, corpus.lookup("en", [f"en{planted}_0", f"en{planted}_1"])] = 20
    result = fit(models.PLTM(3, alpha=0.2, beta=beta), corpus, num_sweeps=200)
    assert [words[0][:3] for words in result.top_words(1).de] == ["de2", "de0", "de1"]


def test_a_conditioned_prior_is_a_fixed_one():
    program = handlers.condition(lambda corpus: plain(corpus, gamma("a")), {"a": np.array(0.5)})
    result = fit(program, CORPUS, **SHORT)
    np.testing.assert_array_equal(result.assignments, fit(plain, CORPUS, **SHORT).assignments)


@pytest.mark.parametrize("value", [0.5, 1, np.float32(0.5), jnp.array(0.5)], ids=repr)
def test_a_prior_may_be_conditioned_on_any_number(value):
    program = handlers.condition(models.LDA(2, alpha=dist.Gamma(2.0, 2.0)), {"alpha": value})
    assert fit(program, CORPUS, **SHORT).parameters()["alpha"] == value


def test_a_deterministic_site_is_reported():
    def program(corpus):
        plain(corpus, numpyro.deterministic("half", 0.5))

    with pytest.warns(CrosstopicWarning, match="site 'half' is deterministic"):
        fit(program, CORPUS, **SHORT)


def extra_latent(corpus):
    plain(corpus)
    numpyro.sample("culprit", dist.Normal())


def extra_observation(corpus):
    alpha = gamma("a")
    plain(corpus, alpha)
    numpyro.sample("culprit", dist.Normal(alpha), obs=1.0)


def factor(corpus):
    numpyro.factor("culprit", (plain(corpus).topics() == 0).sum())


def subsample(corpus):
    with numpyro.plate("culprit", 10, subsample_size=2):
        pass
    plain(corpus)


def param(corpus):
    plain(corpus, numpyro.param("culprit", 0.5))


def arithmetic(corpus):
    plain(corpus, gamma("culprit") * jnp.ones(2))


def arithmetic_on_a_used_site(corpus):
    value = gamma("culprit")
    plain(corpus, alpha=2 * value, beta=value)


def numpy_arithmetic(corpus):
    plain(corpus, np.exp(gamma("culprit")))


def branch(corpus):
    plain(corpus, 1.0 if gamma("culprit") > 1 else 0.1)


def hierarchical_prior(corpus):
    plain(corpus, numpyro.sample("culprit", dist.Gamma(gamma("shape"), 1.0)))


def unknown_family(corpus):
    plain(corpus, numpyro.sample("culprit", dist.Uniform(0.1, 1.0)))


def dirichlet_alpha(corpus):
    plain(corpus, numpyro.sample("culprit", dist.Dirichlet(np.ones(2))))


def beta_sampled_by_topic(corpus):
    plain(corpus, beta=gamma("culprit", (2, 1)))


def beta_sampled_by_word(corpus):
    plain(corpus, beta=gamma("culprit", (4,)))


def raw_dirichlet(corpus):
    theta = numpyro.sample("culprit", dist.Dirichlet(np.ones(2)))
    numpyro.sample("z", dist.Categorical(theta).expand([corpus.num_tokens]))


def masked_prior(corpus):
    plain(corpus, numpyro.sample("culprit", dist.Gamma(2.0, 2.0).mask(False)))


def heavy_tailed_eta(corpus):
    eta = numpyro.sample("culprit", dist.Laplace().expand([2]).to_event(1))
    observe_responses(corpus, plain(corpus), eta)


def gamma_variance(corpus):
    observe_responses(corpus, plain(corpus), sigma2=gamma("culprit"))


def variance_as_prior(corpus):
    variance = numpyro.sample("culprit", dist.InverseGamma(2.0, 1.0))
    observe_responses(corpus, plain(corpus, variance), sigma2=variance)


def scaled_response(corpus):
    tokens = plain(corpus)
    with handlers.scale(scale=10.0):
        observe_responses(corpus, tokens, np.ones(2), 1.0)


def second_words(corpus):
    tokens, words = linked_documents(corpus, 2, 0.5), flat_words(corpus, 2, 0.1)
    observe_words(corpus, words, tokens)
    with handlers.scope(prefix="again"):
        observe_words(corpus, words, tokens)


def response_of_other_topics(corpus):
    plain(corpus)
    with handlers.scope(prefix="other"):
        tokens = independent_documents(corpus, 2, 0.5)
    observe_responses(corpus, tokens)


def reserved_name(corpus):
    plain(corpus, gamma("log_joint"))


REFUSED = [
    *(
        (program, "culprit")
        for program in (
            extra_latent,
            extra_observation,
            factor,
            subsample,
            param,
            arithmetic,
            arithmetic_on_a_used_site,
            numpy_arithmetic,
            branch,
            hierarchical_prior,
            unknown_family,
            dirichlet_alpha,
            beta_sampled_by_topic,
            beta_sampled_by_word,
            raw_dirichlet,
            masked_prior,
            heavy_tailed_eta,
            gamma_variance,
            variance_as_prior,
        )
    ),
    (scaled_response, "'responses' is scaled"),
    (second_words, "'again/words'"),
    (response_of_other_topics, "'responses' takes other topics"),
    (reserved_name, "'log_joint'"),
    (handlers.scale(plain, 0.5), "'theta' is scaled"),
    (handlers.mask(plain, np.array(False)), "'theta' is masked"),
    (handlers.uncondition(plain), "'words' must be observed"),
    (handlers.condition(plain, {"theta": np.full((3, 2), 0.5)}), "'theta' is given a value"),
    (handlers.substitute(plain, {"z": np.zeros(8, int)}), "'z' is given a value"),
    (handlers.do(plain, {"phi_en": np.full((2, 2), 0.5)}), "site '(phi_en|words)'"),
    (lambda corpus: plain(OTHER), "'words' does not describe the corpus"),
    (lambda corpus: linked_documents(corpus, 2, 0.5), "'theta' leads to no observed words"),
    (lambda corpus: None, "has no site"),
    (models.SoftLink(2, PAIR, alpha=dist.Gamma(2.0, 2.0)), "'alpha' is sampled.*both stages"),
    (models.SoftLink(2, PAIR, beta=dist.Gamma(2.0, 2.0)), "'beta' is sampled.*both stages"),
]


@pytest.mark.parametrize(("program", "message"), REFUSED)
def test_what_cannot_be_collapsed_is_refused_by_name(program, message):
    with pytest.raises(CrosstopicError, match=message):
        fit(program, CORPUS, **SHORT)


def test_a_program_inside_a_plate_is_refused():
    def program(corpus):
        with numpyro.plate("copies", 3, dim=-2):
            plain(corpus)

    with pytest.raises(CrosstopicError, match="site '"):
        fit(program, CORPUS, **SHORT)


def test_levels_must_agree_on_the_number_of_topics():
    def program(corpus):
        observe_words(corpus, flat_words(corpus, 3, 0.1), linked_documents(corpus, 2, 0.5))

    with pytest.raises(CrosstopicError, match="word level has 3 topics"):
        fit(program, CORPUS)
