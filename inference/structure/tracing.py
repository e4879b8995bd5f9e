"""Read a structure from the trace of a program, without drawing anything.

The program runs on abstract values, one for each latent site. Blocks pass those on untouched, so
identity tells which site feeds which. Any arithmetic on one makes a new abstract value, which is
how a dependency that the sampler cannot follow is told from a constant.
"""

import numbers
import threading
import warnings
from collections.abc import Callable
from typing import Any, NoReturn, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from numpyro import handlers
from numpyro.primitives import Messenger

from crosstopic.corpus import Corpus, CrosstopicError, CrosstopicWarning
from crosstopic.inference.structure.checks import check_structure, families_for
from crosstopic.inference.structure.model import Floats, Response, SoftLinks, Structure
from crosstopic.models import Forest
from crosstopic.models.internal import (
    Hyperprior,
    Indices,
    per_token,
    response_scale,
    standard_responses,
    token_documents,
    unwrapped,
)
from crosstopic.models.internal import distributions as typed

Model = Callable[[Corpus], Any]
_Kind = TypeVar("_Kind")
_TRACING = threading.RLock()  # NumPyro has one stack of handlers for all threads.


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
                    "untouched"
                ) from error
            found.append(_Reader(trace, corpus).structure())

    # The sampler is the model's only user here, so nothing outside sees the wider floats.
    with _TRACING, handlers.block(), jax.enable_x64(True):
        jax.eval_shape(read, 0.0)
    check_structure(found[0], corpus)
    return found[0]


def _refuse(site: str, reason: str) -> NoReturn:
    raise CrosstopicError(f"the program cannot be collapsed: site '{site}' {reason}")


def _is_abstract(value: Any) -> bool:
    return any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(value))


class _AbstractLatents(Messenger):  # type: ignore[misc]
    """Give each latent site an abstract value of its own."""

    def __init__(self, model: Model, anchor: Any) -> None:
        super().__init__(model)
        self.anchor, self.last_site = anchor, ""

    def process_message(self, message: dict[str, Any]) -> None:
        name = message.get("name", "")
        if message["type"] == "plate" and message["args"][1] not in (None, message["args"][0]):
            _refuse(name, "subsamples, but every sweep visits every token")
        if message["type"] in ("param", "mutable"):
            _refuse(name, "is a parameter to optimise; give a number or a prior instead")
        if message["type"] == "sample":
            self.last_site = name
            if message["value"] is None:
                kind = int if getattr(message["fn"].support, "is_discrete", False) else float
                shape = message["fn"].shape(message["kwargs"]["sample_shape"])
                message["value"] = jnp.broadcast_to(self.anchor.astype(kind), shape)
            elif isinstance(message["value"], numbers.Real):  # an array has an identity to follow
                message["value"] = np.array(message["value"], np.float64)


