"""Join bilingual dictionaries through the language that they have in common."""

import itertools
from collections.abc import Sequence

import numpy as np
import pandas as pd

from crosstopic.corpus.lexicons.memberships import Memberships


def joined_by_pivot(table: Memberships, languages: Sequence[str]) -> Memberships | None:
    """Give each word of the pivot language one concept, with all its translations.

    The pivot is the language in most concepts. This merges a word's senses, so it is done only if
    two of the ``languages`` share no concept with each other, though both do with the pivot.
    """
    if len(table.languages) < 3:
        return None
    holds = np.zeros((len(table.languages), table.size), bool)
    codes = table.term_languages[table.members]
    holds[codes, table.owners] = True
    pivot = int(holds.sum(axis=1).argmax())
    wanted = [code for code, lang in enumerate(table.languages) if lang in languages]
    tied = [holds[code] for code in wanted if (holds[code] & holds[pivot]).any()]
    if all((first & second).any() for first, second in itertools.combinations(tied, 2)):
        return None

    rows = pd.DataFrame({"concept": table.owners, "term": table.members})
    heads = rows[codes == pivot].rename(columns={"term": "head"})
    translations = heads.merge(rows[(codes != pivot) & np.isin(codes, wanted)])
    own = pd.DataFrame({"head": translations["head"], "term": translations["head"]})
    # Concepts without the pivot stay as they are, under numbers that no term has.
    apart = rows[~holds[pivot][table.owners]]
    apart = apart.assign(head=apart["concept"] + len(table.terms))
    joined = pd.concat([own, translations, apart])[["head", "term"]].drop_duplicates()
    joined = joined.sort_values("head", kind="stable")
    concepts, owners = np.unique(joined["head"], return_inverse=True)
    members = joined["term"].to_numpy(np.int64)
    return Memberships(
        len(concepts), table.languages, table.terms, table.term_languages, owners, members
    )
