"""Tables that set several fits side by side."""

from coexpo.report import words
from coexpo.report.tables import building as b
from coexpo.report.tables.effects import P_ZERO, PRIOR_DRIVEN
from coexpo.report.tables.schema import BOLD, Cell, ResultTable
from coexpo.results.schema import batches
from coexpo.results.schema.batches import Comparison, Ranking, Sensitivity

UNSHRUNK = ("single", "adjusted")
MOST_ACROSS = 12
"""More fits than this go down the table, with a row for each exposure in each."""


def comparison(answer: Comparison) -> ResultTable:
    unshrunk = any(column.method in UNSHRUNK for column in answer.columns)
    cells = [cell for row in answer.rows for cell in row.cells if cell]
    none = " or ".join(sorted({words.no_effect(column.measure) for column in answer.columns}))
    notes = [
        answer.verdict if isinstance(answer, Sensitivity) else None,
        f"Posterior medians with {words.percent(answer.level)} credible intervals.",
        f"{BOLD} the interval excludes {none}, the value for no effect.",
        "Maximum likelihood (ML) has no shrinkage, and its intervals are confidence intervals. Single-exposure ML "
        "takes each exposure alone with the covariates; adjusted ML, like the Bayesian models, takes all at once."
        if unshrunk
        else None,
        P_ZERO if any(cell.prob_zero is not None for cell in cells) else None,
        PRIOR_DRIVEN if any(cell.prior_driven for cell in cells) else None,
        *answer.notes,
    ]
    title = f"{words.subject(answer.columns)}, by {'method' if unshrunk else 'model'}"
    made = (_across if len(answer.columns) <= MOST_ACROSS else _down)(answer, title, notes)
    return made.warned(warning(answer))


def warning(answer: Comparison) -> str | None:
    unconverged = [column.label for column in answer.columns if not column.converged]
    return words.visible(words.not_converged(unconverged)) if unconverged else None


def per_in_common(rows: list[batches.Row]) -> str | None:
    return words.per_in_common(cell.per for row in rows for cell in row.cells if cell)


def precisions(answer: Comparison) -> dict[str, words.Precision]:
    """How to write the intervals of each measure."""
    return {
        measure: words.Precision(
            (
                cell.ratio or cell.effect
                for row in answer.rows
                for column, cell in zip(answer.columns, row.cells, strict=True)
                if cell and column.measure == measure
            ),
            measure != "difference",
        )
        for measure in {column.measure for column in answer.columns}
    }


def estimate_cell(cell: batches.Cell | None, write: words.Precision) -> Cell | None:
    if cell is None:
        return None
    if cell.effect is None:
        return Cell(text=cell.lack, values=[None, None, None, cell.lack])
    made = b.interval_cell(cell.ratio or cell.effect, write, b.is_clear(cell.effect))
    note = "driven by the prior" if cell.prior_driven else None
    return Cell(text=made.text + "†" * cell.prior_driven, values=[*made.values, note], strong=made.strong)


def _across(answer: Comparison, title: str, notes: list[str | None]) -> ResultTable:
    """If the fits differ in what an effect is per, that is said again wherever it changes."""
    rows, write = answer.rows, precisions(answer)
    agreed, said = all(row.per for row in rows), None
    columns = [
        b.texts("Exposure", "exposure", (row.name for row in rows)),
        b.texts("Per", "per", (row.per if agreed else None for row in rows)),
        b.counts("Exposed cases", "exposed_cases", (row.exposed_cases for row in rows)),
    ]
    for place, fit in enumerate(answer.columns):
        cells = [row.cells[place] for row in rows]
        if not agreed and (steps := [cell.per if cell else None for cell in cells]) != said:
            columns.append(b.texts("Per", f"{fit.label} per", said := steps))
        label = words.heading(fit, answer.columns)
        keys = [*b.interval_keys(f"{fit.label} ", "estimate"), f"{fit.label} note"]
        columns.append(b.column(label, keys, (estimate_cell(cell, write[fit.measure]) for cell in cells)))
        zeros = (cell.prob_zero if cell else None for cell in cells)
        columns.append(
            b.probabilities(f"{fit.label} " * (len(fit.label) < 5) + "P(zero)", f"{fit.label} prob_zero", zeros)
        )
    sections = b.by_class([row.classes for row in answer.rows])
    return b.table(title, columns, notes, sections=sections, section_key="class")


def _down(answer: Comparison, title: str, notes: list[str | None]) -> ResultTable:
    write, outcomes = precisions(answer), {fit.outcome for fit in answer.columns}
    found = [
        (row, fit, cell) for row in answer.rows for fit, cell in zip(answer.columns, row.cells, strict=True) if cell
    ]
    columns = [
        b.texts("Model", "model", (fit.label + " (not converged)" * (not fit.converged) for _, fit, _ in found)),
        b.texts("Outcome", "outcome", (fit.outcome if len(outcomes) > 1 else None for _, fit, _ in found)),
        b.texts("Per", "per", (cell.per for _, _, cell in found)),
        b.counts("Exposed cases", "exposed_cases", (row.exposed_cases for row, _, _ in found)),
        b.texts("Measure", "measure", (fit.measure if len(write) > 1 else None for _, fit, _ in found)),
        b.column(
            f"Estimate ({words.percent(answer.level)} interval)",
            [*b.interval_keys(centre="estimate"), "note"],
            (estimate_cell(cell, write[fit.measure]) for _, fit, cell in found),
        ),
        b.probabilities("P(zero)", "prob_zero", (cell.prob_zero for _, _, cell in found)),
    ]
    return b.table(title, columns, notes, sections=[row.name for row, _, _ in found], section_key="exposure")


def changes(answer: Sensitivity) -> ResultTable:
    columns = [
        b.texts("Exposure", "exposure", (change.name for change in answer.changes)),
        b.texts("What changes", "change", (change.detail for change in answer.changes)),
    ]
    made = b.table("Conclusions that depend on the model", columns, [answer.verdict, *answer.notes])
    return made.warned(warning(answer)).at(answer.level)


def ranking(answer: Ranking) -> ResultTable:
    fits = answer.fits

    def tenths(label: str, key: str, values: list[float]) -> b.Column:
        return b.numbers(label, key, values, lambda value: words.fixed(value, 1))

    columns = [
        b.texts("Model", "model", (fit.label + " (not converged)" * (not fit.loo.converged) for fit in fits)),
        tenths("ELPD", "elpd", [fit.loo.elpd for fit in fits]),
        tenths("Difference from the best", "elpd_difference", [fit.elpd_difference for fit in fits]),
        tenths("SE of the difference", "se_difference", [fit.se_difference for fit in fits]),
        tenths("Effective parameters", "p_loo", [fit.loo.p_loo for fit in fits]),
        b.counts("Unreliable units", "unreliable", (fit.loo.unreliable for fit in fits)),
    ]
    meaning = f"ELPD measures how well a model predicts each {fits[0].loo.unit} when it is left out. Higher is better."
    return b.table("Predictive accuracy", columns, [answer.verdict, meaning, *answer.notes], answer.converged)
