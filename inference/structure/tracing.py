"""Read a structure from the trace of a program, without drawing anything.

The program runs on abstract values, one for each latent site. Blocks pass those on untouched, so
identity tells which site feeds which. Any arithmetic on one makes a new abstract value, which is
how a dependency that the sampler cannot follow is told from a constant.
"""

import numbers
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NoReturn, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from numpyro import handlers
from numpyro.primitives import Messenger

from crosstopic.corpus import Corpus, CrosstopicError
from crosstopic.corpus.internal import pieces, release, warn
from crosstopic.inference.structure import factors  # noqa: F401 (makes them known)
from crosstopic.inference.structure.checks import check_structure
from crosstopic.inference.structure.factor import KINDS, LEVELS
from crosstopic.inference.structure.model import Floats, Structure
from crosstopic.models.internal import (
    FAMILIES,
    Backend,
    Hyperprior,
    Indices,
    document_lengths,
    unwrapped,
    using,
)
from crosstopic.models.internal import distributions as typed

Model = Callable[[Corpus], Any]
_Kind = TypeVar("_Kind")
_TRACING = threading.RLock()  # NumPyro has one stack of handlers for all threads.
_ANOTHER_CORPUS = "does not describe the corpus that is being fitted"
_WITH_BLOCKS = """The sampler integrates theta and phi out, so it must be told which sites they are.
With the blocks of crosstopic.models, the textbook LDA is:

    def lda(corpus):
        phi = flat_words(corpus, num_topics=20, beta=0.01)           # phi_k ~ Dirichlet(beta)
        z = independent_documents(corpus, num_topics=20, alpha=0.1)  # z ~ Categorical(theta_d)
        observe_words(corpus, phi, z)                                # w ~ Categorical(phi_z)"""


def read_structure(model: Model, corpus: Corpus) -> Structure:
    """Return the structure of a program, or refuse it with the name of the site at fault."""
    if isinstance(model, type) or not callable(model):
        raise CrosstopicError(f"model must be a callable of a corpus, like PLTM(20), not {model!r}")
    if not isinstance(corpus, Corpus):
        raise CrosstopicError(
            f"corpus must be a Corpus, not a {type(corpus).__name__}; use Corpus(documents)"
        )
    found = []

    def read(anchor: Any) -> None:
        latents = _AbstractLatents(model, anchor)
        with jax.ensure_compile_time_eval():
            try:
                trace = handlers.trace(latents).get_trace(corpus)
            except jax.errors.JAXTypeError as error:
                raise CrosstopicError(
                    f"the program cannot be collapsed: after site '{latents.last_site}' it "
                    f"computes with a latent value ({type(error).__name__}); hand it to a block "
                    f"untouched.\n{_WITH_BLOCKS}"
                ) from error
            found.append(Trace(trace, corpus).structure())

    # The sampler is the model's only user here, so nothing outside sees the wider floats.
    with _TRACING, handlers.block(), using(_WithoutTokenPlates()), jax.enable_x64(True):
        jax.eval_shape(read, 0.0)
    check_structure(found[0], corpus)
    return found[0]


def _refuse(site: str, reason: str) -> NoReturn:
    raise CrosstopicError(f"the program cannot be collapsed: site '{site}' {reason}")


def _is_abstract(value: Any) -> bool:
    return any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(value))


class _WithoutTokenPlates(Backend):
    """NumPyro lists a plate's indices, at 8 bytes a token. Those sites have their shape anyway."""

    def plate(self, name: str, size: int) -> AbstractContextManager[Any]:
        return nullcontext() if name.endswith("tokens") else super().plate(name, size)


class _AbstractLatents(Messenger):  # type: ignore[misc]
    """Give each latent site an abstract value of its own."""

    def __init__(self, model: Model, anchor: Any) -> None:
        super().__init__(model)
        self.anchor, self.last_site = anchor, ""
        self.names: set[str] = set()

    def process_message(self, message: dict[str, Any]) -> None:
        name = message.get("name", "")
        if message["type"] == "plate" and message["args"][1] not in (None, message["args"][0]):
            _refuse(name, "subsamples, but every sweep visits every token")
        if message["type"] in ("param", "mutable"):
            _refuse(name, "is a parameter to optimise; give a number or a prior instead")
        if message["type"] == "sample":
            if name in self.names:
                _refuse(name, "is declared twice")
            self.names.add(name)
            self.last_site = name
            if message["value"] is None:
                kind = int if getattr(message["fn"].support, "is_discrete", False) else float
                shape = message["fn"].shape(message["kwargs"]["sample_shape"])
                message["value"] = jnp.broadcast_to(self.anchor.astype(kind), shape)
            elif isinstance(message["value"], numbers.Real):  # an array has an identity to follow
                message["value"] = np.array(message["value"], np.float64)


