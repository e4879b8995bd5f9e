"""What every algorithm does around its own weighing and drawing: remove a token, and add it."""

from collections.abc import Callable

from crosstopic.inference.kernels.compiling import inlined
from crosstopic.inference.samplers.collapsed.kernels.arrays import (
    ATTEMPTS,
    Flags,
    State,
    Tree,
    Work,
)
from crosstopic.inference.samplers.collapsed.kernels.documents import count_in_group
from crosstopic.inference.samplers.collapsed.kernels.labels import move_in_label
from crosstopic.inference.samplers.collapsed.kernels.response import (
    count_in_response,
    renew_tilt,
    response_accepts,
    tilt_is_stale,
)
from crosstopic.inference.samplers.collapsed.kernels.words import (
    count_in_table,
    refresh_all,
    refresh_topic,
)


def resampler(
    name: str, weigh: Callable[..., int], draw: Callable[..., bool]
) -> Callable[..., None]:
    """Compile the Gibbs step of a lone chain whose counts are all in dense rows."""

    def resample(
        flags: Flags, tree: Tree, state: State, work: Work, language: int, word: int, token: int
    ) -> None:
        path, topic = remove(flags, tree, state, work, language, word, token, 0)
        filled = weigh(flags, tree, state, work, language, word)
        for _ in range(ATTEMPTS):
            if draw(flags, tree, state, work, word, filled) and accepts(flags, state, work, 0):
                if may_leave(flags, state, work, 0, topic):
                    path, topic = assign(flags, state, work, word, token, 0)
                break
        count(flags, tree, state, work, 0, language, path, topic, 1)

    resample.__name__ = resample.__qualname__ = name
    return inlined(resample)


@inlined
def remove(
    flags: Flags,
    tree: Tree,
    state: State,
    work: Work,
    language: int,
    word: int,
    token: int,
    chain: int,
) -> tuple[int, int]:
    """Take a token out of all counts, and return its path and its topic."""
    path, topic = word if flags.flat else state.paths[chain, token], state.topics[chain, token]
    count(flags, tree, state, work, chain, language, path, topic, -1)
    if not flags.plain and tilt_is_stale(work, chain):
        renew_tilt(state, work, chain, tree.num_topics)
        refresh_all(flags, tree, state, work, chain, language)
    return path, topic


@inlined
def accepts(flags: Flags, state: State, work: Work, chain: int) -> bool:
    """Correct the choice for a factor that the weights hold only roughly."""
    return flags.plain or response_accepts(state, work, chain, work.choice[chain]["topic"])


@inlined
def may_leave(flags: Flags, state: State, work: Work, chain: int, topic: int) -> bool:
    """Test the choice against a factor that the weights leave out. If it fails, the token stays."""
    return flags.plain or move_in_label(state, work, chain, topic, work.choice[chain]["topic"])


@inlined
def assign(
    flags: Flags, state: State, work: Work, word: int, token: int, chain: int
) -> tuple[int, int]:
    """Give a token the path and the topic that were chosen, and return them."""
    choice = work.choice[chain]
    state.topics[chain, token] = choice["topic"]
    if not flags.flat:
        state.paths[chain, token] = choice["path"]
    return word if flags.flat else choice["path"], choice["topic"]


@inlined
def count(
    flags: Flags,
    tree: Tree,
    state: State,
    work: Work,
    chain: int,
    language: int,
    path: int,
    topic: int,
    change: int,
) -> None:
    """Add ``change`` tokens of a path and a topic to the counts of every factor."""
    count_in_group(flags, work, chain, topic, change)
    if not flags.plain:
        count_in_response(state, work, chain, topic, change)
    count_in_table(flags, tree, state, chain, language, path, topic, change)
    refresh_topic(flags, tree, state, work, chain, language, topic)
