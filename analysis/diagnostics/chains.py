"""Whether the chains can be trusted: a trend test, ArviZ's diagnostics, and agreement by topic."""

import html
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from crosstopic.analysis.diagnostics.monitors import FIXED_CVL, TOP_WORD_CVL
from crosstopic.analysis.measures.inputs import quiet_posterior, with_names
from crosstopic.analysis.prose import quantity
from crosstopic.corpus import CrosstopicWarning
from crosstopic.corpus.internal import warn
from crosstopic.inference import Fit
from crosstopic.inference.internal import (
    FEW_DRAWS,
    FEWEST_SETTLED_SWEEPS,
    RECURRING,
    Floats,
    fit_state,
    import_arviz,
    pooled_estimate,
    trends,
)
from crosstopic.models.internal import Indices

Verdict = Literal["climbing", "settled", "mixed"]

FEWEST_DRAWS = 8  # ArviZ needs four in the second half.
_HIGHEST_R_HAT = 1.05
_LOWEST_ESS = 100
_TAILS = (0.05, 0.95)  # ArviZ's default differs between its versions


class ConvergenceWarning(CrosstopicWarning):
    """The chains or their draws are too few for a reliable verdict."""


@dataclass(frozen=True, eq=False)
class Convergence:
    """What `convergence` found.

    Attributes
    ----------
    verdict : str
        ``"climbing"``: the log joint still trends, or the run is too short to show otherwise.
        ``"settled"``: each chain is stationary, but they are not shown to sample one
        distribution. ``"mixed"``: they are.
    advice : str
        The reason for the verdict, and what to do.
    summary : DataFrame
        A row per quantity that ignores topic numbers: ``mean``, ``sd``, ``mcse_mean``,
        ``ess_bulk``, ``ess_tail`` and, where it applies, ``r_hat``.
    trends : DataFrame
        A row per chain: the ``drift`` of its log joint per token over the second half, the
        ``p_value`` of that, and whether it is ``trending``.
    agreement : DataFrame
        A row per topic of the posterior: its `Posterior.stability` (``agreement``), its
        ``lowest`` similarity with its match in another chain, and `Posterior.recurring`. A sampled
        η adds ``eta_spread``, the range of the chains' means on the responses' scale, and
        ``eta_r_hat``. Empty for one chain.
    matching : (chain, topic) array
        Each chain's number for each topic of the posterior.
    notes : tuple of str
        What was left out, and why.
    """

    verdict: Verdict
    advice: str
    summary: pd.DataFrame
    trends: pd.DataFrame
    agreement: pd.DataFrame
    matching: Indices
    notes: tuple[str, ...]

    def __repr__(self) -> str:
        table = self.summary.to_string(float_format=_rounded)
        return "\n".join([f"{self.verdict}: {self.advice}", table, *self.notes])

    def _repr_html_(self) -> str:
        notes = "".join(f"<p>{html.escape(note)}</p>" for note in self.notes)
        table = self.summary.to_html(float_format=_rounded, border=0)
        return f"<p><b>{self.verdict}</b>: {html.escape(self.advice)}</p>{table}{notes}"


def convergence(result: Fit) -> Convergence:
    """Judge a fit's chains from the second half of their recorded draws.

    The verdict is ``climbing`` if the log joint of a chain, or their mean, drifts by more than
    both its autocorrelated noise and 0.02 per token. Otherwise it is ``mixed`` if the log joint,
    the sampled parameters and any ``fixed_cvl`` all have an R-hat of at most 1.05 and 100
    effective draws, and ``settled`` if not. One chain, or a soft-link fit, is never ``mixed``.
    Fewer than 200 sweeps cannot show that a chain has levelled off, and are never ``settled``.
    Fewer than 8 draws give no diagnostics, and the verdict ``climbing``.

    Examples
    --------
    >>> from crosstopic.corpus import Corpus, sample_documents
    >>> from crosstopic.inference import fit
    >>> from crosstopic.models import PLTM
    >>> corpus = Corpus(sample_documents(languages=["en", "de"]))
    >>> convergence(fit(PLTM(8), corpus, num_sweeps=20, record_every=1)).verdict
    'climbing'
    """
    state = fit_state(result)
    draws = len(state.history.draws)
    notes = _caveats(result.num_chains, draws)
    for caveat in notes:
        warn(caveat, ConvergenceWarning, stacklevel=2)
    has_r_hat = result.num_chains > 1 and state.structure.soft_links is None
    quantities, left_out = _label_free(result) if draws >= FEWEST_DRAWS else ({}, [])
    summary, matching = _summarise(quantities, has_r_hat), pooled_estimate(result).matching
    agreement = topic_agreement(result)
    if draws < FEWEST_DRAWS:
        unknown = {"drift": np.nan, "p_value": np.nan, "trending": False}
        drifts = pd.DataFrame(unknown, pd.RangeIndex(result.num_chains, name="chain"))
        verdict, advice = _too_few_draws(result, draws)
    else:
        drifts, climbing = trends(state.history.variables["log_joint"], result.corpus.num_tokens)
        if len(agreement):
            agreement = agreement.assign(**_eta_columns(result, matching, has_r_hat))
        verdict, advice = _climbing(result, drifts) if climbing else _stationary(result, summary)
    if verdict == "settled" and result.num_sweeps < FEWEST_SETTLED_SWEEPS:
        verdict, advice = _too_short(result)
    if len(agreement):
        recurring = int(agreement["recurring"].sum())
        advice += (
            f" Topics that recur across the chains (stability of {RECURRING} or more): "
            f"{recurring:,} of {result.num_topics:,}."
        )
    if state.structure.soft_links is not None:
        left_out.append(
            "R-hat does not apply to soft links: each chain freezes source topics of its own, so "
            "the chains share no joint posterior"
        )
    return Convergence(verdict, advice, summary, drifts, agreement, matching, (*notes, *left_out))