class Trace:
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

    refuse = staticmethod(_refuse)

    def __init__(self, trace: dict[str, Any], corpus: Corpus) -> None:
        self.corpus = corpus
        self.sites = {name: site for name, site in trace.items() if site["type"] == "sample"}
        self.unread = dict.fromkeys(self.sites)
        self.roles: dict[str, str] = {}
        self.fixed: dict[str, Floats] = {}
        self.sampled: dict[str, Hyperprior] = {}
        for name, site in trace.items():
            if site["type"] == "deterministic":
                message = f"site '{name}' is deterministic: it changes no draw, and is not recorded"
                warn(message, stacklevel=2)
        for name, site in self.sites.items():
            if site["scale"] is not None:
                _refuse(name, "is scaled, but every count must be whole")
            if type(unwrapped(site["fn"])).__name__ == "MaskedDistribution":
                _refuse(name, "is masked, but every token must count")
        self._read_words()
        self._read_topics()

    def structure(self) -> Structure:
        """Let every known factor read its sites."""
        kinds = sorted(KINDS.values(), key=lambda kind: LEVELS.index(kind.level))
        found = tuple(factor for kind in kinds if (factor := kind.read(self)) is not None)
        if not any(factor.level == "prior" for factor in found):
            name, theta = self.thetas[-1]
            _refuse(name, f"is a {type(theta).__name__}, which no DocumentPrior reads")
        for name in self.unread:
            kind = type(unwrapped(self.sites[name]["fn"])).__name__
            what = "a factor" if kind == "Unit" else f"a {kind}"
            _refuse(name, f"is {what} outside the blocks, and the sampler would have to ignore it")
        return Structure(self.num_topics, self.groups, found, self.roles, self.fixed, self.sampled)

    def same(self, site: str, found: Any, expected: Any) -> None:
        """Refuse a site unless one of its arrays is as the corpus has it."""
        if found is not expected and (_is_abstract(found) or not np.array_equal(found, expected)):
            _refuse(site, _ANOTHER_CORPUS)

    def same_by_document(self, site: str, found: Any, expected: Indices) -> None:
        """Refuse a site unless each token has its document's value in one of its arrays."""
        if not self._repeats(found, expected):
            _refuse(site, _ANOTHER_CORPUS)

    def _repeats(self, found: Any, values: Indices) -> bool:
        if _is_abstract(found) or np.shape(found) != (self.corpus.num_tokens,):
            return False
        lengths = document_lengths(self.corpus)
        for documents, tokens in pieces(lengths):
            if not np.array_equal(found[tokens], np.repeat(values[documents], lengths[documents])):
                return False
            release(found)
        return True

    def observed(self, kind: type) -> dict[str, Any] | None:
        """Take the first site of a kind. A second one stays unread, and is refused."""
        for name, site in self.sites.items():
            if type(site["fn"]) is kind:
                if not site["is_observed"]:
                    _refuse(name, "must be observed")
                del self.unread[name]
                return dict(site)
        return None

    def _source_of(self, value: Any) -> str | None:
        if _is_abstract(value) or isinstance(value, np.ndarray | jax.Array):
            return next((name for name, site in self.sites.items() if site["value"] is value), None)
        return None

    def latent(self, user: str, value: Any, kind: type[_Kind]) -> tuple[str, _Kind]:
        """Return the site, of the given kind, whose value the site ``user`` takes."""
        name = self._source_of(value)
        if name is None:
            _refuse(user, f"must take the value of a {kind.__name__} site untouched")
        site = self.sites[name]
        if not isinstance(site["fn"], kind):
            _refuse(name, f"is a {type(site['fn']).__name__}, not a block's {kind.__name__}")
        if site["is_observed"] or not _is_abstract(value):
            _refuse(name, "is given a value, but the sampler must be free to draw or collapse it")
        self.unread.pop(name, None)
        return name, site["fn"]

    def parameter(self, user: str, role: str, value: Any) -> None:
        """Note the parameter that plays a role: a constant, or the value of a site."""
        name = self._source_of(value)
        if name is None and _is_abstract(value):
            latents = [
                each
                for each, site in self.sites.items()
                if _is_abstract(site["value"]) and type(site["fn"]).__module__ != typed.__name__
            ]
            _refuse(
                user,
                f"computes its {role} from a latent site ({' or '.join(latents) or 'a block'}); "
                "hand the site's value to the block untouched",
            )
        if name is not None:
            self.unread.pop(name, None)
            if _is_abstract(unwrapped(self.sites[name]["fn"])):
                _refuse(name, "has a prior that depends on another latent site")
        if name is not None and _is_abstract(value):
            prior = Hyperprior.of(f"site '{name}'", self.sites[name]["fn"], tuple(FAMILIES))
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
        if (site := self.observed(typed.Words)) is None:
            if self.sites:
                advice = f"leads to no observed words; use observe_words.\n{_WITH_BLOCKS}"
                _refuse(next(iter(self.sites)), advice)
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
        topics = [self.latent(self.words_site, z, typed.Topics) for _, z in self.tokens.parts]
        self.thetas = [self.latent(name, z.shares, typed.Dirichlets) for name, z in topics]
        self.groups: Indices = np.arange(len(corpus))
        if len(topics) == 1:
            name, z = topics[0]
            if self._repeats(z.rows, corpus.document_groups):
                self.groups = corpus.document_groups
            self.same_by_document(name, z.rows, self.groups)
