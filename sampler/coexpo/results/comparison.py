"""The comparison table: maximum likelihood beside any number of fits."""

from collections import defaultdict
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal

from coexpo.results.intervals import as_ratio
from coexpo.results.schema.batches import Cell, Column, Comparison, Conclusion, Row
from coexpo.schemas.summary import Exposure, Interval, Summary
from coexpo.wording import listed

if TYPE_CHECKING:
    from coexpo.results.fit import Fit

PRIORS = {"prior", "covariate_prior", "intercept_prior", "residual_prior", "dispersion_prior", "sampling"}
METHODS: dict[Literal["single", "adjusted"], str] = {"single": "Single-exposure ML", "adjusted": "Adjusted ML"}


def likelihood_key(summary: Summary) -> tuple[str, str]:
    """Equal for fits that differ only in their priors and sampling."""
    return summary.provenance.data_hash, summary.spec.model_dump_json(exclude=PRIORS)


def comparison(fits: "Mapping[str, Fit]", level: float, maximum_likelihood: bool) -> Comparison:
    """Fits of one likelihood stand together, after its maximum-likelihood columns."""
    analyses = defaultdict(list)
    for label, fit in fits.items():
        analyses[likelihood_key(fit.summary)].append(label)
    filled: list[tuple[Column, list[Exposure], list[Cell]]] = []
    for labels in analyses.values():
        if maximum_likelihood:
            filled += _unshrunk_columns(fits[labels[0]], level, f" (as {labels[0]})" if len(analyses) > 1 else "")
        for label in labels:
            summary = fits[label].estimates(level)
            fits[label].release()
            column = _column(label, summary.prior, summary, summary.diagnostics.converged)
            filled.append((column, summary.exposures, list(map(_posterior_cell, summary.exposures))))
    columns, rows = [column for column, _, _ in filled], _rows(filled)
    converged = all(column.converged for column in columns)
    return Comparison(converged=converged, notes=_notes(fits, rows), level=level, columns=columns, rows=rows)


def _unshrunk_columns(fit: "Fit", level: float, suffix: str) -> list[tuple[Column, list[Exposure], list[Cell]]]:
    from coexpo.results import maximum_likelihood

    summary, columns, mask = fit.summary, [], fit.design.mask
    masked = {term.column for j, term in enumerate(fit.design.exposures) if mask.hides_estimate(j)}
    for method, label in METHODS.items():
        cells = []
        for exposure, wald in zip(fit.design.exposures, getattr(maximum_likelihood, method)(fit.design), strict=True):
            if wald is None or exposure.column in masked:
                cells.append(Cell(per=exposure.per, effect=None, inestimable=wald is None, masked=wald is not None))
                continue
            effect = wald.interval(level)
            ratio = as_ratio(effect) if summary.ratio else None
            cells.append(
                Cell(
                    per=exposure.per, effect=effect, ratio=ratio, sd=wald.standard_error, conclusion=_conclusion(effect)
                )
            )
        columns.append((_column(label + suffix, method, summary, True), summary.exposures, cells))
    return columns


def _column(label: str, method: Any, summary: Summary, converged: bool) -> Column:
    return Column(
        label=label,
        method=method,
        outcome=summary.outcome,
        measure=summary.measure,
        rows_used=summary.data.rows_used,
        converged=converged,
    )


def _posterior_cell(exposure: Exposure) -> Cell:
    return Cell(
        per=exposure.per,
        effect=Interval(median=exposure.median, lower=exposure.lower, upper=exposure.upper),
        ratio=exposure.ratio,
        sd=exposure.sd,
        prob_zero=exposure.prob_zero,
        conclusion=_conclusion(exposure),
        prior_driven=exposure.prior_driven,
    )


def _conclusion(effect: Interval) -> Conclusion:
    return "positive" if effect.lower > 0 else "negative" if effect.upper < 0 else "unclear"


def _rows(filled: list[tuple[Column, list[Exposure], list[Cell]]]) -> list[Row]:
    """One row for each exposure's name. Its `per` is null where the columns disagree, as when they use other rows."""
    seen: dict[str, list[Exposure]] = defaultdict(list)
    cells: dict[str, list[Cell | None]] = defaultdict(lambda: [None] * len(filled))
    for place, (_, exposures, column) in enumerate(filled):
        for exposure, cell in zip(exposures, column, strict=True):
            seen[exposure.name].append(exposure)
            cells[exposure.name][place] = cell
    return [
        Row(
            name=name,
            per=_agreed({exposure.per for exposure in exposures}),
            classes=exposures[0].classes,
            exposed_cases=_agreed({exposure.exposed_cases for exposure in exposures}),
            cells=cells[name],
        )
        for name, exposures in seen.items()
    ]


def _agreed(values: set[Any]) -> Any:
    return values.pop() if len(values) == 1 else None


def _notes(fits: "Mapping[str, Fit]", rows: list[Row]) -> list[str]:
    notes = []
    if unconverged := [label for label, fit in fits.items() if not fit.converged]:
        notes.append(f"Not converged: {listed(unconverged)}. Do not report those columns.")
    summaries = [fit.summary for fit in fits.values()]
    if (
        len(
            {(s.provenance.data_hash, s.data.rows_used, s.data.rows_dropped and repr(s.spec.filter)) for s in summaries}
        )
        > 1
    ):
        notes.append("The fits do not all use the same rows, so a difference between columns may come from the rows.")
    if rescaled := [row.name for row in rows if row.per is None]:
        notes.append(f'What the effect is "per" differs between the fits for {listed(rescaled)}.')
    if any(cell and cell.inestimable for row in rows for cell in row.cells):
        notes.append("Inestimable: maximum likelihood runs to infinity, or cannot tell the exposure from other terms.")
    return notes
