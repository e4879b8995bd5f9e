"""The sites of a program's trace, which factors read their arrays and parameters from.

The program has run on abstract values, one for each latent site. Blocks pass those on untouched, so
identity tells which site feeds which. Any arithmetic on one makes a new abstract value, which is
how a dependency that the sampler cannot follow is told from a constant.

A distribution of `crosstopic.models` goes by its class's name here, so that a factor need not
import JAX.
"""

from typing import Any, NoReturn

import jax
import numpy as np

from crosstopic.corpus import Corpus, CrosstopicError
from crosstopic.corpus.internal import pieces, release, warn
from crosstopic.inference.arrays.priors import Floats, Priors
from crosstopic.models.internal import (
    FAMILIES,
    Hyperprior,
    Indices,
    document_lengths,
    hyperprior_of,
    unwrapped,
)

_ANOTHER_CORPUS = "does not describe the corpus that is being fitted"


WITH_BLOCKS = """The sampler integrates theta and phi out, so it must be told which sites they are.
With the blocks of crosstopic.models, the textbook LDA is:

    def lda(corpus):
        phi = flat_words(corpus, num_topics=20, beta=0.01)           # phi_k ~ Dirichlet(beta)
        z = independent_documents(corpus, num_topics=20, alpha=0.1)  # z ~ Categorical(theta_d)
        observe_words(corpus, phi, z)                                # w ~ Categorical(phi_z)"""


def refuse(site: str, reason: str) -> NoReturn:
    """Raise the error of a site that the samplers cannot honour."""
    raise CrosstopicError(f"the program cannot be collapsed: site '{site}' {reason}")


def _is_abstract(value: Any) -> bool:
    return any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(value))


