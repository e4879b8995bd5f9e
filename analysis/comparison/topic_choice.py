"""`choose_topics`: fit one model at several K, and recommend one."""

import dataclasses
import html
from collections.abc import Callable, Iterable
from concurrent.futures import Executor
from functools import partial
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import pandas as pd

from crosstopic.analysis.comparison.grid import Grid, Job
from crosstopic.analysis.comparison.recommendation import SizeScores, recommend, scores_at
from crosstopic.analysis.comparison.splits import Split, apart, carve, given_split
from crosstopic.analysis.measures.estimates import FEWEST_GROUPS
from crosstopic.analysis.measures.inputs import as_list
from crosstopic.analysis.plots.sizes import plot_sizes
from crosstopic.corpus import Corpus, CrosstopicError
from crosstopic.corpus.internal import Documents, StrPath
from crosstopic.inference.internal import Model, whole_number
from crosstopic.models.internal import document_lengths

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_WANTED = "model must be a model of the zoo, its class, or a function from K to a model"


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class TopicChoice:
    """What `choose_topics` found.

    Attributes
    ----------
    table : DataFrame
        A row for each K. ``heldout`` is the log-likelihood per token of half a held-out document,
        given its other half, and ``heldout_error`` is the 95% error of its gap to the recommended
        K's. ``coherence`` and ``exclusivity`` are means of `topic_quality`. ``stability`` is the
        mean of `Posterior.stability`, and ``recurring`` counts `Posterior.recurring`. Then come
        ``readable``, which says if the K was a candidate, ``seconds`` and any ``error``.
    recommended : int
        The K to use.
    reason : str
        Why, in words.
    notes : tuple of str
        The sizes of the split, and any caveats.
    """

    table: pd.DataFrame
    recommended: int
    reason: str
    notes: tuple[str, ...]

    def plot(self, figure: "Figure | None" = None) -> "Figure":
        """Draw the four measures against K, in a new figure or in the given one."""
        return plot_sizes(self.table, self.recommended, figure)

    def __repr__(self) -> str:
        table = self.table.drop(columns=["seconds", "error"]).to_string(float_format="%.3f")
        return "\n".join([table, "", self.reason, *self.notes])

    def _repr_html_(self) -> str:
        lines = "".join(f"<p>{html.escape(line)}</p>" for line in (self.reason, *self.notes))
        return f"{self.table.round(3).to_html(border=0)}{lines}"


def choose_topics(
    model: Model | Callable[[int], Model],
    documents: Documents,
    topics: Iterable[int] = (5, 10, 20, 40, 80),
    *,
    test: Documents | None = None,
    reference: Documents | None = None,
    num_sweeps: int = 1000,
    store: StrPath | None = None,
    executor: Executor | None = None,
    **options: Any,
) -> TopicChoice:
    """Fit a model at several numbers of topics, and recommend one. One language is enough.

    Of the K whose topics are readable, it takes the smallest that predicts held-out documents
    about as well as any.

    Parameters
    ----------
    model
        A model of the zoo, whose own K is replaced; its class; or a function from K to a model.
    documents
        A seeded fifth of their link groups is held out. Rows that a ``split`` column marks as
        ``test`` or ``reference`` are not used, so they can still judge the final model.
    topics
        Two or more values of K. Steps of a factor of two are fine enough.
    test
        Documents to hold out in place of that fifth.
    reference
        Documents for coherence, in place of the training documents.
    store, executor
        As in `compare`.
    num_sweeps, **options
        The options of `fit`, with two chains or more, and those of `Corpus`.

    Examples
    --------
    >>> from crosstopic.corpus import sample_documents
    >>> from crosstopic.models import LDA
    >>> choice = choose_topics(LDA(1), sample_documents(["en"]), [2, 10], num_sweeps=50)
    >>> choice.recommended
    10
    """
    sizes = sorted({whole_number("topics", each, 1) for each in as_list(topics)})
    if len(sizes) < 2:
        raise CrosstopicError("topics needs two or more values to choose from, as in [10, 20, 40]")
    models = [_with_topics(model, size) for size in sizes]
    num_sweeps = whole_number("num_sweeps", num_sweeps, 1)
    options = {"record_every": min(10, max(1, num_sweeps // 20))} | options
    grid = Grid(store, num_sweeps=num_sweeps, executor=executor, **options)
    if grid.options.num_chains < 2:
        raise CrosstopicError("stability compares chains, so num_chains must be 2 or more")
    corpus, held_out, note = _parted(documents, test, grid)
    measure = partial(scores_at, test=held_out, reference=reference, seed=grid.seed)
    jobs = grid.run([Job(each, corpus, (num_sweeps,), measure) for each in models])
    found: dict[int, SizeScores] = {}
    failed: dict[int, str] = {}
    for size, job in zip(sizes, jobs, strict=True):
        if job.error is None:
            found[size] = job.measured[num_sweeps]
        else:
            failed[size] = str(job.error)
    if not found:
        raise CrosstopicError(f"every fit failed; with K = {sizes[0]}: {failed[sizes[0]]}")
    table, best, reason, caveats = recommend(found)
    table = table.reindex(pd.Index(sizes, name="topics"))
    table["seconds"] = [job.seconds for job in jobs]
    table["error"] = [failed.get(size, "") for size in sizes]
    notes = [*caveats, *(f"K = {size} failed: {why}" for size, why in failed.items()), note]
    return TopicChoice(table, best, reason, tuple(notes))


def _with_topics(model: Any, size: int) -> Model:
    """Return the model with K topics."""
    try:
        if dataclasses.is_dataclass(model) and not isinstance(model, type):
            made: Any = dataclasses.replace(model, num_topics=size)
        else:
            made = model(size)
    except (TypeError, AttributeError) as error:
        raise CrosstopicError(f"{_WANTED}; with K = {size}, it raised: {error}") from error
    if not callable(made):
        raise CrosstopicError(f"{_WANTED}; with K = {size}, it returned {made!r:.40}")
    return cast(Model, made)


def _parted(documents: Documents, test: Documents | None, grid: Grid) -> tuple[Corpus, Corpus, str]:
    """Return the training corpus, the held-out documents in its vocabulary, and their sizes."""
    if isinstance(documents, Corpus):
        raise CrosstopicError(
            "choose_topics makes a corpus of the training part itself: pass corpus.documents, and "
            "the options of Corpus"
        )
    split = given_split(documents, test=test)
    train, held_out = carve(split.train, grid.seed) if test is None else (split.train, split.test)
    parted = apart(Split(train, split.reference, held_out))
    train, held_out = parted.train, parted.test
    corpus = Corpus(train, **grid.corpus_options)
    encoded = corpus.encode(held_out[held_out["lang"].isin(corpus.languages)])
    groups = len(np.unique(encoded.document_groups[document_lengths(encoded) > 0]))
    if groups < FEWEST_GROUPS:
        raise CrosstopicError(
            f"choosing K takes {FEWEST_GROUPS} held-out documents or links with words of the "
            f"training documents, but there are {groups}"
        )
    note = f"There are {len(train):,} training documents, and {len(encoded):,} held-out ones."
    if unused := len(split.reference) + len(split.test) * (test is None):
        note += f" The {unused:,} that are marked as test or reference were not used."
    return corpus, encoded, f"{note} {parted.note}".rstrip()
