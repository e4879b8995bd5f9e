"""``--where`` and ``--coded``, as the library takes them."""

from argparse import Namespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crosstopic.corpus import CrosstopicError
from crosstopic.corpus.internal import metadata_of
from crosstopic.inference import Fit
from crosstopic.models.internal import Covariates


def covariate_options(args: Namespace, result: Fit) -> dict[str, Any]:
    """Return those of ``where`` and ``coded`` that were given."""
    options: dict[str, Any] = {}
    if args.where:
        covariates = Covariates(metadata_of(result.corpus))
        options["where"] = np.all([_chosen(covariates, *each) for each in args.where], axis=0)
    if vars(args).get("coded"):
        options["coded"] = dict(args.coded)
        if len(options["coded"]) < len(args.coded):
            raise CrosstopicError("--coded names a topic twice; give each topic one column")
    return options


def _chosen(covariates: Covariates, name: str, keep: bool, values: list[str]) -> NDArray[np.bool_]:
    """Mark the documents with one of some values or, unless ``keep``, all others."""
    column = covariates.column(name)
    matches = [column.among([value]) == 0 if value else column.blank for value in values]
    for value, own in zip(values, matches, strict=True):
        if not own.any():
            known = ", ".join(column.texts)
            raise CrosstopicError(f"--where: no {name} is {value!r}; its values are {known:.200}")
    return np.asarray(np.any(matches, axis=0) == keep)
