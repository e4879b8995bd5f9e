"""The options of a first fit."""

import math

from crosstopic.corpus.inspection.facts import Facts
from crosstopic.corpus.inspection.problems import ids_link, split_names

_SIZES = (5, 10, 20, 30, 50)
_ENOUGH_TO_PRUNE = 100


def fit_options(facts: Facts) -> dict[str, str | None]:
    """Return flags of ``crosstopic fit`` with their values: a start, and no tuned choice."""
    table, by_id = facts.main_languages, ids_link(facts)
    is_linked = (table["linked"] > 0) | by_id
    is_covered = table.get("coverage", 0 * table["linked"]) > 0
    if len(table) == 1:
        model = "lda"
    elif not (is_linked | is_covered).all():
        model = "encoder-transfer"
    elif is_linked.any():
        model = "tree-pltm" if is_covered.any() else "pltm"
    else:
        model = "word-transfer"
    options: dict[str, str | None] = {"--columns": "link=id"} if by_id else {}
    splits, rows = split_names(facts), facts.rows
    if len(names := splits[splits.isin(["train", "training"])].unique()) == 1:
        options["--split"], rows = names[0], rows[splits == names[0]]
    root = math.sqrt(rows["id" if by_id else "group"].nunique() / 2)
    num_topics = min(_SIZES, key=lambda size: abs(size - root))
    options |= {"--model": model, "--topics": str(num_topics)}
    if rows["lang"].value_counts().reindex(table.index, fill_value=0).min() >= _ENOUGH_TO_PRUNE:
        options["--min-df"] = "2"
    return options