def topic_agreement(result: Fit) -> pd.DataFrame:
    """Return how alike each topic and its matches are, and if it recurs; no rows for one chain."""
    posterior = quiet_posterior(result)
    columns = {
        "agreement": posterior.stability,
        "lowest": posterior.similarity.min(axis=0),
        "recurring": posterior.recurring,
    }
    table = with_names(pd.DataFrame(columns).rename_axis("topic"), result, None)
    return table if result.num_chains > 1 else table.iloc[:0]


def second_half(values: NDArray[Any]) -> NDArray[Any]:
    """Return the later half of (chain, draw, ...) values."""
    return values[:, values.shape[1] // 2 :]


def mean_error(values: Floats) -> float:
    """Return the Monte Carlo error of the mean of (chain, draw) values, from four draws up."""
    # This is ArviZ's mcse, which in 0.23 spends a second on compiling a variance.
    return float(values.std(ddof=1) / np.sqrt(_diagnose(import_arviz().ess, values, "mean")))


def _caveats(num_chains: int, draws: int) -> list[str]:
    caveats = []
    if num_chains == 1:
        caveats.append("R-hat and topic agreement need at least two chains, and the fit has one")
    if FEWEST_DRAWS <= draws < FEW_DRAWS:
        caveats.append(
            f"only {draws} draws were recorded, so the verdict is rough; {FEW_DRAWS} or more, "
            "from more sweeps or a smaller record_every, make it reliable"
        )
    return caveats


def _label_free(result: Fit) -> tuple[dict[str, Floats], list[str]]:
    """Return the (chain, draw) second halves that can be compared, and notes on the others."""
    state, quantities, notes = fit_state(result), {}, []
    for name, recorded in state.history.variables.items():
        values = second_half(recorded)
        if name == state.structure.priors.roles.get("weights"):
            # Only differences between topics matter, and this ignores their numbers.
            name, values = f"{name}_spread", np.sqrt(values.var(axis=2, dtype=float).mean(axis=2))
        elif values.ndim > 2:
            if name != state.structure.priors.roles["alpha"]:
                continue
            name, values = f"{name}_sum", values.sum(axis=2)
        values = values[:, np.isfinite(values).all(axis=0)]
        if name == TOP_WORD_CVL:
            notes.append(
                "the CVL of top words is left out, because each chain has its own; "
                "cvl_monitor(pairs) traces fixed pairs, which can compare chains"
            )
        elif values.shape[1] < FEWEST_DRAWS // 2:
            notes.append(f"{name} is left out: the second half has too few draws of it")
        elif np.ptp(values) <= 1e-12 * np.abs(values).max():
            notes.append(f"{name} is left out: it does not vary")
        else:
            quantities[name] = values
    return quantities, notes


def _summarise(quantities: dict[str, Floats], has_r_hat: bool) -> pd.DataFrame:
    arviz, rows = import_arviz(), {}
    columns = ["mean", "sd", "mcse_mean", "ess_bulk", "ess_tail"] + ["r_hat"] * has_r_hat
    for name, values in quantities.items():
        if not has_r_hat:  # Then the chains' levels may differ, and only their own noise counts.
            values = values - values.mean(axis=1, keepdims=True) + values.mean()
        rows[name] = [
            values.mean(),
            values.std(ddof=1),
            mean_error(values),
            _diagnose(arviz.ess, values, "bulk"),
            _diagnose(arviz.ess, values, "tail", prob=_TAILS),
            *([_diagnose(arviz.rhat, values, "rank")] if has_r_hat else []),
        ]
    return pd.DataFrame(list(rows.values()), list(rows), columns, dtype=float)


def _diagnose(function: Any, values: Floats, method: str, **options: Any) -> Any:
    """Call ArviZ on (chain, draw, ...) values through a Dataset, which every version takes."""
    import xarray

    dataset = xarray.Dataset({"values": (("chain", "draw", "topic")[: values.ndim], values)})
    with np.errstate(divide="ignore", invalid="ignore"):  # Chains stuck apart: R-hat is infinite.
        return function(dataset, method=method, **options)["values"].to_numpy()[()]


def _eta_columns(result: Fit, matching: Indices, has_r_hat: bool) -> dict[str, Floats]:
    state = fit_state(result)
    structure = state.structure
    if structure.response is None or structure.priors.roles["eta"] not in structure.priors.sampled:
        return {}
    eta = second_half(state.history.variables[structure.priors.roles["eta"]])
    eta = np.take_along_axis(eta, matching[:, None, :], axis=2)
    columns = {"eta_spread": np.ptp(eta.mean(axis=1), axis=0) * structure.response.deviation}
    if has_r_hat:
        columns["eta_r_hat"] = _diagnose(import_arviz().rhat, eta, "rank")
    return columns


def _climbing(result: Fit, drifts: pd.DataFrame) -> tuple[Verdict, str]:
    change = drifts["drift"][drifts["drift"].abs().idxmax()]
    return "climbing", (
        f"The log joint still {'rose' if change > 0 else 'fell'} by up to {abs(change):.2g} per "
        f"token over the second half of {result.num_sweeps:,} sweeps. Sample longer before you "
        "rely on the topics: resume the fit, for at least as many sweeps again."
    )


def _too_few_draws(result: Fit, draws: int) -> tuple[Verdict, str]:
    return "climbing", (
        f"Too few draws to judge convergence: {result.num_sweeps:,} sweeps with record_every="
        f"{fit_state(result).options.record_every} gave {draws}, and {FEWEST_DRAWS} are "
        "needed. Resume the fit, or fit with more sweeps or a smaller record_every."
    )


def _too_short(result: Fit) -> tuple[Verdict, str]:
    return "climbing", (
        f"{result.num_sweeps:,} sweeps are too few to show that the log joint has levelled off. "
        f"Sample longer: resume the fit, to at least {FEWEST_SETTLED_SWEEPS} sweeps."
    )


def _stationary(result: Fit, summary: pd.DataFrame) -> tuple[Verdict, str]:
    structure = fit_state(result).structure
    if result.num_chains == 1:
        return "settled", (
            "The log joint has no clear trend. One chain cannot show whether another start would "
            "find the same topics: fit two or more chains for R-hat and topic agreement."
        )
    if structure.soft_links is not None:
        return "settled", (
            "No chain has a clear trend. R-hat does not apply to soft links, which have no joint "
            "posterior, so rely on the topics that the chains agree on."
        )
    # A user's own monitor may measure anything, so it is shown but does not decide.
    deciding = ["log_joint", f"{structure.priors.roles['alpha']}_sum", *structure.priors.sampled]
    deciding += [f"{name}_spread" for name in structure.priors.sampled]
    summary = summary.loc[
        [name in deciding or name.startswith(FIXED_CVL) for name in summary.index]
    ]
    if summary.empty:
        return "mixed", "The log joint is the same in every draw, so the chains cannot differ."
    r_hat, ess = summary["r_hat"].max(), summary["ess_bulk"].min()
    if not r_hat <= _HIGHEST_R_HAT:
        name = quantity(str(summary["r_hat"].idxmax())).replace("log joint", "the log joint")
        return "settled", (
            f"No chain has a clear trend, but they differ (R-hat {r_hat:.2f} for {name}). That is "
            "usual on real text, where chains stay in different modes: rely on the topics that "
            "they agree on, and check a result in each chain."
        )
    if ess < _LOWEST_ESS:
        return "settled", (
            f"No chain has a clear trend and R-hat is low ({r_hat:.2f}), but {ess:.0f} effective "
            f"draws are too few to trust it. Sample longer, until there are {_LOWEST_ESS}."
        )
    return "mixed", (
        f"The chains behave as draws from one distribution (R-hat at most {r_hat:.2f}, at least "
        f"{ess:,.0f} effective draws), so longer sampling is not needed."
    )


def _rounded(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
