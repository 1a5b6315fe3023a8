"""The convergence verdict and the warnings, in plain words."""

import math
from typing import TYPE_CHECKING

import numpy as np

from coexpo.summary import stopping
from coexpo.summary.diagnostics import Mixing
from coexpo.summary.dispersion import Dispersion
from coexpo.summary.parameters import unbounded
from coexpo.summary.schema import Exposure
from coexpo.wording import counted, listed

if TYPE_CHECKING:
    from coexpo.design import Design

NOTABLE_IMPUTATION_ERROR = 0.1  # of the posterior SD


def convergence(design: "Design", draws: int, mixing: list[Mixing], converged: bool) -> str:
    target, chains = stopping.target_ess(design), design.spec.sampling.chains
    copies = len(design.model.copies)
    run = f"{counted(chains, 'chain')} of {counted(draws, 'draw')}"
    run += f" in each of {copies} imputed copies" if copies > 1 else ""
    if converged:
        return (
            f"Converged: after {run}, every R-hat is at most {stopping.MAX_RHAT} and every effective sample size is at "
            f"least {target:,} ({math.ceil(stopping.TAIL_SHARE * target):,} in the tails)."
        )
    shortfalls = np.array([stopping.shortfall(each, target) for each in mixing])
    failing = [j for j in np.argsort(-shortfalls, kind="stable") if shortfalls[j] > 1]
    if not failing:
        return f"Not converged: in {run}, no quantity moved. Do not report these numbers."
    worst, names = mixing[failing[0]], design.columns
    if math.isinf(worst.rhat):
        detail, remedy = "its chains are stuck at different values", "Draw more"
    else:
        detail = f"R-hat {worst.rhat:.3f}, effective sample size {np.fmin(worst.ess_bulk, worst.ess_zero):,.0f}"
        detail += f" and {worst.ess_tail:,.0f} in the tails, against {stopping.MAX_RHAT} and {target:,}"
        remedy = f"About {math.ceil(stopping.MARGIN * shortfalls.max() * draws / 100) * 100:,} draws a chain should do"
    return (
        f"Not converged: {run} are too few for {listed([names[j] for j in failing], 4)} (the worst: "
        f"{detail}). Do not report these numbers. {remedy}: extend the run, or raise sampling.draws or "
        "sampling.max_draws."
    )


def about_results(design: "Design", exposures: list[Exposure], dispersion: Dispersion | None) -> list[str]:
    """What only the draws show. The design has already warned of effects that the data do not bound."""
    warnings, copies = [], len(design.model.copies)
    if driven := [each.name for j, each in enumerate(exposures) if each.prior_driven and not unbounded(design, j)]:
        warnings.append(
            f"The estimate for {listed(driven)} is driven by the prior: the data hardly narrow its interval. See how "
            "it moves under other priors before you report it."
        )
    if dispersion and dispersion.excessive:
        warnings.append(
            f"The counts are overdispersed: they vary {dispersion.pearson:.3g} times as much as Poisson counts, so the "
            f"intervals are too narrow. Set outcome.dispersion to {dispersion.pearson:.3g} and fit again."
        )
    shares = {e.name: e.imputation_error / e.sd for e in exposures if e.imputation_error and e.sd}
    if shares and (share := max(shares.values())) > NOTABLE_IMPUTATION_ERROR:
        wanted = math.ceil(copies * (share / NOTABLE_IMPUTATION_ERROR) ** 2)
        warnings.append(
            f"With only {copies} imputed copies, the estimate for {listed([max(shares, key=shares.__getitem__)])} has "
            f"an error of {share:.2f} posterior SDs, which more draws cannot lower. About {wanted} copies would bring "
            f"it to {NOTABLE_IMPUTATION_ERROR}."
        )
    return warnings
