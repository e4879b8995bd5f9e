"""Read a structure from a program, by tracing it on abstract values and without drawing."""

import numbers
import threading
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from numpyro import handlers
from numpyro.primitives import Messenger

from crosstopic.corpus import Corpus, CrosstopicError
from crosstopic.inference.arrays.schedule import Tokens
from crosstopic.inference.arrays.sites import WITH_BLOCKS, Sites, refuse
from crosstopic.inference.factors.factor import KINDS, LEVELS
from crosstopic.inference.structure import Model, Structure
from crosstopic.models.internal import (
    Backend,
    using,
)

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
                    f"untouched.\n{WITH_BLOCKS}"
                ) from error
            found.append(_structure_of(Sites(trace, corpus)))

    # The sampler is the model's only user here, so nothing outside sees the wider floats.
    with _TRACING, handlers.block(), using(_WithoutTokenPlates()), jax.enable_x64(True):
        jax.eval_shape(read, 0.0)
    found[0].check(corpus)
    return found[0]


def _structure_of(sites: Sites) -> Structure:
    """Let every known factor read its sites."""
    kinds = sorted(KINDS.values(), key=lambda kind: LEVELS.index(kind.level))
    factors = tuple(factor for kind in kinds if (factor := kind.read(sites)) is not None)
    if not any(factor.level == "prior" for factor in factors):
        name, theta = sites.thetas[-1]
        refuse(name, f"is a {type(theta).__name__}, which no DocumentPrior reads")
    tokens = Tokens.of(sites.corpus)
    return Structure(sites.num_topics, sites.groups, factors, sites.priors(), tokens)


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
            refuse(name, "subsamples, but every sweep visits every token")
        if message["type"] in ("param", "mutable"):
            refuse(name, "is a parameter to optimise; give a number or a prior instead")
        if message["type"] == "sample":
            if name in self.names:
                refuse(name, "is declared twice")
            self.names.add(name)
            self.last_site = name
            if message["value"] is None:
                kind = int if getattr(message["fn"].support, "is_discrete", False) else float
                shape = message["fn"].shape(message["kwargs"]["sample_shape"])
                message["value"] = jnp.broadcast_to(self.anchor.astype(kind), shape)
            elif isinstance(message["value"], numbers.Real):  # an array has an identity to follow
                message["value"] = np.array(message["value"], np.float64)
