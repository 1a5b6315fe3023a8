"""The comparison: maximum likelihood beside the posteriors of any number of fits."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Literal, Self

from pydantic import Field

from coexpo.design.design import Design
from coexpo.presentation import columns as col
from coexpo.presentation import formatting as fmt
from coexpo.presentation.result_table import ResultTable
from coexpo.presentation.table_data import BOLD, TableCell
from coexpo.priors.models import PRIORS
from coexpo.record import Record
from coexpo.results import maximum_likelihood as ml
from coexpo.results.base import MOST_IN_FULL, IntervalsRequest, Result
from coexpo.results.estimates import estimates
from coexpo.results.fit_set import Fits, FitSet
from coexpo.results.intervals import as_ratio
from coexpo.schemas.answers import BatchAnswer, Scale
from coexpo.schemas.summary import LEVEL, Exposure, Interval, PerStep, Summary
from coexpo.spec.prior import ModelName
from coexpo.wording import MASKED, Count, listed

Conclusion = Literal["positive", "negative", "unclear"]
ML_METHODS = {"single": ("Single-exposure ML", ml.single), "adjusted": ("Adjusted ML", ml.adjusted)}
MOST_ACROSS = 12
"""More fits than this go down the table, with a row for each exposure in each."""


class ComparisonRequest(IntervalsRequest):
    maximum_likelihood: bool = Field(True, description="False leaves only the posteriors.")


class ComparisonColumn(Scale):
    label: str
    method: Literal["single", "adjusted"] | ModelName = Field(
        description="Single-exposure or mutually adjusted maximum likelihood, or a prior."
    )
    outcome: str = Field(description="With any transform, or an event other than 1: `log(weight)`, `status=2`.")
    rows_used: Count
    converged: bool

    @property
    def has_zeros(self) -> bool:
        return self.method in PRIORS and PRIORS[self.method].zeros

    def heading(self, among: Sequence[Self]) -> str:
        """A fit's label, with whatever else a reader needs to tell its numbers from the others'."""
        details = [
            self.measure if any(other.measure != self.measure for other in among) else None,
            self.outcome if any(other.outcome != self.outcome for other in among) else None,
            None if self.converged else "not converged",
        ]
        unsaid = ", ".join(detail for detail in details if detail and f" {detail}," not in f" {self.label},")
        return self.label + f" ({unsaid})" * bool(unsaid)


class ComparisonCell(PerStep):
    """A posterior median and credible interval, or a maximum-likelihood estimate and Wald interval."""

    effect: Interval | None = Field(description="On the coefficient's scale; null if inestimable or masked.")
    ratio: Interval | None = None
    sd: float | None = Field(None, description="The posterior SD or the standard error.")
    prob_zero: float | None = None
    conclusion: Conclusion | None = Field(None, description="The side of zero that the whole interval lies on.")
    inestimable: bool = False
    masked: bool = Field(False, description="With its error, the estimate would reveal a count under `min_cell`.")
    prior_driven: bool = False

    @property
    def lack(self) -> str:
        """Why there is no effect, in a word."""
        return MASKED if self.masked else "inestimable"


class ComparisonRow(Record):
    name: str
    per: str | None = Field(description="Null if it differs between the cells.")
    classes: list[str]
    exposed_cases: Count | None = Field(description="Null if not a 0/1 exposure, or if it differs between columns.")
    cells: list[ComparisonCell | None] = Field(
        description="One for each column; null where that fit lacks the exposure."
    )


class Comparison(BatchAnswer):
    labels: dict[str, str] = Field({}, description="What to call the columns that have labels.")
    level: float
    columns: list[ComparisonColumn]
    rows: list[ComparisonRow]

    @property
    def warning(self) -> str | None:
        return None if self.converged else fmt.not_converged(each.label for each in self.columns if not each.converged)


def compare(fits: Fits, level: float = LEVEL, maximum_likelihood: bool = True) -> Comparison:
    """Each exposure's single-exposure and mutually adjusted maximum likelihood, beside its posterior in each fit."""
    return FitSet.of(fits).answer(COMPARISON, level=level, maximum_likelihood=maximum_likelihood)


