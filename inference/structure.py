"""A model on its corpus: factors and priors. Nothing after this sees the program."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, cast

import numpy as np

from crosstopic.corpus import Corpus, CrosstopicError
from crosstopic.inference.arrays.checks import MAX_TOKENS, check_indices, require
from crosstopic.inference.arrays.counts import Counts
from crosstopic.inference.arrays.history import RESERVED_NAMES
from crosstopic.inference.arrays.layout import Layout
from crosstopic.inference.arrays.priors import Floats, Priors, Role, Values
from crosstopic.inference.arrays.schedule import Tokens
from crosstopic.inference.factors.documents import DocumentPrior
from crosstopic.inference.factors.factor import LEVELS, Factor
from crosstopic.inference.factors.target import Target
from crosstopic.inference.factors.words import WordLevel
from crosstopic.models import Forest
from crosstopic.models.internal import Indices, check_num_topics

Model = Callable[[Corpus], Any]
"""A program, which `read_structure` turns into a `Structure`."""


def name_of(model: Model) -> str:
    """Return the name of a function, or of an object's class."""
    return getattr(model, "__name__", type(model).__name__)


@dataclass(frozen=True, eq=False)
class Structure:
    """The documents' groups, the factors in the order of their levels, and the priors."""

    num_topics: int
    groups: Indices  # (document,)
    factors: tuple[Factor, ...]
    priors: Priors
    tokens: Tokens = field(compare=False)

    def __reduce__(self) -> tuple[Any, ...]:
        return Structure, (self.num_topics, self.groups, self.factors, self.priors, self.tokens)

    @cached_property
    def layout(self) -> Layout:
        """The same as plain arrays, which is all that factors and kernels see."""
        return Layout(
            num_topics=int(self.num_topics),  # Numba takes no NumPy integer as a constant
            tokens=self.tokens,
            groups=self.groups,
            alpha_rows=self.document_prior.rows_of(len(self.groups)),
            links=self.document_prior.borrowing(),
            forest=self.forest,
            seed_words=self.words.seed_words,
            excess=self.words.excess(self.priors.parameters({}), self.num_topics),
            priors=self.priors,
        )

    @property
    def words(self) -> WordLevel:
        """The factor of the word level."""
        return cast(WordLevel, self.factors[0])

    @property
    def document_prior(self) -> DocumentPrior:
        """The factor that gives each group its α."""
        return cast(DocumentPrior, self.factors[1])

    @property
    def target(self) -> Target | None:
        """The factor of what the topics predict, if there is one."""
        return next((each for each in self.factors if isinstance(each, Target)), None)

    @property
    def forest(self) -> Forest:
        """The forest of the word level."""
        return self.words.forest

    @property
    def soft_links(self) -> Any:
        """The factor of soft links, or None."""
        prior = getattr(self.document_prior, "original", self.document_prior)  # if merged
        return prior if prior.kind == "soft_links" else None

    @property
    def response(self) -> Any:
        """The factor of numeric responses, or None."""
        return self.factor("response")

    @property
    def labels(self) -> Any:
        """The factor of class labels, or None."""
        return self.factor("labels")

    def factor(self, kind: str) -> Any:
        """Return the factor of a kind, or None."""
        return next((each for each in self.factors if each.kind == kind), None)

    def at_level(self, level: str) -> list[Factor]:
        """Return the factors of a level."""
        return [each for each in self.factors if each.level == level]

    def factors_of(self, *names: str) -> list[Factor]:
        """Return the factors whose terms hold some parameters."""
        owners = (self.owners[role][0] for name in names for role in self.priors.roles_of(name))
        return list(dict.fromkeys(owners))

    @cached_property
    def owners(self) -> dict[str, tuple[Factor, Role]]:
        """Each role's factor and description."""
        return {
            name: (factor, role)
            for factor in self.factors
            for name, role in factor.roles(self.num_topics).items()
        }

    def role_of(self, name: str) -> Role:
        """Return the description of a parameter's first role."""
        return self.owners[self.priors.roles_of(name)[0]][1]

    def axes_of(self, name: str) -> tuple[str, ...]:
        """Return the names of a sampled parameter's axes."""
        return self.role_of(name).axes[: len(self.priors.sampled[name].shape)]

    def axis_labels(self) -> dict[str, list[str]]:
        """Return the labels along the parameters' axes, other than the topics."""
        return {
            axis: each for factor in self.factors for axis, each in factor.axis_labels().items()
        }

    def starting_values(self) -> dict[str, Floats]:
        """Return where each sampled parameter starts."""
        sampled = self.priors.sampled
        return {name: self.role_of(name).start_under(sampled[name]) for name in sampled}

    def alpha(self, values: Values) -> Floats:
        """Return the (topic,) α; where documents differ, the mean of its distinct values."""
        return np.asarray(self.document_prior.table(self.priors.parameters(values)).mean(axis=0))

    def row_priors(self, values: Values) -> Floats:
        """Return `Layout.row_priors`, given a chain's sampled values."""
        return self.layout.row_priors(self.words.edge_priors(self.priors.parameters(values)))

    def log_joint(self, counts: Counts, values: Values) -> float:
        """Return the collapsed log p(words, topics, paths, targets | sampled values)."""
        parameters = self.priors.parameters(values)
        return float(sum(counts.total(factor.log_term, parameters) for factor in self.factors))

    def check(self, corpus: Corpus) -> None:
        """Refuse a structure that does not fit its corpus, or that the sweeps cannot run."""
        check_num_topics(self.num_topics)
        if not 0 < (size := corpus.num_tokens) <= MAX_TOKENS:
            raise CrosstopicError(f"a corpus needs 1 to {MAX_TOKENS:,} tokens, not {size}")
        check_indices(self.groups, len(corpus), len(corpus), "link groups")
        levels = [factor.level for factor in self.factors]
        require(levels[:2] == list(LEVELS[:2]) and set(levels[2:]) <= set(LEVELS[2:]), "factors")
        require(len({factor.kind for factor in self.factors}) == len(levels), "factors")
        require(levels.count("target") <= 1, "factors")
        for factor in self.factors:
            factor.check(corpus, self.num_topics)
        self._check_priors()
        self.document_prior.check_rows(self.groups, self.priors)
        self._check_stages(corpus)

    def check_chain(self, topics: Any, paths: Any) -> None:
        """Refuse assignments that do not fit."""
        forest, words = self.forest, self.tokens.words
        check_indices(topics, len(words), self.num_topics, "topic assignments")
        size = 0 if forest.is_flat else len(words)
        check_indices(paths, size, len(forest.path_words), "path assignments")
        require(forest.is_flat or forest.path_words[paths] == words, "path assignments")

    def _check_priors(self) -> None:
        priors = self.priors
        require(set(self.owners) == set(priors.roles), "parameters")
        names = sorted([*priors.fixed, *priors.sampled])
        require(names == sorted(set(priors.roles.values())), "parameters")
        for role, name in priors.roles.items():
            description = self.owners[role][1]
            if name in priors.fixed:
                description.check_fixed(name, priors.fixed[name])
                continue
            description.check_sampled(name, priors.sampled[name])
            if not description.sliced and len(roles := priors.roles_of(name)) > 1:
                raise CrosstopicError(
                    f"site '{name}' serves as {' and as '.join(roles)}; give each its own"
                )
            if name in (*RESERVED_NAMES, *self.axis_labels()):
                raise CrosstopicError(f"site '{name}' has a name that the trace uses; rename it")

    def _check_stages(self, corpus: Corpus) -> None:
        if (stages := self.document_prior.stages(corpus.document_languages)) is None:
            return
        for name in self.priors.sampled:
            roles = self.priors.roles_of(name)
            reached = np.any([self.owners[role][0].reach(role, corpus) for role in roles], axis=0)
            if len(np.unique(stages[0][reached])) > 1:
                raise CrosstopicError(
                    f"site '{name}' is sampled and is shared by both stages of soft links, which "
                    "are fitted one after the other; fix its value (beta may be sampled by "
                    "language)"
                )
