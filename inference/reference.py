"""The Gibbs sweep of the whole zoo in plain Python, to check the kernels against.

It is slow, and no fit runs it. The tests hold every kernel's draws to its `conditional`.
"""

import math
import random
from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from crosstopic.inference.arrays.chain import Chain
from crosstopic.inference.arrays.priors import Values
from crosstopic.inference.results.fit import Fit, sweep_estimate
from crosstopic.inference.structure import Structure

Path = tuple[tuple[Hashable, Hashable], ...]
"""The (node, edge) steps from a language's root to a word. A flat word has one step."""

TopicCounts = Counter[tuple[Hashable, int]]
"""``n[row, k]`` tokens of a document, group, group and language, node or edge have the topic k."""


@dataclass
class Token:
    """One occurrence of a word."""

    document: Hashable
    group: Hashable  # the documents that share one θ
    language: Hashable
    paths: Mapping[Path, float]  # all that lead to its word, with their fixed emission or else 1
    topic: int
    path: Path


@dataclass
class Model:
    """The priors. One that a model lacks is None, or empty."""

    num_topics: int
    alpha: Mapping[Hashable, Sequence[float]]  # by group and topic
    beta: Mapping[Hashable, Sequence[float]]  # by edge and topic; a node's is its edges' sum
    links: Mapping[Hashable, Mapping[Hashable, float]]  # each group's soft links δ to documents
    chi: float | None
    num_languages: Mapping[Hashable, int]  # by group
    log_likelihood: Callable[[Hashable, list[int]], float] | None  # of a document's topic counts


def sweep(tokens: Sequence[Token], n: TopicCounts, model: Model, generator: random.Random) -> None:
    """Remove each token, weigh its choices, draw one, and add the token there."""
    for token in tokens:
        count(token, n, -1)
        chances = conditional(token, n, model)
        [(token.topic, token.path)] = generator.choices(list(chances), list(chances.values()))
        count(token, n, +1)


def count(token: Token, n: TopicCounts, change: int) -> None:
    """Add ``change`` to every count that a token is in."""
    on_path = [row for step in token.path for row in step]
    for row in [token.document, token.group, (token.group, token.language), *on_path]:
        n[row, token.topic] += change


def conditional(token: Token, n: TopicCounts, model: Model) -> dict[tuple[int, Path], float]:
    """Return the probability of each topic and path for a token that ``n`` leaves out."""
    g, topics, logs = token.group, range(model.num_topics), {}
    for k in topics:
        # Equation 1's first factor: n[g, k] counts the document and those that are linked to it.
        document = n[g, k] + model.alpha[g][k]
        document += sum(delta * n[source, k] for source, delta in model.links[g].items())
        if model.chi is not None:  # C-BiLDA
            in_language = n[(g, token.language), k] + model.chi
            document *= in_language / (n[g, k] + model.num_languages[g] * model.chi)
        target = 0.0
        if model.log_likelihood is not None:  # of a response or a label
            with_token = [n[token.document, j] + (j == k) for j in topics]
            target = model.log_likelihood(token.document, with_token)
        for path, emission in token.paths.items():
            # Equation 1's second factor, once for each step.
            word = emission * math.prod(
                (n[edge, k] + model.beta[edge][k]) / (n[node, k] + model.beta[node][k])
                for node, edge in path
            )
            logs[k, path] = math.log(document * word) + target
    highest = max(logs.values())
    weights = {choice: math.exp(log - highest) for choice, log in logs.items()}
    total = sum(weights.values())
    return {choice: weight / total for choice, weight in weights.items()}


def from_fit(result: Fit, chain: int | None = None) -> tuple[list[Token], TopicCounts, Model]:
    """Return a chain's last sweep as plain Python, with the tokens of ``corpus.tokens()``."""
    last = sweep_estimate(result, chain)
    tokens = tokens_of(last.structure, last.chain)
    return tokens, counts_of(tokens), model_of(last.structure, last.chain.values)


def counts_of(tokens: Sequence[Token]) -> TopicCounts:
    """Count tokens."""
    n: TopicCounts = Counter()
    for token in tokens:
        count(token, n, +1)
    return n


def tokens_of(structure: Structure, chain: Chain) -> list[Token]:
    """Return a chain's tokens."""
    forest, text = structure.forest, structure.tokens
    steps = [(("node", int(forest.edge_nodes[e])), ("edge", e)) for e in forest.step_edges.tolist()]
    paths = [tuple(steps[first:stop]) for first, stop in pairwise(forest.path_steps)]
    documents = np.repeat(np.arange(len(text.lengths)), text.lengths).tolist()
    taken = text.words if forest.is_flat else chain.paths
    return [
        Token(
            document=("document", document),
            group=("group", int(structure.groups[document])),
            language=forest.languages[text.document_languages[document]],
            paths={
                paths[each]: float(forest.path_factors[each])
                for each in range(*forest.word_paths[word : word + 2])
            },
            topic=int(topic),
            path=paths[path],
        )
        for document, word, topic, path in zip(
            documents, text.words, chain.topics, taken, strict=True
        )
    ]


def model_of(structure: Structure, values: Values) -> Model:
    """Return a structure's priors, given a chain's sampled values."""
    layout, parameters = structure.layout, structure.priors.parameters(values)
    groups = [("group", group) for group in structure.groups.tolist()]
    alpha = structure.document_prior.by_document(parameters, len(groups)).tolist()
    edges = structure.words.edge_priors(parameters)[:, None] + layout.excess.toarray()
    nodes = np.zeros((layout.num_nodes, layout.num_topics))
    np.add.at(nodes, layout.forest.edge_nodes, edges)
    beta: dict[Hashable, Sequence[float]] = {}
    for kind, table in (("edge", edges), ("node", nodes)):
        beta |= {(kind, number): row for number, row in enumerate(table.tolist())}
    links: dict[Hashable, dict[Hashable, float]] = {group: {} for group in groups}
    for (row, source), delta in () if layout.links is None else layout.links.todok().items():
        links[groups[row]]["document", int(source)] = float(delta)
    languages = zip(groups, layout.tokens.document_languages, layout.tokens.lengths, strict=True)
    present = {(group, language) for group, language, length in languages if length}
    return Model(
        num_topics=layout.num_topics,
        alpha=dict(zip(groups, alpha, strict=True)),
        beta=beta,
        links=links,
        chi=float(parameters["chi"]) if "chi" in parameters else None,
        num_languages=Counter(group for group, _ in present),
        log_likelihood=_log_likelihood_of(structure, parameters),
    )


def _log_likelihood_of(
    structure: Structure, parameters: Values
) -> Callable[[Hashable, list[int]], float] | None:
    if (target := structure.target) is None:
        return None
    eta = parameters["eta"].reshape(structure.num_topics, -1)
    values: dict[Hashable, float] = {("document", d): y for d, y in enumerate(target.targets)}

    def log_likelihood(document: Hashable, counts: list[int]) -> float:
        if math.isnan(values[document]):
            return 0.0
        scores = np.array([counts]) @ eta / sum(counts)
        return float(target.log_likelihoods(scores, np.array([values[document]]), parameters)[0])

    return log_likelihood
