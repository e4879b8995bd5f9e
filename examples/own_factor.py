"""A new document-level factor: a document's label raises the prior of that label's topic.

alpha_dk = alpha + boost if k is the label of d, and alpha otherwise
"""

from dataclasses import dataclass, replace

import numpy as np
import numpyro
import numpyro.distributions as dist
import pandas as pd

from crosstopic.corpus import Corpus, sample_documents
from crosstopic.inference import DocumentPrior, fit
from crosstopic.models import Dirichlets, flat_words, observe_words, token_topics


def label_numbers(corpus, names):
    """Number the documents' labels from 1. A missing or unknown label is 0."""
    return pd.Index(names).get_indexer(corpus.documents["label"]) + 1


class Boosted(Dirichlets):
    """The program's side: each document's θ. It keeps ``alpha`` and ``boost`` untouched."""

    def __init__(self, alpha, boost, corpus, num_topics):
        super().__init__(alpha, len(corpus), num_topics)
        self.boost, self.names = boost, sorted(corpus.documents["label"].dropna().unique())
        self.labels = label_numbers(corpus, self.names)

    def concentrations(self):
        own_topic = self.labels[:, None] == 1 + np.arange(self.event_shape[0])
        return super().concentrations() + self.boost * own_topic


@dataclass(frozen=True, eq=False)
class LabelPrior(DocumentPrior):
    """The sampler's side: a table of α with a row for no label, and one for each label."""

    names: tuple = ()

    kind = "label_prior"
    distribution = Boosted
    concentrations = ("boost",)
    saved_settings = ("num_topics", "names")

    @classmethod
    def of(cls, distribution, groups):
        return cls(distribution.event_shape[0], distribution.labels, distribution.names)

    def table(self, parameters):
        own_topic = np.eye(len(self.names) + 1, self.num_topics, -1)
        return parameters["alpha"] + parameters["boost"] * own_topic

    def for_unseen(self, unseen):
        return replace(self, rows=label_numbers(unseen.corpus, self.names)[unseen.sources])


def labelled_lda(corpus, num_topics=10):
    boost = numpyro.sample("boost", dist.Gamma(4.0, 1.0))
    phi = flat_words(corpus, num_topics, beta=0.01)
    theta = numpyro.sample("theta", Boosted(0.1, boost, corpus, num_topics))
    z = token_topics(corpus, theta)
    observe_words(corpus, phi, z)


def main():
    corpus = Corpus(sample_documents(["en", "de"]))
    result = fit(labelled_lda, corpus, num_sweeps=100, num_chains=1)
    print(result.top_words(4).map(" ".join).to_string())
    print("boost:", result.parameters()["boost"].round(2))
    labels = label_numbers(corpus, sorted(corpus.documents["label"].unique()))
    return np.mean(result.doc_topic().argmax(axis=1) == labels - 1)


if __name__ == "__main__":
    main()
