"""Before the first sweep of `fit` or of an adapter: read the program, and check the options."""

import numpy as np

from crosstopic.corpus import Corpus, CrosstopicError
from crosstopic.corpus.internal import warn
from crosstopic.inference.holding_back import read_holding_back
from crosstopic.inference.results.fits import Fit, chain_view, run_of
from crosstopic.inference.results.naming import renamed
from crosstopic.inference.running.options import Options
from crosstopic.inference.running.starts import linked_across_languages
from crosstopic.inference.samplers.choosing import useful_moves
from crosstopic.inference.structure.history import History
from crosstopic.inference.structure.layout import Layout
from crosstopic.inference.structure.model import Tokens
from crosstopic.inference.structure.run import FROM_A_FIT, Run
from crosstopic.inference.structure.tracing import Model


def plan_run(model: Model, corpus: Corpus, options: Options) -> Run:
    """Return a run without chains."""
    structure, pairs, untied = read_holding_back(model, corpus, options.hold_back, options.seed)
    layout, init = Layout(structure, Tokens.of(corpus)), options.init
    if "paths" in options.keep and layout.structure.forest.is_flat:
        raise CrosstopicError("there are no paths to keep, since the model has no lexicon")
    if isinstance(init, Fit) and init.num_topics != layout.num_topics:
        raise CrosstopicError(
            f"init has {init.num_topics} topics, but the model has {layout.num_topics}"
        )
    if init == "linked" and not linked_across_languages(layout).any():
        raise CrosstopicError("init='linked' needs a model that links documents across languages")
    if isinstance(init, Fit) and options.hold_back and chain_view(init).transfer_levels:
        earlier = run_of(init)
        if not all(map(np.array_equal, (earlier.held_pairs, earlier.untied), (pairs, untied))):
            warn(
                "init may have seen what hold_back keeps from this fit, so alignment can call too "
                "many topics shared; give both fits the same hold_back and seed",
                stacklevel=4,
            )
    seeds = layout.structure.words.seed_words
    names = {topic: name for topic, name in enumerate(seeds.names if seeds else ()) if name}
    for factor in layout.structure.factors:
        if advice := factor.advice(layout):
            warn(advice, stacklevel=4)
    return Run(
        model_name=name_of(model),
        corpus=corpus,
        layout=layout,
        chains=(),
        history=History.empty(0),
        num_sweeps=0,
        planned_sweeps=options.num_sweeps,
        record_every=options.record_every,
        keep=tuple(options.keep),
        seed=options.seed,
        sampler=options.sampler,
        until=options.until,
        topic_names=renamed({}, names, layout.num_topics),
        hold_back=options.hold_back,
        held_pairs=pairs,
        untied=untied,
        start=FROM_A_FIT if isinstance(init, Fit) else init,
        moves=useful_moves(layout, options.moves or ()),
    )


def name_of(model: Model) -> str:
    """Return the name of a function, or of an object's class."""
    return getattr(model, "__name__", type(model).__name__)
