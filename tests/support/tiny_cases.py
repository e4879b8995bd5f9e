"""Tiny problems that cover the zoo, each as a program and as its oracle."""

import itertools
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numba
import numpy as np
import tiny
from enumeration import Oracle, literal_soft_links

from crosstopic import models
from crosstopic.inference.collapsed.sampler import CollapsedSampler
from crosstopic.inference.collapsed.sweep import sweep_kernel
from crosstopic.inference.mcmc.starts import random_chain
from crosstopic.inference.partial.sampler import PartialBatch
from crosstopic.inference.program import read_structure
from crosstopic.inference.samplers.moves import moves_for
from crosstopic.models.forest.background import with_background

_LEVELS = {
    "LDA": "independent",
    "WordTransfer": "independent",
    "CBiLDA": "comparable",
    "SoftLink": "soft",
}


@dataclass(eq=False)
class Case:
    """``kind`` is a class of the zoo, or a document level for a program that has no class."""

    kind: str
    lines: list[str]
    lexicon: Any = None
    num_topics: int = 2
    alpha: Any = None
    beta: Any = 0.4
    extras: dict[str, Any] = field(default_factory=dict)
    forest_options: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self):
        if self.alpha is None:
            self.alpha = np.linspace(0.3, 0.9, self.num_topics)
        self.level = _LEVELS.get(self.kind, "linked" if self.kind in tiny.ZOO else self.kind)
        self.has_forest = self.lexicon is not None and self.kind != "SoftLink"
        if self.has_forest:
            self.extras = {"emission": 0.3, "growth": 2.0, **self.extras}

    @cached_property
    def corpus(self):
        return tiny.corpus(*self.lines)

    @cached_property
    def model(self):
        if self.kind not in tiny.ZOO:
            return self._program
        priors = {"alpha": self.alpha, "beta": self.beta, **self.extras, **self.forest_options}
        if self.kind == "SoftLink":
            priors["source"] = "en"
        return tiny.zoo_model(self.kind, self.num_topics, self.lexicon, **priors)

    @cached_property
    def structure(self):
        return read_structure(self.model, self.corpus)

    @cached_property
    def oracle(self):
        soft = self.level == "soft"
        return Oracle(
            self.corpus,
            self.num_topics,
            self.alpha,
            self.beta,
            linked=self.level in ("linked", "comparable"),
            links=literal_soft_links(self.corpus, self.lexicon, "en") if soft else None,
            forest=self._forest(),
            **self.extras,
        )

    def _forest(self):
        build = partial(models.build_forest, self.lexicon, self.corpus, **self.forest_options)
        if not self.has_forest:
            forest = None
        elif self.extras["emission"] is None:
            forest = build(emission_by_frequency=True).with_fixed_emission()
        else:
            forest = build()
        if share := self.extras.get("background"):
            return with_background(forest or models.Forest.flat(self.corpus), self.corpus, share)
        return forest

    def sampler(self, sparse=None, path_chance=None):
        return CollapsedSampler(self.structure, sparse, path_chance)

    def statistics(self, probabilities):
        """Use the whole state, unless it has so many likely values that it would take too long."""
        if np.sqrt(probabilities).sum() ** 2 < 70:
            return [lambda rows: rows]
        size = self.corpus.num_tokens
        pairs = itertools.combinations(range(size), 2)
        columns = [range(size), *([i, j, size + i, size + j] for i, j in pairs)]
        return [lambda rows, chosen=list(chosen): rows[:, chosen] for chosen in columns]

    def _program(self, corpus):
        size, extras = self.num_topics, self.extras
        if self.has_forest:
            scales = {name: extras[name] for name in ("emission", "growth")}
            words = models.forest_words(corpus, size, self.beta, self.lexicon, **scales)
        else:
            words = models.flat_words(corpus, size, self.beta)
        if self.level == "comparable":
            tokens = models.comparable_documents(corpus, size, self.alpha, extras["chi"])
        elif self.level == "soft":
            tokens = models.soft_linked_documents(corpus, size, self.alpha, self.lexicon, "en", 5)
        else:
            tokens = models.independent_documents(corpus, size, self.alpha)
        models.observe_words(corpus, words, tokens)
        if "target" in extras:
            models.observe_labels(corpus, tokens, extras["eta"])
        elif "eta" in extras:
            models.observe_responses(corpus, tokens, extras["eta"], extras["sigma2"])


def state_of(chain):
    return np.concatenate([chain.topics, chain.paths]).astype(int)


def batch_of(sampler, num_chains=1, seed=0):
    return sampler.load([random_chain(sampler.structure, seed, each) for each in range(num_chains)])


def sweeper(batch, moves):
    """Return a function that sweeps once.

    Numba takes ten times as long to find the arguments' types as to sweep a tiny corpus, so a
    collapsed kernel is entered directly.
    """
    if moves or isinstance(batch, PartialBatch) or batch.flags.background:
        return partial(batch.sweep, 1, moves)
    arguments = batch.schedule.text, batch.sampler.tree, batch.state, batch.work, batch.groups, 1
    kernel = sweep_kernel(batch.flags)
    return partial(kernel.compile(tuple(map(numba.typeof, arguments))), *arguments)


