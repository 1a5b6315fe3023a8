"""A survey's weights, strata and sampling units, read from all rows so that a filter makes a subpopulation."""

from dataclasses import replace

import numpy as np

from coexpo.design.findings import Findings
from coexpo.design.lookup import means
from coexpo.design.rows import Remaining
from coexpo.design.selection import Variable
from coexpo.design.validation import column_types
from coexpo.errors import remedy
from coexpo.families.base import Rows, SampleDesign
from coexpo.numerics.arrays import Floats, Ints, combined, renumbered
from coexpo.schemas.design import SurveyFacts
from coexpo.spec.sampling_design import Survey
from coexpo.table.description import Profile
from coexpo.wording import counted, listed, plain, quoted

ROWS_FOR_A_TERM, FEW_DEGREES = 2, 3


def check_weights(variable: Variable, profile: Profile, findings: Findings) -> None:
    numeric = column_types.usable(variable, profile, findings) and column_types.numeric(variable, profile, findings)
    if numeric and (low := profile.minimum or 0) < 0 and not variable.missing_codes and variable.role == "weights":
        detail = f"{quoted(profile.name)} is {plain(low)} in data row {profile.minimum_row:,}."
        advice = f"Correct it or, if it is a code, {remedy('missing_codes', {profile.name: [low]})}."
        findings.fault("negative_value", variable.pointer, detail, "A weight cannot be negative.", advice)


