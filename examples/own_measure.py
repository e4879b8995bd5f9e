"""A measure of your own: do linked test documents have the same main topic?"""

import pandas as pd

from crosstopic.analysis import Measure, compare, evaluate
from crosstopic.corpus import sample_documents
from crosstopic.inference import load
from crosstopic.models import LDA, PLTM


def same_main_topic(trial):
    """Ask of each linked target document whether a partner has the same largest topic."""
    topics = pd.Series(trial.shares.argmax(axis=1))
    with_same_topic = pd.Series(~trial.is_target).groupby([trial.test.document_groups, topics])
    rows = trial.is_target & trial.is_linked
    return trial.mean(with_same_topic.transform("any")[rows], rows)


SAME_TOPIC = Measure(
    "same_topic",
    same_main_topic,
    "How often a target document's main topic is that of its partner.",
    needs=("links",),
    limits=(0, 1),
    priority=0,
)


def main():
    """Let the measure decide a comparison, and take it again on a saved fit."""
    documents = sample_documents(languages=["en", "de"])
    models = {"none": LDA(8), "links": PLTM(8)}
    table = compare(models, documents, measures=[SAME_TOPIC], num_sweeps=200, store="runs")
    print(table[["same_topic", "same_topic_low", "same_topic_high"]])
    print(table.attrs["conclusion"])

    result = load(table.attrs["files"]["links"][0])
    again = evaluate(result, SAME_TOPIC, test=documents[documents.split == "test"])
    print(again)
    return table, again


if __name__ == "__main__":
    main()
