"""From files of speeches to a figure and a table for a paper.

    python examples/parliaments.py [DATA]

With DATA, the folder of real corpora and lexicons, it compares the British and the Spanish
parliament in ParlSpeech, and takes a few minutes. Without it, it runs on the synthetic sample.
"""

import sys
from pathlib import Path

from crosstopic.analysis import alignment, plot_prevalence, prevalence, topic_table, wording
from crosstopic.corpus import Corpus, read_documents, read_lexicon, sample_documents, sample_lexicon
from crosstopic.inference import fit
from crosstopic.models import WordTransfer


def of_parliaments(data):
    """Return a fit, the speeches that were not the chair's, and the column of the parties."""
    speeches = data / "corpora" / "parlspeech"
    documents = read_documents(speeches / "en.jsonl.gz", speeches / "es.jsonl.gz")
    lexicon = read_lexicon(data / "lexicons" / "muse" / "en-es.dict.gz")
    result = fit(WordTransfer(20, lexicon), Corpus(documents, min_df=3), num_sweeps=300)
    return result, ~documents["chair"], "party"


def of_the_sample():
    corpus = Corpus(sample_documents(["en", "de"]))
    return fit(WordTransfer(10, sample_lexicon()), corpus, num_sweeps=100), None, "label"


def main(*, data=None):
    result, members, party = of_parliaments(data) if data else of_the_sample()
    verdicts = alignment(result)
    shared = verdicts["topic"][verdicts["verdict"] == "shared"]
    figure = plot_prevalence(result, "lang", where=members, topics=shared).figure
    figure.savefig("shares.pdf")
    shares = prevalence(result, "lang", where=members)
    table = topic_table(result, 4, format="latex", topics=shared, shares=shares)
    Path("topics.tex").write_text(table, encoding="utf-8")
    print(topic_table(result, 4, format="markdown", topics=shared, shares=shares))
    words = wording(result, party, n=1, where=members)  # each party's surest word in each topic
    sure = words[words["lower"] > 0]
    print(sure.to_string() if len(sure) else "No word surely sets a party apart.")
    print("Wrote shares.pdf and topics.tex.")
    return table


if __name__ == "__main__":
    main(data=Path(sys.argv[1]) if len(sys.argv) > 1 else None)