class SurveySample:
    """Making it drops the rows with no weight. `weight` and `unit` go by the rows of the table."""

    def __init__(self, survey: Survey, remaining: Remaining, findings: Findings) -> None:
        self.survey, self.remaining, self.findings = survey, remaining, findings
        self.variables, table = {v.role: v for v in remaining.selection.survey}, remaining.table
        for variable in remaining.selection.survey:
            if variable.role in ("weights", "replicates"):
                column = remaining.column(variable, rows=np.arange(table.description.rows))
                check_weights(replace(variable, missing_codes=()), column.profile(), findings)
        findings.stop_if_faulty()
        rows, copy = remaining.sample
        self.weight, self.unit = np.zeros(table.description.rows), np.zeros(table.description.rows, np.int64)
        weights, cycle = self.variables.get("weights"), self._labels("cycle", rows)
        self.weight[rows] = np.nan_to_num(remaining.column(weights, rows=rows).values) if weights else 1
        remaining.drop(self.weight[remaining.rows] == 0, "zero or missing weight")
        if weights and not len(remaining.rows):
            detail = f"No row that passes the filter has a weight in {quoted(weights.name)}. Choose another weight."
            findings.fault("no_rows_left", weights.pointer, detail)
            findings.stop_if_faulty()
        psu = self._labels("psu", rows) if survey.psu else np.arange(len(rows)) - np.searchsorted(copy, copy)
        labels = {"cycle": cycle, "survey_strata": self._labels("survey_strata", rows), "psu": psu}
        for role, own in labels.items():
            if len(gaps := np.intersect1d(rows[own < 0], remaining.rows)):
                detail = (
                    f"{quoted(self.variables[role].name)} is missing in data row {gaps[0] + 1:,}, which has a weight."
                )
                findings.fault(
                    "missing_values", self.variables[role].pointer, detail, "Fill it in, or filter such rows out."
                )
        known = (np.min(list(labels.values()), axis=0) >= 0) & (bool(survey.psu) | (self.weight[rows] > 0))
        strata = combined(cycle[known], labels["survey_strata"][known])
        self.unit[rows[known]] = units = combined(strata, psu[known])
        self.strata = strata[np.unique(units, return_index=True)[1]]
        self.shares = self._shares(rows, cycle)
        findings.stop_if_faulty()

    def _labels(self, role: str, rows: Ints) -> Ints:
        variable = self.variables.get(role)
        return self.remaining.column(variable, rows=rows).labels() if variable else np.zeros(len(rows), np.int64)

    def _shares(self, rows: Ints, cycle: Ints) -> Floats:
        """For each row of the table, its cycle's share of all the years that the rows used span."""
        shares = np.ones(len(self.weight))
        if variable := self.variables.get("cycle"):
            values, places = (column := self.remaining.column(variable, rows=rows)).levels()
            stated, used = self.survey.cycle_years or {}, np.unique(places[np.isin(rows, self.remaining.rows)])
            years = [
                next((y for key, y in stated.items() if means(key, v, column.value_labels.get(v))), 0) for v in values
            ]
            if stated and (absent := [plain(values[place]) for place in used if not years[place]]):
                self.findings.fault("missing_key", "/survey/cycle_years", f"Add the years of {listed(absent)}.")
            lengths = np.array(years if stated else [1] * len(values), float)
            shares[rows] = lengths[places] / max(lengths[used].sum(), 1e-300)
        return shares

    def attached(self, study: Rows) -> tuple[Rows, SurveyFacts]:
        """The study with its design, and with weights whose mean is 1."""
        weight, psu, first = (self.weight * self.shares)[study.row], self.unit[study.row], study.copy == 0
        units = np.unique(psu[first])
        strata, replicates = len(np.unique(self.strata[units])), self._replicates(study.row)
        degrees = len(units) - strata if replicates is None else int(np.linalg.matrix_rank(replicates[first])) - 1
        lonely = int(np.sum(np.bincount(self.strata)[np.unique(self.strata[units])] == 1)) * (replicates is None)
        if degrees < 1:
            cause = "No stratum has two sampling units among the rows used, so there is no variance to estimate."
            self.findings.fault("too_few_units", "/survey", cause, "Check the strata and the units, or merge strata.")
        elif lonely:
            cause = (
                f"{counted(lonely, 'stratum').replace('stratums', 'strata')} of the survey had only one sampling unit."
            )
            advice = (
                "It is compared with the mean of all units, which is cautious. If rows were cut from the file, "
                "use a filter."
            )
            self.findings.warn("single_unit_stratum", "/survey/strata", cause, advice)
        if 0 < degrees < FEW_DEGREES:
            cause = f"The survey has only {counted(degrees, 'degree')} of freedom, so its variances are very uncertain."
            self.findings.warn("few_groups", "/survey", cause, "The intervals may be too narrow.")
        scale = self.survey.scale_of(replicates.shape[1]) if replicates is not None else 0.0
        facts = SurveyFacts(
            strata=strata if self.survey.strata else None,
            units=len(units) if self.survey.psu else None,
            replicates=None if replicates is None else replicates.shape[1],
            degrees_of_freedom=degrees,
            population=weight[first].sum() if self.survey.weights else None,
        )
        design = SampleDesign(renumbered(self.strata), degrees, scale)
        weights = weight / weight.mean() if self.survey.weights else None
        return replace(study, weight=weights, psu=psu, replicates=replicates, sample=design), facts

    def _replicates(self, rows: Ints) -> Floats | None:
        """As multiples of the weights."""
        if not (own := [v for v in self.remaining.selection.survey if v.role == "replicates"]):
            return None
        weights = np.column_stack([self.remaining.column(variable, rows=rows).values for variable in own])
        if np.isnan(weights).any():
            name = quoted(own[int(np.isnan(weights).any(axis=0).argmax())].name)
            self.findings.fault(
                "missing_values", "/survey/replicates", f"{name} is missing in a row that has a weight."
            )
        elif not 0.5 < weights.mean() / self.weight[rows].mean() < 2:
            detail = (
                "The replicate weights are not of the size of the weights. If they are factors, multiply them by "
                "the weights."
            )
            self.findings.fault("invalid_value", "/survey/replicates", detail)
        self.findings.stop_if_faulty()
        return weights / self.weight[rows, None]


def check_terms(rows: Rows, findings: Findings) -> None:
    if len(rows.y) < ROWS_FOR_A_TERM * rows.x.shape[1]:
        detail = f"A survey's variances need {ROWS_FOR_A_TERM} rows for each of the model's {rows.x.shape[1]:,} terms."
        findings.fault("too_many_terms", "/survey", detail, "Use fewer exposures, products or covariates.")
        findings.stop_if_faulty()
