"""The label factor, Y[k] = softmax(η z̄)[label] with the token in k, as a Metropolis test.

The weights leave Y out, so the topic drawn from them is a proposal, and is accepted with the
probability Y[new] / Y[old]. That costs nothing for a token that stays, and never grows with K.
"""

import math

from crosstopic.inference.kernels.compiling import inlined
from crosstopic.inference.kernels.draws import uniform
from crosstopic.inference.samplers.collapsed.kernels.arrays import State, Work
from crosstopic.inference.structure.schedule import Text


@inlined
def _total_after(state: State, work: Work, chain: int, old: int, new: int, column: int) -> float:
    change = state.class_eta[chain, new, column] - state.class_eta[chain, old, column]
    return float(work.class_totals[chain, column] + change)


@inlined
def _log_likelihood(state: State, work: Work, chain: int, old: int, new: int) -> float:
    """Return the log probability of the label, with one token moved from ``old`` to ``new``."""
    label, highest, odds = work.label[chain], -math.inf, 0.0
    for column in range(work.class_totals.shape[1]):
        highest = max(highest, _total_after(state, work, chain, old, new, column))
    for column in range(work.class_totals.shape[1]):
        gap = _total_after(state, work, chain, old, new, column) - highest
        odds += math.exp(gap * label["per_token"])
    own = _total_after(state, work, chain, old, new, label["observed"]) - highest
    return float(own * label["per_token"] - math.log(odds))


@inlined
def open_label(text: Text, state: State, work: Work, chain: int, document: int) -> None:
    """Sum each class's η over a labelled document's tokens."""
    label = work.label[chain]
    label["observed"] = state.labels[chain, document]
    if label["observed"] < 0:
        return
    first, stop = text.document_tokens[document], text.document_tokens[document + 1]
    for column in range(work.class_totals.shape[1]):
        total = 0.0
        for token in range(first, stop):
            total += state.class_eta[chain, state.topics[chain, token], column]
        work.class_totals[chain, column] = total
    label["per_token"] = 1.0 / (stop - first)
    label["log_likelihood"] = _log_likelihood(state, work, chain, 0, 0)


@inlined
def move_in_label(state: State, work: Work, chain: int, old: int, new: int) -> bool:
    """Test a token's move to another topic and, if it passes, follow it."""
    label = work.label[chain]
    if label["observed"] < 0 or new == old:
        return True
    proposed = _log_likelihood(state, work, chain, old, new)
    gain = proposed - label["log_likelihood"]
    if gain < 0 and uniform(state.generator, chain) >= math.exp(gain):
        return False
    for column in range(work.class_totals.shape[1]):
        work.class_totals[chain, column] = _total_after(state, work, chain, old, new, column)
    label["log_likelihood"] = proposed
    return True
