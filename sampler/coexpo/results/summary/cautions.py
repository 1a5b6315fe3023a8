"""The convergence verdict and the cautions, in plain words."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from coexpo import limits
from coexpo.diagnostics.modes import WEIGHTY, Visits
from coexpo.diagnostics.same_effect import largest_cluster
from coexpo.errors import Caution, remedy
from coexpo.mcmc import stopping
from coexpo.numerics.arrays import Floats
from coexpo.results.curves import CLEAR_BEND, bend_evidence
from coexpo.results.profiles import Profiles
from coexpo.results.summary.dispersion import Dispersion
from coexpo.results.summary.parameters import unbounded
from coexpo.schemas.summary import Exposure
from coexpo.wording import counted, listed, quoted

if TYPE_CHECKING:
    from coexpo.design.design import Design

NOTABLE_IMPUTATION_ERROR = 0.1  # of the posterior SD
NEARLY_ALL, OFTEN_POOLED, FEWEST_POOLED = 0.75, 0.25, 4


def convergence(design: "Design", draws: int, verdict: stopping.Verdict) -> Caution:
    return Caution.of("not_converged", _verdict(design, draws, verdict), "/sampling")


def _verdict(design: "Design", draws: int, verdict: stopping.Verdict) -> str:
    mixing, modes = verdict.diagnostics or [], verdict.modes
    target, chains = stopping.target_ess(design), design.spec.sampling.chains
    copies = len(design.model.copies)
    run = f"{counted(chains, 'chain')} of {counted(draws, 'draw')}"
    run += f" in each of {copies} imputed copies" if copies > 1 else ""
    if verdict.converged:
        return (
            f"Converged: after {run}, every R-hat is at most {stopping.MAX_RHAT} and every effective sample size is at "
            f"least {target:,} ({math.ceil(stopping.TAIL_SHARE * target):,} in the tails)."
        )
    if modes.missed or modes.stuck or modes.ess < stopping.TAIL_SHARE * target:
        return (
            f"Not converged: the posterior has several modes, and {run} did not move between them often enough to "
            "weigh them. Do not report these numbers. Fit again under a prior that does not conflict with the data"
            + ("." if modes.stuck else ", or extend the run.")
        )
    shortfalls = np.array([stopping.shortfall(each, target) for each in mixing])
    failing = [j for j in np.argsort(-shortfalls, kind="stable") if shortfalls[j] > 1]
    if not failing:
        return f"Not converged: in {run}, no quantity moved. Do not report these numbers."
    worst, names = mixing[failing[0]], design.columns
    if math.isinf(worst.rhat):
        detail, advice = "its chains are stuck at different values", "Draw more"
    else:
        detail = f"R-hat {worst.rhat:.3f}, effective sample size {np.fmin(worst.ess_bulk, worst.ess_zero):,.0f}"
        detail += f" and {worst.ess_tail:,.0f} in the tails, against {stopping.MAX_RHAT} and {target:,}"
        advice = f"About {math.ceil(stopping.MARGIN * shortfalls.max() * draws / 100) * 100:,} draws a chain should do"
    return (
        f"Not converged: {run} are too few for {listed([names[j] for j in failing], 4)} (the worst: "
        f"{detail}). Do not report these numbers. {advice}: {remedy('sampling.draws', action='raise')}."
    )


def conflict(design: "Design", conflicts: stopping.Conflicts, modes: Visits) -> Iterator[Caution]:
    if found := next((each for each in conflicts if each and each.columns), None):
        names, scale = design.columns, "log ratio" if design.model.family.ratio else "coefficient"
        estimates = zip(found.columns, found.estimates, strict=True)
        alone = ", ".join([f"{value:.3g} for {quoted(names[j])}" for j, value in estimates if j < len(found.means)][:4])
        detail = (
            f"The prior and the data conflict over {listed([names[j] for j in found.columns], 4)}."
            + f" The data alone give a {scale} of {alone}, which the prior all but rules out." * bool(alone)
            + " Check the units and any nearly duplicate columns, and see whether a wider prior changes the result."
        )
        yield Caution.of("prior_conflict", detail, "/prior")
    if len(weighty := [f"{share:.0%}" for share in modes.shares if share >= WEIGHTY]) > 1:
        detail = (
            f"The posterior has {len(weighty)} modes, with {' and '.join(weighty)} of the draws, so a median and an "
            "interval describe it poorly. Look at the densities."
        )
        yield Caution.of("several_modes", detail)


def about_results(
    design: "Design", draws: Floats, exposures: list[Exposure], dispersion: Dispersion | None
) -> Iterator[Caution]:
    """What only the draws show. The design has already warned of effects that the data do not bound."""
    copies = len(design.model.copies)
    evidence = bend_evidence(Profiles(design, draws)) if design.surface.curves else ()
    if bent := [name for name, each in evidence if each >= CLEAR_BEND]:
        detail = f"The curve of {listed(bent)} clearly bends, so one number describes it poorly. Report the curve."
        yield Caution.of("clear_bend", detail, "/exposures")
    if driven := [each.name for j, each in enumerate(exposures) if each.prior_driven and not unbounded(design, j)]:
        detail = (
            f"The estimate for {listed(driven)} is driven by the prior: the data hardly narrow its interval. See how "
            "it moves under other priors before you report it."
        )
        yield Caution.of("prior_driven", detail, "/prior")
    if (pooled := _pooled(design, draws)) >= OFTEN_POOLED:
        detail = (
            f"In {pooled:.0%} of the draws, one cluster holds nearly all the exposures, and its effect is not zero. "
            "There an exposure's estimate is the mixture's average, and no evidence that it has an effect of its own."
        )
        yield Caution.of("one_cluster", detail, "/prior")
    if dispersion and dispersion.excessive:
        detail = (
            f"The counts are overdispersed: they vary {dispersion.pearson:.3g} times as much as Poisson counts, more "
            f"than the fit assumed, so the intervals are too narrow. "
            f"{remedy('outcome.dispersion', float(f'{dispersion.pearson:.3g}'))} and fit again."
        )
        yield Caution.of("overdispersion", detail, "/outcome/dispersion")
    shares = {e.name: e.imputation_error / e.sd for e in exposures if e.imputation_error and e.sd}
    if shares and (share := max(shares.values())) > NOTABLE_IMPUTATION_ERROR:
        wanted = math.ceil(copies * (share / NOTABLE_IMPUTATION_ERROR) ** 2)
        detail = (
            f"With only {copies} imputed copies, the estimate for {listed([max(shares, key=shares.__getitem__)])} has "
            f"an error of {share:.2f} posterior SDs, which more draws cannot lower. About {wanted} copies would bring "
            f"it to {NOTABLE_IMPUTATION_ERROR}."
        )
        if design.imputed:
            detail += f" For that, {remedy('imputed_copies', min(wanted, limits.COPIES))}."
        yield Caution.of("few_imputations", detail, "/imputed_copies" if design.imputed else "/imputation")


def _pooled(design: "Design", draws: Floats) -> float:
    """The share of draws in which nearly all effects have one value, if that is mostly on one side of zero."""
    prior, k = design.model.effects, len(design.exposures)
    if prior.concentration is None or k < FEWEST_POOLED:
        return 0.0
    sizes, values = largest_cluster(draws[:, :: 1 + draws.shape[1] // 100, :k].reshape(-1, k) / prior.units)
    signs = np.sign(values) * (sizes >= NEARLY_ALL * k)
    return float(np.abs(signs).mean()) if abs(signs.sum()) > 0.9 * np.abs(signs).sum() else 0.0
