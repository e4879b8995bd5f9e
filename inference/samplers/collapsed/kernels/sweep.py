"""The sweep of the whole zoo: over groups, documents and tokens, by one of four algorithms."""

from collections.abc import Callable
from functools import cache

from crosstopic.inference.kernels.compiling import Array, inlined_and_cached, kernel
from crosstopic.inference.samplers.collapsed.kernels.arrays import Flags, State, Tree, Work
from crosstopic.inference.samplers.collapsed.kernels.dense import resample_dense
from crosstopic.inference.samplers.collapsed.kernels.documents import open_group, open_language
from crosstopic.inference.samplers.collapsed.kernels.labels import open_label
from crosstopic.inference.samplers.collapsed.kernels.response import open_response
from crosstopic.inference.samplers.collapsed.kernels.scratch import work_on_stack
from crosstopic.inference.samplers.collapsed.kernels.screening import resample_screened
from crosstopic.inference.samplers.collapsed.kernels.sparse import resample_sparse
from crosstopic.inference.samplers.collapsed.kernels.summing import resample_summed
from crosstopic.inference.samplers.collapsed.kernels.words import fetch_ahead, refresh_all
from crosstopic.inference.structure.schedule import Text


def _algorithm(flags: Flags) -> Callable[..., None]:
    """Return what resamples one token in each chain."""
    if flags.screened:
        return resample_screened
    return resample_sparse if flags.sparse else resample_summed if flags.summed else resample_dense


@cache
def _group_visitor(resample: Callable[..., None]) -> Callable[..., None]:
    """Compile a visit for one algorithm, so that a first fit need not compile the others."""

    def visit(flags: Flags, text: Text, tree: Tree, state: State, work: Work, group: int) -> None:
        open_group(flags, text, state, work, group)
        for document in range(text.group_documents[group], text.group_documents[group + 1]):
            language = text.document_languages[document]
            if not flags.plain:  # then there is one chain
                if state.chi[0] > 0:
                    open_language(text, state, work, group, document)
                open_response(text, state, work, 0, document, tree.num_topics)
                open_label(text, state, work, 0, document)
            for chain in range(flags.chains):
                refresh_all(flags, tree, state, work, chain, language)
            for token in range(text.document_tokens[document], text.document_tokens[document + 1]):
                fetch_ahead(flags, text, tree, state, token)
                resample(flags, tree, state, work, language, text.words[token], token)

    return inlined_and_cached(visit, f"_{resample.__name__}")


def _name(flags: Flags) -> str:
    return "".join(f"_{name}{int(chosen)}" for name, chosen in flags._asdict().items() if chosen)


@cache
def sweep_kernel(flags: Flags) -> Callable[[Text, Tree, State, Work, Array, int], None]:
    """Return the compiled function that sweeps ``num_sweeps`` times over ``groups``."""
    chains, screened, summed = flags.chains, flags.screened, flags.summed
    visit = _group_visitor(_algorithm(flags))

    def sweep(
        text: Text, tree: Tree, state: State, work: Work, groups: Array, num_sweeps: int
    ) -> None:
        if screened:
            assert state.table.shape[2] == screened  # which also makes it a constant
            work = work_on_stack(chains, screened)
        if summed:
            assert state.table.shape[2] == work.path_sums.shape[1] == summed
        for _ in range(num_sweeps):
            for group in groups:
                visit(flags, text, tree, state, work, group)

    return kernel(sweep, _name(flags))
