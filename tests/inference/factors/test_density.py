"""The collapsed log joint and the conditionals, against the oracle and the NumPyro program."""

from dataclasses import replace

import jax
import numpy as np
import pytest
from numpyro.infer.util import log_density
from scipy import special, stats
from tiny_cases import CASES, SOFT_CASES, state_of

from crosstopic.inference import fit
from crosstopic.inference.arrays.counts import Counts
from crosstopic.inference.mcmc.starts import random_chain
from crosstopic.inference.results.fit import sweep_estimate

pytestmark = pytest.mark.filterwarnings("ignore::crosstopic.corpus.errors.CrosstopicWarning")
ALL = CASES | SOFT_CASES


def chain_in(structure, state):
    size = len(structure.tokens.words)
    return replace(random_chain(structure, 0, 0), topics=state[:size], paths=state[size:])


def collapsed(structure, state):
    return structure.log_joint(Counts.of(structure.layout, chain_in(structure, state)), {})


def random_starts(case):
    result = fit(case.model, case.corpus, num_sweeps=0, num_chains=4, init="random")
    return result, [state_of(sweep_estimate(result, chain).chain) for chain in range(4)]


def normalised(weights):
    return weights / weights.sum(axis=-1, keepdims=True)


@pytest.mark.parametrize("name", ALL)
def test_a_fit_reads_its_chains_as_the_oracle_does(name):
    oracle = ALL[name].oracle
    result, states = random_starts(ALL[name])
    np.testing.assert_allclose(result.log_joint, oracle.log_joint(states), rtol=1e-10)
    # The source of soft links is drawn in a stage of its own, which no link reaches.
    is_source = result.corpus.tokens().lang == "en"
    stages = [replace(oracle, links=None) if source else oracle for source in is_source]
    assert result.best_chain == np.argmax(result.log_joint)
    for chain, state in enumerate(states):
        exact = np.array([stage.conditional(state, token) for token, stage in enumerate(stages)])
        np.testing.assert_allclose(result.conditionals(chain=chain), exact, atol=1e-8)
        np.testing.assert_allclose(result.conditionals([2, 0], chain), exact[[2, 0]], atol=1e-8)

        levels = result.levels(chain=chain)
        product = normalised(levels.document * levels.word * levels.response)
        np.testing.assert_allclose(product, exact, atol=1e-8)

        words = np.unique(oracle.words)[::-1]
        means = [exact[oracle.words == word].mean(0) for word in words]
        found = sweep_estimate(result, chain).mean_conditionals(words)
        np.testing.assert_allclose(found, means, atol=1e-8)

        tables = [result.topic_word(lang, chain) for lang in result.corpus.languages]
        filler = result.forest.background if oracle.background else 0
        tables = filler + (1 - oracle.background) * np.hstack(tables)
        np.testing.assert_allclose(tables, oracle.topic_word(state), rtol=1e-6)


@pytest.mark.parametrize("name", ALL)
def test_foreign_factors_leave_out_the_own_language(name):
    oracle = ALL[name].oracle
    result, states = random_starts(ALL[name])
    state, levels, size = states[0], result.levels(chain=0), len(oracle.words)
    paths = oracle.words if oracle.forest is None else state[size:]
    one_hot = np.eye(oracle.num_topics)[state[:size]]
    for token in range(size):
        foreign = oracle.languages != oracle.languages[token]
        in_group = oracle.groups == oracle.groups[token]
        weights = 1.0 * (foreign & in_group)
        if oracle.links is not None:
            weights = oracle.links[oracle.documents[token], oracle.documents]
        counts = weights @ one_hot
        document = counts + oracle.alpha
        if oracle.chi is not None:
            document /= counts + len(set(oracle.languages[in_group])) * oracle.chi
        np.testing.assert_allclose(levels.foreign_document[token], normalised(document))
        assert levels.document_sees_foreign[token] == weights.any()

        edges = one_hot[foreign].T @ oracle.path_edges[paths[foreign]]
        urns = edges + oracle.edge_priors
        shares = urns / (urns @ (oracle.edge_nodes[:, None] == oracle.edge_nodes))
        own = oracle.paths_of(oracle.words[token])
        own_paths = oracle.path_edges[own]
        word = np.exp(np.log(shares) @ own_paths.T) @ oracle.path_emission[own]
        np.testing.assert_allclose(levels.foreign_word[token], normalised(word), rtol=1e-6)
        assert levels.word_sees_foreign[token] == (edges @ own_paths.T).any()


