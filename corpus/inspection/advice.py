"""The options of a first fit."""

import math

from crosstopic.corpus.inspection.facts import Facts
from crosstopic.corpus.inspection.problems import SHORT, ids_link, split_names

_SIZES = (5, 10, 20, 30, 50)
_ENOUGH_TO_PRUNE = 100


def fit_options(facts: Facts) -> dict[str, str | None]:
    """Return flags of ``crosstopic fit`` with their values: a start, and no tuned choice."""
    table, by_id = facts.languages, ids_link(facts)
    has_links = by_id or table["linked"].any()
    has_lexicon = "coverage" in table and table["coverage"].any()
    if has_links:
        model = "tree-pltm" if has_lexicon else "pltm"
    else:
        model = "word-transfer" if has_lexicon else "lda"
    options: dict[str, str | None] = {"--columns": "link=id"} if by_id else {}
    splits, rows = split_names(facts), facts.rows
    if len(names := splits[splits.isin(["train", "training"])].unique()) == 1:
        options["--split"], rows = names[0], rows[splits == names[0]]
    root = math.sqrt(rows["id" if by_id else "group"].nunique() / 2)
    num_topics = min(_SIZES, key=lambda size: abs(size - root))
    options |= {"--model": model, "--topics": str(num_topics)}
    if rows["lang"].value_counts().min() >= _ENOUGH_TO_PRUNE:
        options["--min-df"] = "2"
    # A sampled α would harm transfer, and word-transfer's default already suits short documents.
    if (length := table["median"].min()) < SHORT and model != "word-transfer":
        options["--alpha"] = f"{max(length, 1) / num_topics / 2:.2g}"  # half a text in sum
    return options