def comparison(fits: FitSet, request: ComparisonRequest) -> Comparison:
    """Fits of one likelihood stand together, after its maximum-likelihood columns."""
    columns: list[ComparisonColumn] = []
    found: dict[str, dict[int, tuple[Exposure, ComparisonCell]]] = defaultdict(dict)

    def add(label: str, method: str, summary: Summary, cells: Iterable[ComparisonCell]) -> None:
        for exposure, cell in zip(summary.exposures, cells, strict=True):
            found[exposure.name][len(columns)] = exposure, cell
        facts = {name: getattr(summary, name) for name in ("outcome", *Scale.model_fields)}
        facts |= {"rows_used": summary.data.rows_used, "converged": summary.converged or method in ML_METHODS}
        columns.append(ComparisonColumn(label=label, method=method, **facts))

    for first, labels in fits.analyses.items():
        for method, (label, fitted) in ML_METHODS.items() if request.maximum_likelihood else ():
            cells = _ml_cells(fits[first].design, fitted(fits[first].design), request.level)
            add(label + f" (as {first})" * (len(fits.analyses) > 1), method, fits[first].summary, cells)
        for label in labels:
            summary = estimates(fits[label], request)
            fits[label].release()
            add(label, summary.prior, summary, map(_posterior_cell, summary.exposures))
    rows = [_row(name, by_column, len(columns)) for name, by_column in found.items()]
    about = {"converged": not fits.unconverged, "notes": _notes(fits, rows), "absent": fits.absent}
    about["labels"] = fits.labels
    return Comparison(**about, level=request.level, columns=columns, rows=rows)


def _ml_cells(design: Design, walds: list[ml.Wald | None], level: float) -> Iterator[ComparisonCell]:
    masked = {term.column for j, term in enumerate(design.exposures) if design.mask.hides_estimate(j)}
    for term, wald in zip(design.exposures, walds, strict=True):
        cell = partial(ComparisonCell, **PerStep.fields_of(term))
        if wald is None or term.column in masked:
            yield cell(effect=None, inestimable=wald is None, masked=wald is not None)
        else:
            effect = wald.interval(level)
            ratio = as_ratio(effect) if design.model.family.ratio else None
            yield cell(effect=effect, ratio=ratio, sd=wald.standard_error, conclusion=_conclusion(effect))


def _posterior_cell(exposure: Exposure) -> ComparisonCell:
    shared = {name: value for name, value in exposure if name in ComparisonCell.model_fields}
    effect = Interval(median=exposure.median, lower=exposure.lower, upper=exposure.upper)
    return ComparisonCell(**shared, effect=effect, conclusion=_conclusion(effect))


def _conclusion(effect: Interval) -> Conclusion:
    return "positive" if effect.lower > 0 else "negative" if effect.upper < 0 else "unclear"


def _row(name: str, by_column: dict[int, tuple[Exposure, ComparisonCell]], width: int) -> ComparisonRow:
    exposures = [exposure for exposure, _ in by_column.values()]
    values = {key: {getattr(each, key) for each in exposures} for key in ("per", "exposed_cases")}
    agreed = {key: seen.pop() if len(seen) == 1 else None for key, seen in values.items()}
    cells = [by_column[place][1] if place in by_column else None for place in range(width)]
    return ComparisonRow(name=name, classes=exposures[0].classes, cells=cells, **agreed)


def _notes(fits: FitSet, rows: list[ComparisonRow]) -> list[str]:
    notes = []
    if fits.unconverged:
        notes.append(f"Not converged: {listed(fits.unconverged)}. Do not report those columns.")
    used = ((s.provenance.data_hash, s.data, repr(s.spec.filter)) for s in fits.summaries.values())
    if len({(source, data.rows_used, data.rows_dropped and kept) for source, data, kept in used}) > 1:
        notes.append("The fits do not all use the same rows, so a difference between columns may come from the rows.")
    if shrunk := [summary for summary in fits.summaries.values() if summary.shrunk]:
        notes += [*col.line_notes(shrunk[-1]), "Maximum likelihood has no curves or products, and no modified effects."]
    notes += dict.fromkeys(note for summary in fits.summaries.values() for note in ml.notes(summary))
    for label in fits.analyses if len(fits.analyses) <= MOST_IN_FULL else ():
        notes.append(f"As in {label}: " * (len(fits.analyses) > 1) + col.adjusted_for(fits.summaries[label]))
    if rescaled := [row.name for row in rows if row.per is None]:
        notes.append(f'What the effect is "per" differs between the fits for {listed(rescaled)}.')
    if any(cell and cell.inestimable for row in rows for cell in row.cells):
        notes.append("Inestimable: maximum likelihood runs to infinity, or cannot tell the exposure from other terms.")
    return notes


