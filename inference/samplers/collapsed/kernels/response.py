"""The response factor, Y[k] = exp(a_k (v - a_k / 2) / σ²), without K exponentials for each token.

The residual v moves a little with every token. The weights hold Y at a *reference* residual, and a
drawn topic is accepted with the probability that corrects for the difference. That is exact
rejection sampling. The reference is renewed before the correction grows large.
"""

import math

from crosstopic.inference.kernels.compiling import inlined
from crosstopic.inference.kernels.draws import uniform
from crosstopic.inference.samplers.collapsed.kernels.arrays import State, Work
from crosstopic.inference.structure.schedule import Text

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
        gap = state.eta[chain, topic] * response["per_token"] - response["residual"]
        nearest = min(nearest, gap * gap)
    for topic in range(num_topics):
        gap = state.eta[chain, topic] * response["per_token"] - response["residual"]
        log_factor = (nearest - gap * gap) * response["precision"] / 2
        work.tilt[chain, topic] = math.exp(log_factor) if log_factor > _LOG_NEGLIGIBLE else 0.0


@inlined
def open_response(
    text: Text, state: State, work: Work, chain: int, document: int, num_topics: int
) -> None:
    """Find a document's residual. Without a response every a_k is zero, and Y is 1."""
    response = work.response[chain]
    if math.isnan(state.responses[chain, document]):
        response["per_token"] = response["lowest"] = response["highest"] = 0.0
        for topic in range(num_topics):
            work.tilt[chain, topic] = 1
        return
    first, stop = text.document_tokens[document], text.document_tokens[document + 1]
    total, lowest, highest = 0.0, math.inf, -math.inf
    for token in range(first, stop):
        total += state.eta[chain, state.topics[chain, token]]
    for topic in range(num_topics):
        lowest = min(lowest, state.eta[chain, topic])
        highest = max(highest, state.eta[chain, topic])
    per_token = 1.0 / (stop - first)
    response["per_token"], response["precision"] = per_token, 1.0 / state.variance[chain]
    response["lowest"], response["highest"] = lowest * per_token, highest * per_token
    response["residual"] = state.responses[chain, document] - total * per_token
    renew_tilt(state, work, chain, num_topics)


@inlined
def count_in_response(state: State, work: Work, chain: int, topic: int, change: int) -> None:
    """Move the residual as a token joins or leaves a topic."""
    response = work.response[chain]
    response["residual"] -= change * state.eta[chain, topic] * response["per_token"]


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
    log_ratio = drift * state.eta[chain, topic] * response["per_token"] - favoured
    chance = uniform(state.generator, chain)
    return bool(chance < 1 + log_ratio or chance < math.exp(log_ratio))