class _Reader:
    """Walks back from the observed words, and accounts for every site on the way."""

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
                warnings.warn(message, CrosstopicWarning, stacklevel=2)
        for name, site in self.sites.items():
            if site["scale"] is not None:
                _refuse(name, "is scaled, but every count must be whole")
            if type(unwrapped(site["fn"])).__name__ == "MaskedDistribution":
                _refuse(name, "is masked, but every token must count")

    def structure(self) -> Structure:
        if (site := self.observed(typed.Words)) is None:
            if self.sites:
                _refuse(next(iter(self.sites)), "leads to no observed words; use observe_words")
            raise CrosstopicError(
                "the program has no site; build it from crosstopic.models' blocks"
            )
        words, tokens = site["fn"].words, site["fn"].tokens
        self.same(site["name"], site["value"], self.corpus.word_ids)
        self.same(site["name"], tokens.documents, token_documents(self.corpus))
        self.same(site["name"], tokens.languages, self.by_token(self.corpus.document_languages))
        forest = self.word_level(site["name"], words)
        groups, soft_links = self.document_level(site["name"], tokens)
        self.language_factor(tokens, groups)
        response = self.response(tokens)
        for name in self.unread:
            kind = type(unwrapped(self.sites[name]["fn"])).__name__
            what = "a factor" if kind == "Unit" else f"a {kind}"
            _refuse(name, f"is {what} outside the blocks, and the sampler would have to ignore it")
        return Structure(
            tokens.num_topics,
            groups,
            forest,
            self.roles,
            self.fixed,
            self.sampled,
            soft_links,
            response,
        )

    def by_token(self, values: Indices) -> Indices:
        return per_token(self.corpus, values)

    def same(self, site: str, found: Any, expected: Any) -> None:
        if _is_abstract(found) or not np.array_equal(found, expected):
            _refuse(site, "does not describe the corpus that is being fitted")

    def observed(self, kind: type) -> dict[str, Any] | None:
        """Take the first site of a kind. A second one stays unread, and is refused."""
        for name, site in self.sites.items():
            if type(site["fn"]) is kind:
                if not site["is_observed"]:
                    _refuse(name, "must be observed")
                del self.unread[name]
                return dict(site)
        return None

    def source_of(self, value: Any) -> str | None:
        if _is_abstract(value) or isinstance(value, np.ndarray | jax.Array):
            return next((name for name, site in self.sites.items() if site["value"] is value), None)
        return None

    def latent(self, user: str, value: Any, kind: type[_Kind]) -> tuple[str, _Kind]:
        """Return the site, of the given kind, whose value the site ``user`` takes."""
        name = self.source_of(value)
        if name is None:
            _refuse(user, f"must take the value of a {kind.__name__} site untouched")
        site = self.sites[name]
        if type(site["fn"]) is not kind:
            _refuse(name, f"is a {type(site['fn']).__name__}, not a block's {kind.__name__}")
        if site["is_observed"] or not _is_abstract(value):
            _refuse(name, "is given a value, but the sampler must be free to draw or collapse it")
        self.unread.pop(name, None)
        return name, site["fn"]

    def parameter(self, user: str, role: str, value: Any) -> None:
        """Note the parameter that plays a role: a constant, or the value of a site."""
        name = self.source_of(value)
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
            prior = Hyperprior.of(f"site '{name}'", self.sites[name]["fn"], families_for(role))
            self.sampled[name] = prior
        else:
            name = name or self.unused_name(role)
            try:
                self.fixed[name] = np.array(value, np.float64)
            except (TypeError, ValueError):
                raise CrosstopicError(f"{role} must hold numbers, not {value!r}") from None
        self.roles[role] = name

    def unused_name(self, name: str) -> str:
        while name in self.sites:
            name += "_fixed"
        return name

    def word_level(self, user: str, words: typed.TopicWords) -> Forest:
        if not words.forest.is_flat:
            name, edges = self.latent(user, words.parts[0], typed.DirichletForest)
            for role in ("beta", "emission", "growth"):
                self.parameter(name, role, getattr(edges, role))
            return edges.forest
        languages = [lang for lang, own in self.corpus.vocabulary.items() if own]
        tables = [self.latent(user, part, typed.Dirichlets) for part in words.parts]
        self.same(user, len({name for name, _ in tables}), len(languages))
        for lang, (name, table) in zip(languages, tables, strict=True):
            self.parameter(name, f"beta_{lang}", table.concentration)
        if all(table.concentration is tables[0][1].concentration for _, table in tables):
            self.share_one_name([f"beta_{lang}" for lang in languages], "beta")
        return words.forest

    def share_one_name(self, roles: list[str], name: str) -> None:
        """Record one constant once, however many roles it plays."""
        for role in roles:
            if self.roles[role] not in self.sites:
                self.fixed[self.unused_name(name)] = self.fixed.pop(self.roles[role])
                self.roles[role] = self.unused_name(name)

    def document_level(
        self, user: str, tokens: typed.TokenTopics
    ) -> tuple[Indices, SoftLinks | None]:
        name, topics = self.latent(user, tokens.parts[0][1], typed.Topics)
        shares_name, shares = self.latent(name, topics.shares, typed.Dirichlets)
        self.parameter(shares_name, "alpha", shares.concentration)
        independent = np.arange(len(self.corpus))
        if len(tokens.parts) == 1:
            if np.array_equal(topics.rows, self.by_token(self.corpus.document_groups)):
                return self.corpus.document_groups, None
            self.same(name, topics.rows, self.by_token(independent))
            return independent, None
        name, topics = self.latent(user, tokens.parts[1][1], typed.Topics)
        _, borrowing = self.latent(name, topics.shares, typed.SoftLinkedDirichlets)
        source = int(self.corpus.document_languages[borrowing.source_documents[0]])
        return independent, SoftLinks(borrowing.links, source, borrowing.source_sweeps)

    def language_factor(self, tokens: typed.TokenTopics, groups: Indices) -> None:
        if (site := self.observed(typed.Languages)) is None:
            return
        if site["fn"].topics is not tokens.parts[0][1]:
            _refuse(site["name"], "takes other topics than the words do")
        self.same(site["name"], site["fn"].groups, self.by_token(groups))
        name, shares = self.latent(site["name"], site["fn"].shares, typed.LanguageShares)
        self.parameter(name, "chi", shares.chi)

    def response(self, tokens: typed.TokenTopics) -> Response | None:
        if (site := self.observed(typed.Responses)) is None:
            return None
        if site["fn"].tokens is not tokens:
            _refuse(site["name"], "takes other topics than the words do")
        values = standard_responses(self.corpus)
        self.same(site["name"], site["value"], values[~np.isnan(values)])
        self.same(site["name"], site["fn"].rated, np.flatnonzero(~np.isnan(values)))
        for role in ("eta", "sigma2"):
            self.parameter(site["name"], role, getattr(site["fn"], role))
        return Response(values, *response_scale(self.corpus))
