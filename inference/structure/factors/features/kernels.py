"""The loops over counts that an update of the weights needs."""

from crosstopic.inference.kernels.compiling import Array, kernel
from crosstopic.inference.kernels.draws import uniform


@kernel
def add_table_counts(
    offsets: Array,
    topics: Array,
    counts: Array,
    rows: Array,
    alpha: Array,
    generator: Array,
    tables: Array,
) -> None:
    """Seat each group's tokens in a Chinese restaurant, and add up the (row, topic) tables."""
    for group in range(len(rows)):
        row = rows[group]
        for entry in range(offsets[group], offsets[group + 1]):
            prior, opened = alpha[row, topics[entry]], 1
            for seated in range(1, counts[entry]):
                opened += uniform(generator, 0) * (prior + seated) < prior
            tables[row, topics[entry]] += opened


@kernel
def add_information(
    tables: Array, matrix: Array, sizes: Array, rates: Array, generator: Array, information: Array
) -> None:
    """Add an unbiased estimate of Σ_r tables[r, k] x_r x_rᵀ to each topic's lower triangle.

    A cell takes part with the probability tables[r, k] × sizes[r] × rates[k], if that is under 1.
    """
    for row in range(len(tables)):
        features = matrix[row]
        for topic in range(tables.shape[1]):
            chance = tables[row, topic] * sizes[row] * rates[topic]
            if uniform(generator, 0) >= chance:
                continue
            weight = tables[row, topic] / min(chance, 1.0)
            for first in range(len(features)):
                line, scaled = information[topic, first], weight * features[first]
                for second in range(first + 1):
                    line[second] += scaled * features[second]
