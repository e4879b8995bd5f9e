"""The target's factor Y[k], in two exact ways that never cost K exponentials for a token.

A response has Y[k] = exp(a_k (v - a_k / 2) / σ²), and its residual v moves a little with every
token. The weights hold Y at a *reference* residual, and a drawn topic is accepted with the
probability that corrects for the difference. That is rejection sampling. The reference is renewed
before the correction grows large.

Any other target is left out of the weights. So the topic drawn from them is a proposal, which a
Metropolis test accepts with the probability Y[new] / Y[old].
"""

import math

from crosstopic.inference.arrays.schedule import Text
from crosstopic.inference.collapsed.arrays import State, Work
from crosstopic.inference.kernels.compiler import inlined
from crosstopic.inference.kernels.draws import uniform
from crosstopic.inference.kernels.regression import NORMAL, log_likelihood, moved_total

_LARGEST_CORRECTION = 0.5  # at least exp(-0.5) of the draws are accepted
_LOG_NEGLIGIBLE = -60.0  # below this, a factor would only make slow subnormal numbers


@inlined
def renew_tilt(state: State, work: Work, chain: int, num_topics: int) -> None:
    """Compute Y at the present residual, scaled to a largest value of 1 so that none overflows."""
    response = work.response[chain]
    response["reference"] = response["residual"]
    # Up to a constant, log Y[k] is -(a_k - v)² / 2σ².
    nearest = math.inf
    for topic in range(num_topics):
        gap = state.eta[chain, topic, 0] * response["per_token"] - response["residual"]
        nearest = min(nearest, gap * gap)
    for topic in range(num_topics):
        gap = state.eta[chain, topic, 0] * response["per_token"] - response["residual"]
        log_factor = (nearest - gap * gap) * response["precision"] / 2
        work.tilt[chain, topic] = math.exp(log_factor) if log_factor > _LOG_NEGLIGIBLE else 0.0


@inlined
def open_response(
    text: Text, state: State, work: Work, chain: int, document: int, num_topics: int
) -> None:
    """Find a document's residual. Without a response every a_k is zero, and Y is 1."""
    response = work.response[chain]
    if state.likelihood[chain] != NORMAL or math.isnan(state.targets[chain, document]):
        response["per_token"] = response["lowest"] = response["highest"] = 0.0
        for topic in range(num_topics):
            work.tilt[chain, topic] = 1
        return
    first, stop = text.document_tokens[document], text.document_tokens[document + 1]
    total, lowest, highest = 0.0, math.inf, -math.inf
    for token in range(first, stop):
        total += state.eta[chain, state.topics[chain, token], 0]
    for topic in range(num_topics):
        lowest = min(lowest, state.eta[chain, topic, 0])
        highest = max(highest, state.eta[chain, topic, 0])
    per_token = 1.0 / (stop - first)
    response["per_token"], response["precision"] = per_token, 1.0 / state.variance[chain]
    response["lowest"], response["highest"] = lowest * per_token, highest * per_token
    response["residual"] = state.targets[chain, document] - total * per_token
    renew_tilt(state, work, chain, num_topics)


@inlined
def count_in_response(state: State, work: Work, chain: int, topic: int, change: int) -> None:
    """Move the residual as a token joins or leaves a topic."""
    response = work.response[chain]
    response["residual"] -= change * state.eta[chain, topic, 0] * response["per_token"]


@inlined
def tilt_is_stale(work: Work, chain: int) -> bool:
    """Tell whether the residual has moved so far that too many draws would be rejected."""
    response = work.response[chain]
    drift = abs(response["residual"] - response["reference"]) * response["precision"]
    return bool(drift * (response["highest"] - response["lowest"]) > _LARGEST_CORRECTION)


@inlined
def response_accepts(state: State, work: Work, chain: int, topic: int) -> bool:
    """Accept a topic with a probability proportional to its true Y over its tilt."""
    response = work.response[chain]
    if response["per_token"] == 0:
        return True
    drift = (response["residual"] - response["reference"]) * response["precision"]
    favoured = max(drift * response["lowest"], drift * response["highest"])
    log_ratio = drift * state.eta[chain, topic, 0] * response["per_token"] - favoured
    chance = uniform(state.generator, chain)
    return bool(chance < 1 + log_ratio or chance < math.exp(log_ratio))


@inlined
def _log_likelihood(state: State, work: Work, chain: int, old: int, new: int) -> float:
    target, totals, eta = work.target[chain], work.totals[chain], state.eta[chain]
    kind, variance = state.likelihood[chain], state.variance[chain]
    return log_likelihood(
        kind, target["value"], variance, totals, eta, old, new, target["per_token"]
    )


@inlined
def open_target(text: Text, state: State, work: Work, chain: int, document: int) -> None:
    """Sum η over a document's tokens, if its moves are to be tested."""
    target = work.target[chain]
    is_tested = state.likelihood[chain] != NORMAL
    target["value"] = state.targets[chain, document] if is_tested else math.nan
    if math.isnan(target["value"]):
        return
    first, stop = text.document_tokens[document], text.document_tokens[document + 1]
    for column in range(work.totals.shape[1]):
        total = 0.0
        for token in range(first, stop):
            total += state.eta[chain, state.topics[chain, token], column]
        work.totals[chain, column] = total
    target["per_token"] = 1.0 / (stop - first)
    target["log_likelihood"] = _log_likelihood(state, work, chain, 0, 0)


@inlined
def target_allows(state: State, work: Work, chain: int, old: int, new: int) -> bool:
    """Test a token's move to another topic and, if it passes, follow it."""
    target = work.target[chain]
    if math.isnan(target["value"]) or new == old:
        return True
    proposed = _log_likelihood(state, work, chain, old, new)
    gain = proposed - target["log_likelihood"]
    if gain < 0 and uniform(state.generator, chain) >= math.exp(gain):
        return False
    totals = work.totals[chain]
    for column in range(len(totals)):
        totals[column] = moved_total(totals, state.eta[chain], old, new, column)
    target["log_likelihood"] = proposed
    return True
