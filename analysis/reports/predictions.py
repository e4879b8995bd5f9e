"""How well a supervised fit predicts in each language of the test documents."""

import numpy as np
import pandas as pd

from crosstopic.analysis.measures.evaluation import evaluate
from crosstopic.corpus import Corpus, CrosstopicError
from crosstopic.inference import Fit
from crosstopic.models.internal import label_keys


def response_errors(result: Fit, test: Corpus, chain: int | None, seed: int) -> pd.DataFrame:
    """Return each language's error on rated test documents, and that of the training mean."""
    rated = test.documents[np.isfinite(test.responses)]
    if rated.empty:
        raise CrosstopicError("none of the test documents has a response")
    rows = {}
    for lang, own in rated.groupby("lang", sort=False):
        root = (
            evaluate(result, "mse", test=own, target=str(lang), chain=chain, seed=seed).table ** 0.5
        )
        rows[lang] = {
            "error": root.at["mse", "value"],
            "high": root.at["mse", "high"],
            "baseline": root.at["mse", "baseline"],
            "documents": len(own),
        }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("lang")


def label_accuracies(result: Fit, test: Corpus, chain: int | None, seed: int) -> pd.DataFrame:
    """Return each language's accuracy and calibration error on labelled test documents."""
    labelled = test.documents[pd.notna(label_keys(test))]
    if labelled.empty:
        raise CrosstopicError("none of the test documents has a label")
    rows, names = {}, ["accuracy", "calibration_error"]
    for lang, own in labelled.groupby("lang", sort=False):
        table = evaluate(result, names, test=own, target=str(lang), chain=chain, seed=seed).table
        rows[lang] = {
            "accuracy": table.at["accuracy", "value"],
            "low": table.at["accuracy", "low"],
            "baseline": table.at["accuracy", "baseline"],
            "calibration_error": table.at["calibration_error", "value"],
            "calibration_baseline": table.at["calibration_error", "baseline"],
            "documents": len(own),
        }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("lang")
