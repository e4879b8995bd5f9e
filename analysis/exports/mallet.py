"""The three output files of MALLET's polylingual topic model.

A *tuple* is a set of documents that share their topic shares in the model: a link group, or one
document. Tuples and languages are numbered from 0, in order of first appearance.
"""

import itertools
from collections.abc import Iterator

import numpy as np
from scipy import sparse

from crosstopic.analysis.exports.text import unbroken
from crosstopic.inference import Fit
from crosstopic.inference.internal import SweepEstimate, sweep_estimate, whole_number
from crosstopic.models.internal import Indices, offsets_of, runs, token_documents

_LINES_AT_ONCE = 50_000


def state(result: Fit, chain: int | None = None) -> Iterator[str]:
    """Yield a line for each token, in the order of tuple, language and position."""
    estimate, corpus = sweep_estimate(result, chain), result.corpus
    tuples, languages = estimate.structure.groups, corpus.document_languages
    documents = np.lexsort((languages, tuples))
    lengths = estimate.layout.tokens.lengths[documents]
    tokens = runs(corpus.document_offsets[documents], lengths)
    opens = (np.diff(tuples[documents], prepend=-1) != 0) | (
        np.diff(languages[documents], prepend=-1) != 0
    )
    starts = np.maximum.accumulate(np.where(opens, offsets_of(lengths)[:-1], 0))
    positions = np.arange(len(tokens)) - np.repeat(starts, lengths)
    owners, words = np.repeat(documents, lengths), estimate.layout.tokens.words[tokens]
    numbers, spellings = _type_numbers(estimate), _spellings(result)

    yield "#doc lang pos typeindex type topic\n"
    for start in range(0, len(tokens), _LINES_AT_ONCE):
        piece = slice(start, start + _LINES_AT_ONCE)
        columns = (
            tuples[owners[piece]],
            languages[owners[piece]],
            positions[piece],
            numbers[words[piece]],
            words[piece],
            estimate.chain.topics[tokens[piece]],
        )
        yield "".join(
            f"{group} {language} {position} {number} {spellings[word]} {topic}\n"
            for group, language, position, number, word, topic in zip(
                *(column.tolist() for column in columns), strict=True
            )
        )


def topic_keys(result: Fit, chain: int | None = None, num_words: int = 20) -> Iterator[str]:
    """Yield each topic's α, and for each language its tokens, its β and its commonest words."""
    estimate, num_words = sweep_estimate(result, chain), whole_number("num_words", num_words, 1)
    structure, values = estimate.structure, estimate.chain.values
    counts, numbers = sparse.csc_array(estimate.topical_counts), _type_numbers(estimate)
    tokens = estimate.language_topic_counts().astype(np.int64)
    spellings, offsets = _spellings(result), structure.forest.word_offsets
    roles = [
        f"beta_{lang}" if structure.forest.is_flat else "beta" for lang in result.corpus.languages
    ]
    betas = [
        float(structure.priors.parameters(values)[role].mean())
        if role in structure.priors.roles
        else 0.0
        for role in roles
    ]
    for topic, alpha in enumerate(structure.alpha(values)):
        yield f"{topic}\t{np.format_float_positional(alpha, 5, trim='-')}\n"
        entries = slice(*counts.indptr[topic : topic + 2])
        words, sizes = counts.indices[entries], counts.data[entries]
        for language, beta in enumerate(betas):
            own = (words >= offsets[language]) & (words < offsets[language + 1])
            best = words[own][np.lexsort((numbers[words[own]], sizes[own]))[::-1][:num_words]]
            listed = "".join(f"{spellings[word]} " for word in best)
            yield f" {language}\t{tokens[language, topic]}\t{_java_double(beta)}\t{listed}\n"


def document_topics(result: Fit, chain: int | None = None, threshold: float = 0.0) -> Iterator[str]:
    """Yield each tuple's topics by falling share, without α. An empty one gets the prior mean."""
    estimate, size = sweep_estimate(result, chain), result.num_topics
    tuples = estimate.structure.groups[token_documents(result.corpus)]
    counts = sparse.csr_array(
        (np.ones(len(tuples), np.int32), (tuples, estimate.chain.topics)),
        (estimate.structure.groups.max() + 1, size),
    )
    # Most of a row is unused topics, so those are cut from one ready line.
    unused = [f"{topic} 0.0 " * (threshold == 0) for topic in reversed(range(size))]
    all_unused, cuts = "".join(unused), [0, *itertools.accumulate(map(len, unused))]
    prior = list(enumerate(estimate.structure.alpha(estimate.chain.values).tolist()))
    topics, sizes, shown = counts.indices, counts.data, dict[float, str]()

    yield "#doc source topic proportion ...\n"
    for number, (start, stop) in enumerate(itertools.pairwise(counts.indptr.tolist())):
        used = list(zip(topics[start:stop].tolist(), sizes[start:stop].tolist(), strict=True))
        used = used or prior
        parts, total, done = [f"{number} "], sum(weight for _, weight in used), 0
        for topic, weight in sorted(used, key=lambda pair: (-pair[1], -pair[0])):
            if (share := weight / total) >= threshold:
                if share not in shown:
                    shown[share] = _java_double(float(np.float32(share)))
                parts.append(f"{topic} {shown[share]} ")
        for place in sorted(size - 1 - topic for topic, _ in used):
            parts.append(all_unused[done : cuts[place]])
            done = cuts[place + 1]
        yield "".join([*parts, all_unused[done:], " \n"])


def _spellings(result: Fit) -> list[str]:
    return [word for words in result.corpus.vocabulary.values() for word in unbroken(words)]


def _type_numbers(estimate: SweepEstimate) -> Indices:
    """Return each word's number within its language as MALLET has it: by first appearance."""
    tokens, offsets = estimate.layout.tokens, estimate.structure.forest.word_offsets
    documents = np.argsort(estimate.structure.groups, kind="stable")
    words = tokens.words[runs(tokens.document_offsets[documents], tokens.lengths[documents])]
    firsts = np.full(offsets[-1], len(words))
    np.minimum.at(firsts, words, np.arange(len(words)))
    return np.concatenate(
        [
            np.argsort(np.argsort(firsts[start:stop], kind="stable"))
            for start, stop in itertools.pairwise(offsets)
        ]
    )


def _java_double(value: float) -> str:
    if value == 0 or 1e-3 <= value < 1e7:
        return repr(value)
    digits, exponent = np.format_float_scientific(value, trim="0").split("e")
    return f"{digits}E{int(exponent)}"
