"""Tables of one fit's effects."""

from collections.abc import Sequence

from coexpo.report import words
from coexpo.report.tables import building as b
from coexpo.report.tables.schema import Cell, ResultTable
from coexpo.results.schema.answers import Clusters, Contrast, Evidence, Joint, Selection
from coexpo.schemas.summary import Estimate, Summary

PRIOR_DRIVEN = "† Driven by the prior: the data alone do not bound this effect, or hardly narrow it."
P_ZERO = "P(zero) is the probability that the effect is exactly zero."


def estimates(summary: Summary) -> ResultTable:
    rows, measure = summary.exposures, summary.measure
    names = [
        Cell(text=words.visible(e.name) + " †" * e.prior_driven, values=[e.name, int(e.prior_driven)]) for e in rows
    ]
    priors = {each.prior_prob_zero for each in rows} - {None}
    columns = [
        b.column("Exposure", ["exposure", "prior_driven"], names, numeric=False),
        b.texts("Per", "per", (each.per for each in rows)),
        b.counts("Exposed cases", "exposed_cases", (each.exposed_cases for each in rows)),
        *_posterior(rows, measure, summary.level),
        b.effects("If not zero", measure, [each.if_nonzero for each in rows], "_if_nonzero"),
    ]
    notes = [
        *b.reading_notes(measure, summary.level),
        "Each effect is adjusted for the other exposures" + (" and the covariates." if summary.covariates else "."),
        *(f"{P_ZERO} Before the data it was {words.probability(prior or 0)}." for prior in priors),
        PRIOR_DRIVEN if any(each.prior_driven for each in rows) else None,
    ]
    sections = b.by_class([each.classes for each in rows])
    return b.table(words.subject([summary]), columns, notes, summary.diagnostics.converged, sections, "class")


def covariates(summary: Summary) -> ResultTable:
    rows = summary.covariates
    columns = [
        b.texts("Covariate", "covariate", (each.name for each in rows)),
        b.texts("Per", "per", (each.per for each in rows)),
        *_posterior(rows, summary.measure, summary.level),
    ]
    notes = [
        *b.reading_notes(summary.measure, summary.level),
        "Covariates are there to adjust the exposures' effects. Their own coefficients need not be causal effects.",
    ]
    return b.table("Covariates", columns, notes, summary.diagnostics.converged)


def combinations(answer: Joint | Contrast) -> ResultTable:
    joint = isinstance(answer, Joint)
    rows = answer.effects if isinstance(answer, Joint) else [answer.effect]
    effect, positive, zero = _posterior(rows, answer.measure, answer.level)
    columns = [
        b.texts("Exposures raised" if joint else "Contrast", "name", (each.name for each in rows)),
        b.counts("Number", "terms", (len(each.weights) if joint else None for each in rows)),
        effect,
        positive,
        *([] if joint else [zero]),
        b.probabilities("Prior P(any effect)", "prior_prob_any_nonzero", (e.prior_prob_any_nonzero for e in rows)),
        b.probabilities("P(any effect)", "prob_any_nonzero", (each.prob_any_nonzero for each in rows)),
    ]
    meaning = "The effect of raising every exposure in the row at once, each by the step that its own effect is per."
    spike = any(each.prob_any_nonzero is not None for each in rows)
    notes = [
        meaning if joint else f"The effect is per {rows[0].per}.",
        *b.reading_notes(answer.measure, answer.level),
        "P(any effect) is the probability that at least one of the effects is not zero." if spike else None,
        *answer.notes,
    ]
    return b.table("Joint effects" if joint else "Contrast", columns, notes, answer.converged)


def selection(answer: Selection) -> ResultTable:
    rows = answer.exposures
    label = f"{words.capital(answer.measure)} if not zero ({words.percent(answer.level)} CrI)"
    columns = [
        b.texts("Exposure", "exposure", (each.name for each in rows)),
        b.texts("Per", "per", (each.per for each in rows)),
        b.probabilities("Prior P(zero)", "prior_prob_zero", (each.prior_prob_zero for each in rows)),
        b.probabilities("From the others", "prob_zero_given_others", (e.prob_zero_given_others for e in rows)),
        b.probabilities("P(zero)", "prob_zero", (each.prob_zero for each in rows)),
        b.column("Bayes factor", ["bayes_factor", "bayes_factor_bound"], map(_bayes_factor, rows)),
        b.effects(label, answer.measure, [each.if_nonzero for each in rows], "_if_nonzero"),
    ]
    return b.table("Evidence that each effect is not zero", columns, [P_ZERO, *answer.notes], answer.converged)


def clusters(answer: Clusters) -> ResultTable:
    groups = answer.groups
    label = f"Average {answer.measure} ({words.percent(answer.level)} CrI)"
    columns = [
        b.texts("Group", "group", (f"{i}{' (mostly zero)' * group.zero}" for i, group in enumerate(groups, 1))),
        b.counts("Size", "size", (len(group.exposures) for group in groups)),
        b.effects(label, answer.measure, [group.effect for group in groups]),
        b.probabilities("P(same)", "prob_same", (group.prob_same for group in groups)),
        b.column(
            "Exposures",
            ["exposures"],
            (Cell(text=words.visible(words.series(g.exposures, 30)), values=["; ".join(g.exposures)]) for g in groups),
            numeric=False,
        ),
    ]
    likeliest = max(range(len(answer.count)), key=answer.count.__getitem__)
    notes = [
        *answer.notes,
        "P(same) is the average probability that two members have the same effect size.",
        f"The most probable number of distinct non-zero effect sizes is {likeliest} "
        f"(probability {words.probability(answer.count[likeliest])}).",
    ]
    return b.table("Exposures with the same effect size", columns, notes, answer.converged)


def _posterior(rows: Sequence[Estimate], measure: str, level: float) -> list[b.Column]:
    return [
        b.effects(b.effect_label(measure, level), measure, rows),
        b.probabilities(f"P(> {words.no_effect(measure)})", "prob_positive", (each.prob_positive for each in rows)),
        b.probabilities("P(zero)", "prob_zero", (each.prob_zero for each in rows)),
    ]


def _bayes_factor(evidence: Evidence) -> Cell | None:
    factor, bound = evidence.bayes_factor, evidence.bayes_factor_bound
    return None if factor is None else Cell(text=(bound or "") + words.significant(factor, 2), values=[factor, bound])
