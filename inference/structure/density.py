"""The collapsed log joint, log p(words, topics, paths, responses | parameters), term by term."""

import numpy as np

from crosstopic.inference.kernels.tallies import log_rising
from crosstopic.inference.structure.counts import Tallies
from crosstopic.inference.structure.layout import Layout
from crosstopic.inference.structure.model import Floats, Values


def log_joint(layout: Layout, tallies: Tallies, values: Values) -> float:
    """Return the sum of all terms."""
    terms = (document_term, language_term, word_term, response_term)
    return sum(term(layout, tallies, values) for term in terms)


def document_term(layout: Layout, tallies: Tallies, values: Values) -> float:
    """Return log p(topics), with θ integrated out."""
    alpha, groups, schedule = layout.structure.alpha(values), tallies.groups, tallies.schedule
    priors, totals = alpha[groups.topics], np.full(len(schedule.group_lengths), alpha.sum())
    if layout.structure.soft_links is not None:
        priors += tallies.borrowed[groups.rows, groups.topics]
        totals += schedule.links @ schedule.document_lengths
    return log_rising(priors, groups.counts) - log_rising(totals, schedule.group_lengths)


def language_term(layout: Layout, tallies: Tallies, values: Values) -> float:
    """Return C-BiLDA's log p(languages | topics), with ψ integrated out."""
    if "chi" not in layout.structure.roles:
        return 0.0
    chi, cells, groups = layout.structure.value("chi", values), tallies.cells, tallies.groups
    totals = chi * tallies.schedule.text.group_languages[groups.rows]
    return log_rising(np.full(len(cells.counts), chi), cells.counts) - log_rising(
        totals, groups.counts
    )


def word_term(layout: Layout, tallies: Tallies, values: Values) -> float:
    """Return log p(words, paths | topics), with the forest's Dirichlets integrated out."""
    words = tallies.words
    priors = layout.row_priors(values)[words.rows]
    if len(layout.seeds) > 1:
        priors += layout.seeds[layout.row_seeds[words.rows], words.topics]
    nodes, edges = (
        slice(words.offsets[layout.num_nodes]),
        slice(words.offsets[layout.num_nodes], None),
    )
    return log_rising(priors[edges], words.counts[edges]) - log_rising(
        priors[nodes], words.counts[nodes]
    )


def response_term(layout: Layout, tallies: Tallies, values: Values) -> float:
    """Return log p(standardised responses | topics, η, σ²)."""
    if layout.structure.response is None:
        return 0.0
    errors = residuals(tallies, layout.structure.value("eta", values))
    errors, variance = errors[~np.isnan(errors)], layout.structure.value("sigma2", values)
    return float(-(len(errors) * np.log(2 * np.pi * variance) + (errors**2).sum() / variance) / 2)


def residuals(tallies: Tallies, eta: Floats) -> Floats:
    """Return y - η · z̄ for each document of the schedule, NaN for an unrated one."""
    documents, schedule = tallies.documents, tallies.schedule
    totals = np.add.reduceat(eta[documents.topics] * documents.counts, documents.offsets[:-1])
    return np.asarray(schedule.text.responses - totals / schedule.document_lengths)
