"""The transfer measures token by token, from a chain's assignments and the definitions alone."""

from collections import Counter
from functools import cache, cached_property
from itertools import product

import numpy as np
from enumeration import literal_soft_links


def unit(weights):
    return np.asarray(weights) / np.sum(weights)


def kl(p, q):
    return sum(a * np.log(a / b) for a, b in zip(p, q, strict=True) if a > 0)


def entropy(p):
    return -sum(a * np.log(a) for a in p if a > 0)


class Literal:
    """``level`` is independent, linked, comparable or soft. The fit must have kept its paths."""

    def __init__(self, result, level, *, lexicon=None, chain=0):
        self.result, self.level, self.forest = result, level, result.forest
        self.topics, self.values = range(result.num_topics), result.parameters(chain)
        self.rows = result.corpus.documents.to_dict("records")
        self.tokens = list(result.corpus.tokens().itertuples(index=False))
        self.z = result.assignments[chain].tolist()
        if not self.forest.is_flat:
            self.paths = result.trace["paths"].to_numpy()[chain, -1]
        if level == "soft":
            self.links = literal_soft_links(result.corpus, lexicon, "en")
        self.factors = cache(self._factors)

    def sample(self, lang, word):
        return [x for x, token in enumerate(self.tokens) if token[1:] == (lang, word)]

    def shares(self, lang, word):
        return unit([sum(self.z[x] == k for x in self.sample(lang, word)) for k in self.topics])

    def loss(self, x, sample):
        """Draw a classifier from x's conditional, and count its errors on the other word."""
        errors = [sum(k != self.z[y] for y in sample) / len(sample) for k in self.topics]
        return self.factors(x)["p"] @ errors

    def cvl(self, source, target):
        left, right = self.sample(*source), self.sample(*target)
        losses = [self.loss(s, right) + self.loss(t, left) for s, t in product(left, right)]
        return np.mean(losses) / 2

    def row(self, source, target, crossing, delta=0.05, highest_loss=False):
        samples = self.sample(*source), self.sample(*target)
        n, most = min(map(len, samples)), max(map(len, samples))
        kls = []
        for own, other in (samples, samples[::-1]):
            divergences = [kl(self.factors(x)["p"], self.factors(x)["q"]) for x in own]
            losses = np.array([self.loss(x, other) if highest_loss else 0 for x in own])
            kls.append(np.array(divergences)[losses >= losses.max() - 1e-12].max())

        def mean(name):
            return np.mean([np.mean([self.factors(x)[name] for x in own]) for own in samples])

        def error(delta):
            return np.sqrt((sum(kls) + 2 * np.log(2 / delta)) / n + np.log(most) / n) / 2

        cvl, inner = self.cvl(source, target), self.shares(*source) @ self.shares(*target)
        crosslingual = [mean(f"{level}_kl") for level in crossing]
        monolingual = [mean(f"{level}_entropy") for level in {"document", "word"} - set(crossing)]
        by_level = "document_kl", "word_kl", "document_entropy", "word_entropy", "foreign_share"
        return {
            "n_source": len(samples[0]),
            "n_target": len(samples[1]),
            "cvl": cvl,
            "kl_source": kls[0],
            "kl_target": kls[1],
            "balance": np.log(most) / n,
            "error_term": error(delta),
            "bound": cvl + error(delta),
            "bound_strict": cvl + error(delta / 2),
            "crosslingual_entropy": sum(crosslingual) if crosslingual else np.nan,
            "monolingual_entropy": sum(monolingual) if monolingual else np.nan,
            **{name: mean(name) for name in by_level},
            "inner_product": inner,
            "lemma_gap": cvl - (1 - inner),
        }

    def _factors(self, x):
        others = [y for y in range(len(self.tokens)) if y != x]
        foreign = [y for y in others if self.tokens[y].lang != self.tokens[x].lang]
        (document, _), (word, _) = self._document(x, others), self._word(x, others)
        q_document, linked = self._document(x, foreign)
        q_word, translated = self._word(x, foreign)
        return {
            "p": unit(document * word * self._response(x)),
            "q": unit(q_document * q_word),
            "document_kl": kl(document, q_document),
            "word_kl": kl(word, q_word),
            "document_entropy": entropy(document),
            "word_entropy": entropy(word),
            "foreign_share": linked or translated,
        }

    def _count(self, counted, documents):
        topics = [self.z[y] for y in counted if self.tokens[y].document in documents]
        return np.array([topics.count(k) for k in self.topics])

    def _document(self, x, counted):
        """Return the factor from some tokens' counts, and whether any of them takes part."""
        d, lang, _ = self.tokens[x]
        group, link = {d}, self.rows[d]["link"]
        if self.level in ("linked", "comparable") and isinstance(link, str):
            group = {s for s, row in enumerate(self.rows) if row["link"] == link and row["tokens"]}
        counts = self._count(counted, group)
        if self.level == "soft":
            counts = counts + sum(
                weight * self._count(counted, {s}) for s, weight in enumerate(self.links[d])
            )
        factor = counts + self.values["alpha"]
        if self.level == "comparable":
            own = self._count(counted, {s for s in group if self.rows[s]["lang"] == lang})
            chi, size = self.values["chi"], len({self.rows[s]["lang"] for s in group})
            factor = factor * (own + chi) / (counts + size * chi)
        return unit(factor), counts.any()

    def _word(self, x, counted):
        _, lang, word = self.tokens[x]
        vocabulary, forest = self.result.corpus.vocabulary[lang], self.forest
        if forest.is_flat:
            beta = self.values.get("beta", self.values.get(f"beta_{lang}"))
            seen = Counter((self.z[y], *self.tokens[y][1:]) for y in counted)
            totals = [sum(seen[k, lang, each] for each in vocabulary) for k in self.topics]
            factor = [
                (seen[k, lang, word] + beta) / (totals[k] + len(vocabulary) * beta)
                for k in self.topics
            ]
            return unit(factor), False
        counts = np.zeros((len(self.topics), len(forest.edge_nodes)))
        for y in counted:
            counts[self.z[y], self._edges(self.paths[y])] += 1
        number = forest.word_offsets[forest.languages.index(lang)] + vocabulary.index(word)
        own = range(*forest.word_paths[number : number + 2])
        paths = [self._edges(path) for path in own]
        smoothed = counts + self._edge_priors
        factor = sum(
            np.prod([smoothed[:, e] / smoothed[:, self._siblings(e)].sum(1) for e in edges], axis=0)
            * emission
            for edges, emission in zip(paths, forest.path_factors[own], strict=True)
        )
        return unit(factor), any(counts[:, edges].any() for edges in paths)

    def _response(self, x):
        d = self.tokens[x].document
        responses = self.result.corpus.responses
        if "eta" not in self.values or np.isnan(responses[d]):
            return 1.0
        y = (responses[d] - np.nanmean(responses)) / np.nanstd(responses)
        rest = self._count([other for other in range(len(self.z)) if other != x], {d})
        means = (self.values["eta"] @ rest + self.values["eta"]) / (rest.sum() + 1)
        return np.exp(-((y - means) ** 2) / (2 * self.values["sigma2"]))

    @cached_property
    def _edge_priors(self):
        return self.forest.edge_priors(*map(self.values.get, ("beta", "emission", "growth")))

    def _edges(self, path):
        return self.forest.step_edges[slice(*self.forest.path_steps[path : path + 2])]

    def _siblings(self, edge):
        return self.forest.edge_nodes == self.forest.edge_nodes[edge]