def comparison_table(answer: Comparison, verdict: str | None = None) -> ResultTable:
    with_ml = any(column.method in ML_METHODS for column in answer.columns)
    cells = [cell for row in answer.rows for cell in row.cells if cell]
    none = " or ".join(sorted({fmt.no_effect(column.ratio) for column in answer.columns}))
    notes = [
        verdict,
        f"Posterior medians with {fmt.percent(answer.level)} credible intervals.",
        f"{BOLD} the interval excludes {none}, the value for no effect.",
        "Maximum likelihood (ML) has no shrinkage, and its intervals are confidence intervals. Single-exposure ML "
        "takes each exposure alone with the covariates; adjusted ML, like the Bayesian models, takes all at once."
        if with_ml
        else None,
        col.P_ZERO if any(cell.prob_zero is not None for cell in cells) else None,
        col.PRIOR_DRIVEN if any(cell.prior_driven for cell in cells) else None,
        *answer.notes,
    ]
    title = f"{fmt.subject(answer.columns)}, by {'method' if with_ml else 'model'}"
    made = (_across if len(answer.columns) <= MOST_ACROSS else _down)(answer, title, notes)
    return made.warned(answer.warning)


def precisions(answer: Comparison) -> dict[str, fmt.Precision]:
    """How to write the intervals of each measure."""
    shown: dict[tuple[str, bool], list[Interval | None]] = defaultdict(list)
    for place, column in enumerate(answer.columns):
        cells = filter(None, (row.cells[place] for row in answer.rows))
        shown[column.measure, column.ratio] += [cell.ratio or cell.effect for cell in cells]
    return {measure: fmt.Precision(intervals, ratio) for (measure, ratio), intervals in shown.items()}


def _table_cell(cell: ComparisonCell | None, write: fmt.Precision) -> TableCell | None:
    if cell is None:
        return None
    if cell.effect is None:
        return TableCell(text=cell.lack, values=[None, None, None, cell.lack])
    made = col.interval_cell(cell.ratio or cell.effect, write, col.is_clear(cell.effect))
    note = "driven by the prior" if cell.prior_driven else None
    return TableCell(text=made.text + "†" * cell.prior_driven, values=[*made.values, note], strong=made.strong)


def _across(answer: Comparison, title: str, notes: list[str | None]) -> ResultTable:
    """If the fits differ in what an effect is per, that is said again wherever it changes."""
    rows, write = answer.rows, precisions(answer)
    agreed, said = all(row.per for row in rows), None
    columns = [
        col.texts("Exposure", "exposure", (row.name for row in rows)),
        col.texts("Per", "per", (row.per if agreed else None for row in rows)),
        col.fixed("Exposed cases", "exposed_cases", (row.exposed_cases for row in rows)),
    ]
    for place, fit in enumerate(answer.columns):
        cells = [row.cells[place] for row in rows]
        if not agreed and (steps := [cell.per if cell else None for cell in cells]) != said:
            columns.append(col.texts("Per", f"{fit.label} per", said := steps))
        label = fit.heading(answer.columns)
        keys = [*col.interval_keys(f"{fit.label} ", "estimate"), f"{fit.label} note"]
        columns.append(col.column(label, keys, (_table_cell(cell, write[fit.measure]) for cell in cells)))
        zeros = (cell.prob_zero if cell else None for cell in cells)
        columns.append(
            col.probabilities(f"{fit.label} " * (len(fit.label) < 5) + "P(zero)", f"{fit.label} prob_zero", zeros)
        )
    sections = col.by_class([row.classes for row in answer.rows])
    return col.build_table(title, columns, notes, sections=sections, section_key="class")


def _down(answer: Comparison, title: str, notes: list[str | None]) -> ResultTable:
    write, outcomes = precisions(answer), {fit.outcome for fit in answer.columns}
    found = [
        (row, fit, cell) for row in answer.rows for fit, cell in zip(answer.columns, row.cells, strict=True) if cell
    ]
    columns = [
        col.texts("Model", "model", (fit.label + " (not converged)" * (not fit.converged) for _, fit, _ in found)),
        col.texts("Outcome", "outcome", (fit.outcome if len(outcomes) > 1 else None for _, fit, _ in found)),
        col.texts("Per", "per", (cell.per for _, _, cell in found)),
        col.fixed("Exposed cases", "exposed_cases", (row.exposed_cases for row, _, _ in found)),
        col.texts("Measure", "measure", (fit.measure if len(write) > 1 else None for _, fit, _ in found)),
        col.column(
            f"Estimate ({fmt.percent(answer.level)} interval)",
            [*col.interval_keys(centre="estimate"), "note"],
            (_table_cell(cell, write[fit.measure]) for _, fit, cell in found),
        ),
        col.probabilities("P(zero)", "prob_zero", (cell.prob_zero for _, _, cell in found)),
    ]
    return col.build_table(title, columns, notes, sections=[row.name for row, _, _ in found], section_key="exposure")


COMPARISON = Result(
    name="comparison",
    description="Maximum likelihood beside one or more fits.",
    compute=comparison,
    request=ComparisonRequest,
    answer=Comparison,
    scope="batch",
    table=comparison_table,
    effects=True,
)