def dirichlets(values, parameters, segments):
    """Return the log density of rows that each hold one Dirichlet for each segment."""
    return sum(
        stats.dirichlet.logpdf(value[segments == segment], row[segments == segment])
        for value, row in zip(values, parameters, strict=True)
        for segment in set(segments)
        if (segments == segment).sum() > 1
    )


def random_simplices(generator, rows, segments):
    values = generator.uniform(0.2, 1, (rows, len(segments)))
    return values / (values @ (segments[:, None] == segments))


@pytest.mark.parametrize(
    "name",
    [
        "lda",
        "missing translation",
        "seeded beta",
        "hierarchy",
        "partial coverage",
        "tree pltm",
        "response",
        "forest response",
        "labels",
        "forest labels",
        "seed words",
        "cbilda",
        "comparable ontology response",
        "soft links",
    ],
)
def test_the_log_joint_is_the_programs_density_with_the_dirichlets_integrated_out(name):
    """Chib's identity: p(w, z, θ, φ) = Σ over paths of p(w, z, paths) p(θ, φ | w, z, paths)."""
    case, generator = ALL[name], np.random.default_rng(1)
    oracle, corpus, size = case.oracle, case.corpus, case.corpus.num_tokens
    topics = generator.permutation(np.arange(size) % case.num_topics)
    one_hot = np.eye(case.num_topics)[topics]

    num_groups = corpus.document_groups.max() + 1 if oracle.linked else len(corpus)
    counts = np.eye(num_groups)[oracle.groups].T @ one_hot
    borrowed = 0 if oracle.links is None else oracle.links @ counts
    whole = np.zeros(case.num_topics, int)
    theta = random_simplices(generator, num_groups, whole)
    rest = dirichlets(theta, counts + borrowed + oracle.alpha, whole)
    sites = {"theta": theta, "z": topics}
    if oracle.links is not None:
        english = corpus.document_languages == corpus.languages.index("en")
        sites = {}
        for side, chosen in (("source", english), ("target", ~english)):
            sites |= {f"theta_{side}": theta[chosen], f"z_{side}": topics[chosen[oracle.documents]]}
    if oracle.chi is not None:
        pairs = np.column_stack([oracle.groups, oracle.languages])
        cells, token_cells = np.unique(pairs, axis=0, return_inverse=True)
        sites["psi"] = random_simplices(generator, case.num_topics, cells[:, 0])
        in_cells = one_hot.T @ np.eye(len(cells))[token_cells]
        rest += dirichlets(sites["psi"], in_cells + oracle.chi, cells[:, 0])

    edges = random_simplices(generator, case.num_topics, oracle.edge_nodes)
    if case.has_forest:
        sites["forest"] = edges
    else:
        for position, lang in enumerate(corpus.languages):
            sites[f"phi_{lang}"] = edges[:, oracle.edge_nodes == position]
    terms, states = [], oracle.states()
    for state in states[(states[:, :size] == topics).all(1)]:
        taken = oracle.path_edges[state[size:] if case.has_forest else oracle.words]
        urns = oracle.edge_priors + one_hot.T @ taken
        terms.append(collapsed(case.structure, state) + dirichlets(edges, urns, oracle.edge_nodes))

    with jax.enable_x64(True):
        program = jax.jit(lambda values: log_density(case.model, (corpus,), {}, values)[0])
        assert float(program(sites)) == pytest.approx(special.logsumexp(terms) + rest, abs=1e-9)


@pytest.mark.parametrize(
    "name", ["pltm", "fixed emission", "hierarchy", "seed words among synonyms"]
)
def test_both_kernels_keep_the_same_counts(name):
    case = CASES[name]
    for state in case.oracle.states()[::7]:
        exact = case.oracle.log_joint(state)[0]
        for sparse in (True, False):
            batch = case.sampler(sparse).load([chain_in(case.structure, state)])
            assert batch.log_joint(0) == pytest.approx(exact, abs=1e-9)
