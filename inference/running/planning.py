"""Before the first sweep of `fit` or of an adapter: read the program, and check the options."""

import warnings
from collections.abc import Iterable

from crosstopic.corpus import Corpus, CrosstopicError, CrosstopicWarning
from crosstopic.inference.results.fits import Fit
from crosstopic.inference.running.starts import linked_across_languages
from crosstopic.inference.structure.checks import whole_number
from crosstopic.inference.structure.history import KEEPABLE, History
from crosstopic.inference.structure.layout import Layout
from crosstopic.inference.structure.model import Tokens
from crosstopic.inference.structure.run import Run
from crosstopic.inference.structure.tracing import Model, read_structure


def plan_run(
    model: Model, corpus: Corpus, num_sweeps: int, seed: int, record_every: int, keep: Iterable[str]
) -> Run:
    """Return a run without chains."""
    keep = kept_names(keep)
    if unknown := [name for name in keep if name not in KEEPABLE]:
        raise CrosstopicError(f"keep takes {' and '.join(KEEPABLE)}, not {unknown[0]!r}")
    structure = read_structure(model, corpus)
    if "paths" in keep and structure.forest.is_flat:
        raise CrosstopicError("there are no paths to keep, since the model has no lexicon")
    return Run(
        model_name=name_of(model),
        corpus=corpus,
        layout=Layout(structure, Tokens.of(corpus)),
        chains=(),
        history=History.empty(0),
        num_sweeps=0,
        planned_sweeps=whole_number("num_sweeps", num_sweeps, 0),
        record_every=whole_number("record_every", record_every, 1),
        keep=keep,
        seed=whole_number("seed", seed, 0),
    )


def kept_names(keep: Iterable[str] | None) -> tuple[str, ...]:
    """Return ``keep``, which may be one name or None, as distinct names."""
    return (keep,) if isinstance(keep, str) else tuple(dict.fromkeys(keep or ()))


def name_of(model: Model) -> str:
    """Return the name of a function, or of an object's class."""
    return getattr(model, "__name__", type(model).__name__)


def check_start(layout: Layout, init: str | Fit) -> None:
    """Refuse an ``init`` that does not suit the model."""
    if isinstance(init, Fit):
        if init.num_topics != layout.num_topics:
            raise CrosstopicError(
                f"init has {init.num_topics} topics, but the model has {layout.num_topics}"
            )
    elif not isinstance(init, str) or init not in ("auto", "linked", "random"):
        raise CrosstopicError(f"init must be 'auto', 'linked', 'random' or a Fit, not {init!r}")
    elif init == "linked" and not linked_across_languages(layout).any():
        raise CrosstopicError("init='linked' needs a model that links documents across languages")


def warn_of_repelling_languages(layout: Layout) -> None:
    """Warn if C-BiLDA's priors push linked documents apart."""
    structure = layout.structure
    sizes = layout.schedule.text.group_languages
    names = structure.roles["alpha"], structure.roles.get("chi")
    if not set(names) <= set(structure.fixed) or sizes.max() < 2:
        return
    alpha, limit = structure.alpha({}).max(), sizes[sizes > 1].min() * structure.value("chi", {})
    if alpha > limit:
        warnings.warn(
            f"transfer is negative: alpha ({alpha:g}) exceeds chi times a group's languages "
            f"({limit:g}), so a topic in one document repels its partners; raise chi or lower "
            "alpha",
            CrosstopicWarning,
            stacklevel=3,
        )
