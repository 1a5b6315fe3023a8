"""Summaries under a `min_cell` that they were not made with. `design.masking` has the rules."""

from collections.abc import Sequence

from coexpo.design.design import Design
from coexpo.design.masking import small
from coexpo.schemas.summary import PerStep, Summary


def of_summary(summary: Summary, design: Design) -> Summary:
    """A summary that was made under a lower `min_cell`, or none, as `design` now allows it."""
    flow, terms, cautions = design.flow, design.exposures, design.mask.cautions(summary.diagnostics.cautions)
    counts = {name: getattr(flow, name) for name in ("rows_used", "rows_dropped", "events", "survey", "groupings")}
    shown = {
        "exposures": [
            each.model_copy(update=PerStep.fields_of(term) | {"exposed_cases": term.exposed_cases})
            for each, term in zip(summary.exposures, terms, strict=True)
        ],
        "covariates": [
            each.model_copy(update=PerStep.fields_of(term))
            for each, term in zip(summary.covariates, design.covariates, strict=True)
        ],
        "data": summary.data.model_copy(update=counts),
        "diagnostics": summary.diagnostics.model_copy(
            update={"warnings": [caution.detail for caution in cautions], "cautions": cautions}
        ),
        "spec": summary.spec.replace(min_cell=design.spec.min_cell, intercept_prior=design.spec.intercept_prior),
    }
    return summary.model_copy(update=shown)


def for_draws(summary: Summary, min_cell: int | None) -> Summary:
    """The same for a file of draws, which holds no count but has the spec."""
    rows, events = summary.data.rows_used, summary.data.events
    if isinstance(rows, int) and isinstance(events, int) and small([events, rows - events], min_cell or 0).any():
        return summary.model_copy(update={"spec": summary.spec.replace(intercept_prior=None)})
    return summary


def together(summaries: Sequence[Summary], floor: int | None = None) -> tuple[int | None, list[bool]]:
    """The `min_cell` for fits that are shown side by side, and for each whether all its counts must be masked.

    Counts of two overlapping sets of rows could be subtracted, so only the first set in each dataset keeps its own.
    """
    min_cell = max(filter(None, [floor, *(summary.spec.min_cell for summary in summaries)]), default=None)
    first: dict[str, object] = {}
    rows = [(each.provenance.data_hash, (each.data.rows_used, each.spec.filter)) for each in summaries]
    return min_cell, [bool(min_cell) and first.setdefault(data, used) != used for data, used in rows]
