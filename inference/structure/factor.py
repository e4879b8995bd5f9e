"""What a factor of the conditional owns. Each has one module in `factors`."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from crosstopic.corpus import Corpus, CrosstopicError
from crosstopic.models.internal import LARGEST_PRIOR, POSITIVE_FAMILIES, SMALLEST_PRIOR, Indices

if TYPE_CHECKING:
    from crosstopic.inference.structure.counts import Tallies
    from crosstopic.inference.structure.layout import Layout
    from crosstopic.inference.structure.model import Floats, Structure, Values
    from crosstopic.inference.structure.pairing.side import Side
    from crosstopic.inference.structure.schedule import Schedule
    from crosstopic.inference.structure.tracing import Trace

LEVELS = ("word", "prior", "document", "response")
"""A structure has one factor of each of the first two levels, and any of the others."""

KINDS: dict[str, type[Factor]] = {}
"""Every factor whose module has been imported, by the name that it is saved under."""


@dataclass(frozen=True)
class Role:
    """A part that a parameter plays in a factor. By default, one positive concentration.

    Attributes
    ----------
    shape
        What a fixed value broadcasts to.
    sampled_shapes
        The shapes that a sampled value may have.
    families
        The priors that it can be sampled under.
    sliced
        Whether it is slice-sampled against the factor's term. If not, the factor draws it.
    start
        The limits of the value that a chain starts from.
    axes
        The names of a sampled value's axes.
    """

    shape: tuple[int, ...] = ()
    sampled_shapes: tuple[tuple[int, ...], ...] = ((),)
    families: tuple[str, ...] = POSITIVE_FAMILIES
    sliced: bool = True
    start: tuple[float, float] = (SMALLEST_PRIOR, LARGEST_PRIOR)
    axes: tuple[str, ...] = ("topic",)

    @property
    def positive(self) -> bool:
        """Whether its values must be positive. If not, they must have the whole ``shape``."""
        return "Normal" not in self.families


class Factor:
    """One factor of the collapsed joint. Subclasses are frozen dataclasses of plain arrays.

    Wherever a method takes ``parameters``, they are the values of all roles, fixed or sampled.

    Attributes
    ----------
    kind
        The name in a saved fit. Setting it makes a subclass known to `fit` and `load`.
    level
        ``"word"``, ``"prior"``, ``"document"`` or ``"response"``.
    saved_arrays, saved_settings
        The fields that are saved as arrays, and as JSON.
    """

    kind: ClassVar[str]
    level: ClassVar[str]
    saved_arrays: ClassVar[tuple[str, ...]] = ()
    saved_settings: ClassVar[tuple[str, ...]] = ()

    def __init_subclass__(cls) -> None:
        if "kind" in vars(cls):
            KINDS[cls.kind] = cls

    @classmethod
    def read(cls, trace: Trace) -> Self | None:
        """Return the factor and note its parameters, or None if the program has no such block."""
        raise TypeError(f"{cls.__name__} must say how it is read")

    def roles(self, structure: Structure) -> dict[str, Role]:
        """Return the roles of its parameters, by name."""
        return {}

    def axis_labels(self) -> dict[str, list[str]]:
        """Return the labels along its roles' axes, other than the topics."""
        return {}

    def check(self, structure: Structure, corpus: Corpus) -> None:
        """Refuse arrays that do not fit the corpus. Compiled code trusts what passes."""

    def advice(self, layout: Layout) -> str | None:
        """Return a warning about the settings, before the first sweep."""
        return None

    def reach(self, role: str, corpus: Corpus) -> NDArray[np.bool_]:
        """Return the (document,) mask of those whose terms hold a role's value."""
        return np.ones(len(corpus), bool)

    def log_term(self, tallies: Tallies, parameters: Values) -> float:
        """Return its term of the collapsed log joint."""
        raise TypeError(f"{type(self).__name__} must have a term of the log joint")

    def jax_term(self, layout: Layout, topics: Any, paths: Any, parameters: Any) -> Any:
        """Return `log_term` of (token,) assignments in JAX, for NUTS to differentiate."""
        raise CrosstopicError(f"NUTS cannot sample the parameters of the {self.kind} factor")

    def likelihood_by_topic(
        self, tallies: Tallies, value: Floats, generator: np.random.Generator
    ) -> Callable[[Floats], Any]:
        """Return a log likelihood of a (topic,) concentration with a separate term for each."""
        raise TypeError(f"{type(self).__name__} samples no concentration by topic")

    def draw(
        self, tallies: Tallies, parameters: Values, generator: np.random.Generator
    ) -> dict[str, Floats]:
        """Update the sampled roles that are not sliced, and return their new values by role."""
        return {}

    def kernel_inputs(self, schedule: Schedule, parameters: Values) -> dict[str, Any]:
        """Return the arrays that the sweeps weigh tokens by, named as in their state."""
        return {}

    def document_weights(
        self, tallies: Tallies, parameters: Values, documents: Indices, in_group: Any, in_cell: Any
    ) -> Any:
        """Return its (document, topic) part of D[k], given counts of the groups and the cells."""
        return 1.0

    def token_weights(self, tallies: Tallies, parameters: Values, positions: Indices) -> Any:
        """Return its (token, topic) part of Y[k]."""
        return 1.0

    def pairing_scores(self, side: Side, parameters: Values) -> Any:
        """Return the (j, k) gain of its term if one language's topic j were given the number k.

        This only guides the swap move, so it may be rough. But renumbering that language's topics
        must do no more than reorder the rows, and add a constant to each.
        """
        return 0.0

    def saved(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        """Return the settings and the arrays that a saved fit holds."""
        settings = {name: getattr(self, name) for name in self.saved_settings}
        return settings, {name: getattr(self, name) for name in self.saved_arrays}

    @classmethod
    def restored(
        cls, settings: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]], corpus: Corpus
    ) -> Self:
        """Undo `saved`."""
        fields = {name: settings[name] for name in cls.saved_settings}
        return cls(**fields, **{name: arrays[name] for name in cls.saved_arrays})