def drawer(batch, moves=None):
    """Return a function that sweeps for at least n more states, one chain's after the other's."""
    order, is_partial = np.argsort(batch.schedule.tokens), isinstance(batch, PartialBatch)
    moves = moves_for(batch.structure) if moves is None else moves
    sweep_once = sweeper(batch, moves)

    def assignments():
        if is_partial:
            return [each[None] for each in batch.assignments()]
        for position in range(len(batch) * batch.flags.background):
            batch.counts(position)  # which gives the background's tokens their topics
        return batch.state.topics, batch.state.paths

    def draw(size):
        sweeps = -(-size // len(batch))
        topics, paths = (np.empty((sweeps, *each.shape), np.int16) for each in assignments())
        for sweep in range(sweeps):
            sweep_once()
            topics[sweep], paths[sweep] = assignments()
        parts = [part[..., order] for part in (topics, paths) if part.size]
        return np.concatenate(np.concatenate(parts, axis=-1).swapaxes(0, 1))

    batch.sweep(20, moves)
    return draw


PAIR = tiny.lexicon("en:a de:x")
AMBIGUOUS = tiny.lexicon("en:a de:x", "en:a de:y")
SYNONYMS = tiny.lexicon("en:a,b de:x", "en:a de:x")
# Concept 3 has two parents, concept 1 is an inner node with words, and concept 0 has no word.
DIAMOND = tiny.lexicon("", "en:a de:x", "en:b de:x", "en:b de:y", parents=[[], [0], [0], [1, 2]])
PARTIAL = tiny.lexicon("en:a de:x es:u", "en:a de:y", "de:x es:v")
FIXED = {"emission": None}
_BACKGROUND = {"background": 0.3}
_RESPONSE = {"eta": np.array([-1.2, 0.8]), "sigma2": 0.7}
_LABELS = {"target": "label", "eta": np.array([[2.5, -1.0, 0.3], [-2.0, 1.5, 0.0]])}
_SEEDS = {"seeds": {"one": {"en": ["a"], "de": ["y"]}, "two": {"en": ["b"], "de": ["y"]}}}
_SEEDED = np.array([[2.0, 0.2, 0.3, 0.3], [0.2, 0.2, 1.5, 0.1]])

CASES = {
    "lda": Case("LDA", ["en#1: a a b", "de#1: x y"]),
    "pltm": Case("PLTM", ["en#1: a b", "en#2: a", "de#1: x", "de#2: y"]),
    "small alpha": Case("PLTM", ["en#1: a b", "de#1: x y", "en: a"], alpha=0.05, beta=0.1),
    "small beta": Case("PLTM", ["en#1: a b a", "de#1: x y"], beta=0.04),
    "extreme priors": Case(
        "PLTM", ["en: a", "en#1: b", "de#1: x"], None, 3, [1e10, 2e9, 5e9], 1e-10
    ),
    "missing translation": Case("PLTM", ["en#1: a", "es#1: u", "de#1: x", "en#2: b", "de#2: y"]),
    "repeated language": Case("PLTM", ["en#1: a", "de#1: x y", "en#1:", "en#1: b", "en: a"]),
    "beta by word": Case("PLTM", ["en#1: a b a", "de#1: x y"], beta=np.array([2, 0.2, 0.1, 1])),
    "beta by language": Case("PLTM", ["en#1: a b a", "de#1: x y"], beta=np.array([2, 2, 0.1, 0.1])),
    "seeded beta": Case("PLTM", ["en#1: a b a", "de#1: x y"], beta=_SEEDED),
    "several concepts": Case("WordTransfer", ["en: a b", "de: x y"], AMBIGUOUS),
    "synonyms": Case("WordTransfer", ["en: a b a", "de: x"], SYNONYMS, extras={"emission": 0.1}),
    "private paths": Case(
        "WordTransfer", ["en: a b", "de: x y"], PAIR, forest_options={"private_paths": True}
    ),
    "fixed emission": Case("WordTransfer", ["en: a b a", "de: x"], SYNONYMS, extras=FIXED),
    "fixed emission, private paths and seeds": Case(
        "TreePLTM",
        ["en#1: a b", "de#1: x y"],
        tiny.lexicon("en:a,b de:x"),
        extras=FIXED | _SEEDS,
        forest_options={"private_paths": True},
    ),
    "fixed emission in a hierarchy": Case(
        "MLSLDA",
        ["en=1: a b", "de=2: x y"],
        tiny.lexicon("en:a,b de:x", "en:a de:y", parents=[[], [0]]),
        extras=FIXED | _RESPONSE,
    ),
    "background": Case("WordTransfer", ["en: a b", "de: x y"], PAIR, extras=FIXED | _BACKGROUND),
    "background with links and seeds": Case(
        "TreePLTM", ["en#1: a b", "de#1: x y"], AMBIGUOUS, extras=FIXED | _BACKGROUND | _SEEDS
    ),
    "background of flat words with seeds": Case(
        "CBiLDA", ["en#1: a b", "de#1: x y"], extras=_BACKGROUND | _SEEDS | {"chi": 0.5}
    ),
    "background with synonyms and a response": Case(
        "MLSLDA", ["en=1: a b", "de=2: x"], SYNONYMS, extras=_BACKGROUND | _RESPONSE
    ),
    "hierarchy": Case("WordTransfer", ["en: a b", "de: x y"], DIAMOND),
    "partial coverage": Case("WordTransfer", ["en: a", "de: x y", "es: u v w"], PARTIAL),
    "tree pltm": Case("TreePLTM", ["en#1: a b", "de#1: x", "de: y"], AMBIGUOUS),
    "response": Case("MLSLDA", ["en#1=1: a b", "de#1=4: x y", "en: a", "de=9:"], extras=_RESPONSE),
    "one-token responses": Case(
        "MLSLDA", ["en=1: a", "en=2: a", "en=4: b", "en=3: b"], extras=_RESPONSE
    ),
    # The residual moves a little with each token, so the kernel corrects instead of renewing.
    "mild response": Case(
        "MLSLDA", ["en=1: a b a b a", "en=2:"], extras={**_RESPONSE, "sigma2": 0.34}
    ),
    # Topics 1 and 2 explain the responses almost equally well, and topic 0 not at all.
    "tiny variance": Case(
        "MLSLDA",
        ["en=1: a", "en=3: a b", "en: b"],
        num_topics=3,
        extras={"eta": np.array([-40.0, 0.5, 0.5001]), "sigma2": 1e-4},
    ),
    "forest response": Case("MLSLDA", ["en=1: a b", "de=2: x y"], AMBIGUOUS, extras=_RESPONSE),
    "labels": Case(
        "MLSLDA", ["en#1@q: a b a", "de#1@p: x", "en: a", "de@r: y", "de@s:"], extras=_LABELS
    ),
    "forest labels": Case(
        "MLSLDA", ["en@q: a b", "de@p: x", "de@r: y"], AMBIGUOUS, extras=_LABELS | _SEEDS
    ),
    "seed words": Case("PLTM", ["en#1: a b a", "de#1: x y"], extras=_SEEDS),
    "seed words in a hierarchy": Case(
        "WordTransfer", ["en: a b", "de: x y"], DIAMOND, extras=_SEEDS
    ),
    "seed words among synonyms": Case(
        "WordTransfer", ["en: a b", "de: x y"], SYNONYMS, extras=_SEEDS
    ),
    "seeded beta and seed words": Case(
        "PLTM", ["en#1: a b a", "de#1: x y"], beta=_SEEDED, extras=_SEEDS
    ),
    "cbilda": Case(
        "CBiLDA", ["en#1: a", "de#1: x y", "en#1: b", "de#2: x", "en#2:"], extras={"chi": 0.5}
    ),
    "cbilda in three languages": Case(
        "CBiLDA", ["en#1: a", "de#1: x", "es#1: u", "en#2: b", "es#2: v"], extras={"chi": 0.6}
    ),
    "comparable ontology response": Case(
        "comparable", ["en#1=1: a b", "de#1=2: x y"], DIAMOND, extras={"chi": 0.5, **_RESPONSE}
    ),
    "seeded response": Case(
        "independent", ["en#1=1: a b a", "de#1=2: x y"], beta=_SEEDED, extras=_RESPONSE
    ),
}
SOFT_CASES = {
    "soft links": Case("SoftLink", ["de: x y", "en: a b", "de: y z", "en: a c"], PAIR),
    "soft links with a background": Case(
        "SoftLink", ["de: x y", "en: a b", "en: a"], PAIR, extras=_BACKGROUND
    ),
    "soft links with forest and response": Case(
        "soft", ["en=1: a b", "de=2: x y", "en: a"], AMBIGUOUS, extras=_RESPONSE
    ),
}


def draws_of_all_kernels():
    """Return many states of the lockstep kernel and of the forest kernels, with wide rows."""
    lines = ["en#1=1: " + "a a b " * 10, "de#1=2: " + "x y " * 10]
    flat = Case("PLTM", lines, num_topics=20).sampler()
    extras = {"eta": np.linspace(-2, 2, 20), "sigma2": 0.3}
    forest = Case("MLSLDA", lines, DIAMOND + SYNONYMS, 20, extras=extras)
    samplers = [batch_of(flat, 2), *(batch_of(forest.sampler(each)) for each in (True, False))]
    samplers.append(batch_of(Case("TreePLTM", lines, SYNONYMS, 20, extras=FIXED).sampler()))
    return [drawer(sampler)(300).tolist() for sampler in samplers]