class Sites:
    """The sites of a program. Factors take theirs from it, and a site that is left is refused.

    Attributes
    ----------
    words_site, words, tokens
        The name of the observed words, and the word and the document level that they come from.
    thetas
        The name and the distribution of each site that topics are drawn from.
    groups : (document,) array
        Which documents share one θ.
    """

    refuse = staticmethod(refuse)

    def __init__(self, trace: dict[str, Any], corpus: Corpus) -> None:
        self.corpus = corpus
        self.sites = {name: site for name, site in trace.items() if site["type"] == "sample"}
        self.unread = dict.fromkeys(self.sites)
        self.roles: dict[str, str] = {}
        self.fixed: dict[str, Floats] = {}
        self.sampled: dict[str, Hyperprior] = {}
        for name, site in trace.items():
            if site["type"] == "deterministic":
                warn(f"site '{name}' is deterministic: it changes no draw, and is not recorded")
        for name, site in self.sites.items():
            if site["scale"] is not None:
                refuse(name, "is scaled, but every count must be whole")
            if type(unwrapped(site["fn"])).__name__ == "MaskedDistribution":
                refuse(name, "is masked, but every token must count")
        self._read_words()
        self._read_topics()

    def priors(self) -> Priors:
        """Return the parameters that the factors have noted, or refuse a site that none took."""
        for name in self.unread:
            kind = type(unwrapped(self.sites[name]["fn"])).__name__
            what = "a factor" if kind == "Unit" else f"a {kind}"
            refuse(name, f"is {what} outside the blocks, and the sampler would have to ignore it")
        return Priors(self.roles, self.fixed, self.sampled)

    @staticmethod
    def is_a(distribution: Any, kind: type | str) -> bool:
        """Tell whether a distribution is of just this class, or of the models' own of this name."""
        return kind in (type(distribution), _name_of(type(distribution)))

    def same(self, site: str, found: Any, expected: Any) -> None:
        """Refuse a site unless one of its arrays is as the corpus has it."""
        if found is not expected and (_is_abstract(found) or not np.array_equal(found, expected)):
            refuse(site, _ANOTHER_CORPUS)

    def same_by_document(self, site: str, found: Any, expected: Indices) -> None:
        """Refuse a site unless each token has its document's value in one of its arrays."""
        if not self._repeats(found, expected):
            refuse(site, _ANOTHER_CORPUS)

    def _repeats(self, found: Any, values: Indices) -> bool:
        if _is_abstract(found) or np.shape(found) != (self.corpus.num_tokens,):
            return False
        lengths = document_lengths(self.corpus)
        for documents, tokens in pieces(lengths):
            if not np.array_equal(found[tokens], np.repeat(values[documents], lengths[documents])):
                return False
            release(found)
        return True

    def observed(self, kind: str) -> dict[str, Any] | None:
        """Take the first site of a kind. A second one stays unread, and is refused."""
        for name, site in self.sites.items():
            if _name_of(type(site["fn"])) == kind:
                if not site["is_observed"]:
                    refuse(name, "must be observed")
                del self.unread[name]
                return dict(site)
        return None

    def _source_of(self, value: Any) -> str | None:
        if _is_abstract(value) or isinstance(value, np.ndarray | jax.Array):
            return next((name for name, site in self.sites.items() if site["value"] is value), None)
        return None

    def latent(self, user: str, value: Any, kind: str) -> tuple[str, Any]:
        """Return the site, of the given kind, whose value the site ``user`` takes."""
        name = self._source_of(value)
        if name is None:
            refuse(user, f"must take the value of a {kind} site untouched")
        site = self.sites[name]
        if kind not in map(_name_of, type(site["fn"]).__mro__):
            refuse(name, f"is a {type(site['fn']).__name__}, not a block's {kind}")
        if site["is_observed"] or not _is_abstract(value):
            refuse(name, "is given a value, but the sampler must be free to draw or collapse it")
        self.unread.pop(name, None)
        return name, site["fn"]

    def parameter(self, user: str, role: str, value: Any) -> None:
        """Note the parameter that plays a role: a constant, or the value of a site."""
        name = self._source_of(value)
        if name is None and _is_abstract(value):
            latents = [
                each
                for each, site in self.sites.items()
                if _is_abstract(site["value"]) and not _name_of(type(site["fn"]))
            ]
            refuse(
                user,
                f"computes its {role} from a latent site ({' or '.join(latents) or 'a block'}); "
                "hand the site's value to the block untouched",
            )
        if name is not None:
            self.unread.pop(name, None)
            if _is_abstract(unwrapped(self.sites[name]["fn"])):
                refuse(name, "has a prior that depends on another latent site")
        if name is not None and _is_abstract(value):
            prior = hyperprior_of(f"site '{name}'", self.sites[name]["fn"], tuple(FAMILIES))
            self.sampled[name] = prior
        else:
            name = name or self._unused_name(role)
            try:
                self.fixed[name] = np.array(value, np.float64)
            except (TypeError, ValueError):
                raise CrosstopicError(f"{role} must hold numbers, not {value!r}") from None
        self.roles[role] = name

    def _unused_name(self, name: str) -> str:
        while name in self.sites:
            name += "_fixed"
        return name

    def share_one_name(self, roles: list[str], name: str) -> None:
        """Record one constant once, however many roles it plays."""
        for role in roles:
            if self.roles[role] not in self.sites:
                self.fixed[self._unused_name(name)] = self.fixed.pop(self.roles[role])
                self.roles[role] = self._unused_name(name)

    def _read_words(self) -> None:
        if (site := self.observed("Words")) is None:
            if self.sites:
                advice = f"leads to no observed words; use observe_words.\n{WITH_BLOCKS}"
                refuse(next(iter(self.sites)), advice)
            raise CrosstopicError(
                "the program has no site; build it from crosstopic.models' blocks"
            )
        corpus, name = self.corpus, site["name"]
        self.words_site, self.words, self.tokens = name, site["fn"].words, site["fn"].tokens
        self.num_topics = int(self.tokens.num_topics)
        self.same(name, site["value"], corpus.word_ids)
        self.same_by_document(name, self.tokens.documents, np.arange(len(corpus)))
        self.same_by_document(name, self.tokens.languages, corpus.document_languages)

    def _read_topics(self) -> None:
        corpus = self.corpus
        topics = [self.latent(self.words_site, z, "Topics") for _, z in self.tokens.parts]
        self.thetas = [self.latent(name, z.shares, "Dirichlets") for name, z in topics]
        self.groups: Indices = np.arange(len(corpus))
        if len(topics) == 1:
            name, z = topics[0]
            if self._repeats(z.rows, corpus.document_groups):
                self.groups = corpus.document_groups
            self.same_by_document(name, z.rows, self.groups)


def _name_of(kind: type) -> str | None:
    return kind.__name__ if kind.__module__.startswith("crosstopic.models.") else None
