"""The flags that stand for a spec or for reading options. Each overrules the same key in a file."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from coexpo.errors import refusal
from coexpo_cli.options import panel, split
from coexpo_cli.terms import TermLists, long_form

if TYPE_CHECKING:
    from coexpo.spec import Spec
    from coexpo.table.description import ReadOptions

Text = str | None
Int = int | None
List = list[str] | None
Range = tuple[float, float] | None
model, design, sampling, reading = map(panel, ("Model", "Study design", "Sampling", "Reading the file"))

PriorFlag = Annotated[Text, model("NAME", "P1, P2 (the default), SP1 or SP2.")]
FamilyFlag = Annotated[Text, design("NAME", "One of {families}. By default, judged from the outcome.")]
RatioRangeFlag = Annotated[Range, model("LOW HIGH", "The prior's width: 95% of ratios lie between these.")]
DifferenceRangeFlag = Annotated[Range, model("LOW HIGH", "The same for a Gaussian outcome.")]

OUTCOME_KEYS = ("time", "entry", "matched_set", "person_time", "dispersion")
SURVEY_KEYS = ("weights", "psu", "cycle", "replicate_method")
SAMPLING_KEYS = ("seed", "chains", "target_ess", "max_draws", "draws")


def non_empty(**values: Any) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value not in (None, [])}


def load_object(path: Path | None) -> dict[str, Any]:
    """The object in a JSON, YAML or TOML file."""
    from coexpo.spec.files import load_document

    if not isinstance(content := load_document(path) if path else {}, dict):
        raise refusal("invalid_syntax", f"{path} should hold one object, with keys and their values.")
    return content


@dataclass
class ReadFlags:
    sheet: Annotated[Text, reading("NAME", "A sheet, transport member or R data frame: its name or number.")] = None
    header_row: Annotated[Int, reading("N", "The row with the columns' names.")] = None
    last_row: Annotated[Int, reading("N", "The table's last row, above any totals or notes.")] = None
    skip_rows: Annotated[List, reading("N,...", "Rows to leave out, such as one of units.")] = None
    keep_rows: Annotated[List, reading("N,...", "Rows that are data, though they look like totals.")] = None
    short_rows: Annotated[Text, reading("RULE", "error (the default), or pad to read absent cells as missing.")] = None
    delimiter: Annotated[Text, reading("MARK", "One of , ; | or the word tab or space.")] = None
    decimal: Annotated[Text, reading("MARK", "The decimal mark.")] = None
    thousands: Annotated[Text, reading("MARK", "The mark between groups of digits.")] = None
    encoding: Annotated[Text, reading("NAME", "Such as utf-8, cp1252 or cp1250.")] = None
    read: Annotated[Path | None, reading("FILE", "Any reading options, as JSON, YAML or TOML.")] = None

    def options(self) -> "ReadOptions":
        from coexpo.table.description import ReadOptions

        marks: dict[Text, str] = {"tab": "\t", "\\t": "\t", "space": " "}
        spelled = {key: marks.get(mark := getattr(self, key), mark) for key in ("delimiter", "thousands")}
        rows = {"skip_rows": split(self.skip_rows), "keep_rows": split(self.keep_rows)}
        flags = asdict(self) | spelled | rows | {"read": None}
        return ReadOptions.parse(load_object(self.read) | non_empty(**flags))


@dataclass
class SpecFlags:
    spec: Annotated[Path | None, model("FILE", "The model, as JSON, YAML or TOML. Flags overrule it.")] = None
    outcome: Annotated[Text, model("COLUMN", "A case status, a count or a measurement.")] = None
    event: Annotated[List, model("VALUE", "The outcome's value that means a case, unless it is 0/1.")] = None
    exposures: Annotated[List, model("A,B,...", "Columns, or patterns in quotes, such as 'pcb_*'.")] = None
    classes: Annotated[List, model("LABEL=A,B", "Exposures that form a class. Repeat it for each.", "--class")] = None
    levels: Annotated[List, model("COLUMN=A,B", "An exposure's levels, lowest first. Repeat it for each.")] = None
    transform: Annotated[Text, model("NAME", "Of the exposures: log, log2, log10, log1p or sqrt.")] = None
    scale: Annotated[Text, model("UNIT", "What an effect is per: sd (the default), iqr, none or a number.")] = None
    detection: Annotated[Text, model("RULE", "For cells like <0.05: impute, limit/sqrt2, limit/2, limit, zero.")] = None
    negative_limits: Annotated[bool, model("", "A negative exposure is minus its limit.", "--negative-limits")] = False
    detection_flag: Annotated[Text, model("COLUMN", "Marks non-detects. A * is the exposure's, as in 'LBD*L'.")] = None
    detection_limit: Annotated[Text, model("LIMIT", "A number, or a column of limits, such as '*_lod'.")] = None
    below: Annotated[List, model("A,B,...", "The flag's values that mean below the limit, unless 1, U or <.")] = None
    divide_by: Annotated[Text, model("COLUMN", "Divide the exposures by this, such as creatinine or lipids.")] = None
    codebook: Annotated[Path | None, model("FILE", "A table of labels, units, classes and detection rules.")] = None
    derive: Annotated[List, model("NAME=FORMULA", "A new column, such as 'obese=bmi >= 30'. Repeat it.")] = None
    spline: Annotated[List, model("[COLUMN=]DF", "A curve, such as 4: for every exposure, or for one column.")] = None
    categories: Annotated[List, model("[COLUMN=]N", "Compare N quantile groups of exposures with the lowest.")] = None
    cut_points: Annotated[List, model("COLUMN=A,B", "Compare the groups that start there with the lowest.")] = None
    interactions: Annotated[List, model("PAIRS", "all, within or between classes, or pairs such as a:b.")] = None
    covariates: Annotated[List, model("A,B,...", "Columns to adjust for.")] = None
    categorical: Annotated[List, model("A,B,...", "Columns of codes. Any not listed yet become covariates.")] = None
    numeric: Annotated[List, model("A,B,...", "Columns of a few whole numbers that are a trend.")] = None
    by: Annotated[Text, model("COLUMN", "A covariate by which the exposures' effects may differ.")] = None
    missing: Annotated[Text, model("RULE", "error (the default), drop incomplete rows, or impute.")] = None
    imputed_copies: Annotated[Int, model("N", "How many copies to impute; 20 by default.")] = None
    missing_codes: Annotated[List, model("COLUMN=A,B", "Values that mean missing; without a column, in all.")] = None
    as_recorded: Annotated[List, model("A,B,...", "Columns in which values that look like codes are real.")] = None
    min_cell: Annotated[Int, model("N", "Mask counts under this, and all that would reveal them.")] = None
    prior: PriorFlag = None
    ratio_range: RatioRangeFlag = None
    difference_range: DifferenceRangeFlag = None

    family: FamilyFlag = None
    outcome_transform: Annotated[Text, design("NAME", "Gaussian: such as log.")] = None
    time: Annotated[Text, design("COLUMN", "Cox: the time of the event or of censoring.")] = None
    entry: Annotated[Text, design("COLUMN", "Cox: the time at which follow-up starts.")] = None
    strata: Annotated[List, design("A,B,...", "Cox: columns whose combinations have their own baselines.")] = None
    matched_set: Annotated[Text, design("COLUMN", "Conditional logistic: names the matched sets.")] = None
    person_time: Annotated[Text, design("COLUMN", "For rates: the time at risk.")] = None
    dispersion: Annotated[float | None, design("X", "Poisson: the counts' variance over their mean.")] = None
    near_ties: Annotated[Text, design("RULE", "merge (the default) or keep numbers that differ by rounding.")] = None
    random_intercepts: Annotated[List, design("A,B,...", "Columns of groups, or none if rows are independent.")] = None
    weights: Annotated[Text, design("COLUMN", "Survey: the sampling weights.")] = None
    survey_strata: Annotated[Text, design("COLUMN", "Survey: the strata.")] = None
    psu: Annotated[Text, design("COLUMN", "Survey: the primary sampling units.")] = None
    cycle: Annotated[Text, design("COLUMN", "Survey: names stacked cycles, over which weights are divided.")] = None
    replicates: Annotated[List, design("A,B,...", "Survey: the columns of replicate weights.")] = None
    replicate_method: Annotated[Text, design("NAME", "Survey: brr, jk1, jk2, bootstrap or sdr.")] = None
    imputation: Annotated[Text, design("COLUMN", "Numbers the imputed copies of the table.")] = None

    seed: Annotated[Int, sampling("N", "By default a random one, which is recorded.")] = None
    chains: Annotated[Int, sampling("N", "4 by default.")] = None
    target_ess: Annotated[Int, sampling("N", "Effective draws wanted of every quantity; 1000 by default.")] = None
    max_draws: Annotated[Int, sampling("N", "Where a chain gives up.")] = None
    draws: Annotated[Int, sampling("N", "Keep exactly this many draws a chain.")] = None

    def build(self, changes: dict[str, Any] | None = None) -> "Spec":
        """The file's spec, then any `changes` to its top-level keys, then the flags."""
        from coexpo.spec import Grid, Spec

        spec = load_object(self.spec) | (changes or {})
        spec |= non_empty(family=self.family, missing=self.missing, imputation=self.imputation, min_cell=self.min_cell)
        spec |= non_empty(
            imputed_copies=self.imputed_copies, near_ties=self.near_ties, as_recorded=split(self.as_recorded)
        )
        spec |= non_empty(missing_codes=self._missing_codes(spec.get("missing_codes")))
        spec |= non_empty(modifier=self.by, interactions=self._interactions())
        if self.codebook:
            from coexpo.table.codebook import read_codebook

            written = spec.get("codebook")
            spec["codebook"] = (written if isinstance(written, dict) else {}) | read_codebook(self.codebook)
        if self.derive:
            spec["derived"] = (earlier if isinstance(earlier := spec.get("derived"), dict) else {}) | self._derived()
        survey = self._flag_values(SURVEY_KEYS) | non_empty(
            strata=self.survey_strata, replicates=split(self.replicates)
        )
        if survey:
            spec["survey"] = long_form(spec.get("survey") or {}, "weights") | survey
        if self.random_intercepts:
            spec["random_intercepts"] = [name for name in split(self.random_intercepts) if name != "none"]
        spec |= self._outcome(spec.get("outcome", {})) | self._sampling(spec.get("sampling", {})) | self._terms(spec)
        if not self.spec and not changes and not (self.outcome and "exposures" in spec):
            raise refusal("missing_key", "Say what to fit, with --outcome and --exposures, or with --spec FILE.")
        if self.ratio_range and self.difference_range:
            raise refusal("conflicting_keys", "Give --ratio-range or --difference-range, not both.")
        prior = non_empty(
            priors=self.prior and self.prior.upper(),
            ratio_ranges=self.ratio_range,
            difference_ranges=self.difference_range,
        )
        # A grid of one cell keeps what it can of the file's prior.
        return Grid.parse({axis: [value] for axis, value in prior.items()}).expand(Spec.parse(spec))[0].spec

    def _flag_values(self, keys: tuple[str, ...]) -> dict[str, Any]:
        return non_empty(**{key: getattr(self, key) for key in keys})

    def _derived(self) -> dict[str, str]:
        pairs = [text.split("=", 1) for text in self.derive or ()]
        if any(len(pair) < 2 or pair[1].startswith("=") or pair[0].endswith(("<", ">", "!")) for pair in pairs):
            raise refusal("invalid_flag", "--derive takes a name and a formula, as in --derive 'obese=bmi >= 30'.")
        return {name.strip(): formula.strip() for name, formula in pairs}

    def _interactions(self) -> str | list[list[str]]:
        pairs = [text.split(":") for text in split(self.interactions)]
        if len(pairs) == len(pairs[0] if pairs else ()) == 1:
            return pairs[0][0].lower()
        if any(len(pair) != 2 for pair in pairs):
            raise refusal("invalid_flag", "--interactions takes all, within, between, or pairs such as lead:cadmium.")
        return pairs

    def _missing_codes(self, written: Any) -> list[str] | dict[str, Any]:
        """A list for all columns, or lists by column, which leave a file's other columns as they are."""
        texts = self.missing_codes or []
        everywhere, named = split(text for text in texts if "=" not in text), dict[str, Any]()
        for name, _, codes in (text.partition("=") for text in texts if "=" in text):
            named[name] = named.get(name, everywhere) + split([codes])
        if not named:
            return everywhere
        earlier = written if isinstance(written, dict) else non_empty(**{"*": written})
        return earlier | non_empty(**{"*": everywhere}) | named

    def _outcome(self, outcome: Any) -> dict[str, Any]:
        flags = non_empty(column=self.outcome, event=self.event, transform=self.outcome_transform)
        flags |= non_empty(strata=split(self.strata)) | self._flag_values(OUTCOME_KEYS)
        return {"outcome": long_form(outcome, "column") | flags} if flags else {}

    def _sampling(self, written: Any) -> dict[str, Any]:
        if not (flags := self._flag_values(SAMPLING_KEYS)) or not isinstance(written, dict):
            return {}
        replaced = ("draws", "max_draws") if flags.keys() - {"seed", "chains"} else ()
        return {"sampling": {key: value for key, value in written.items() if key not in replaced} | flags}

    def _terms(self, spec: dict[str, Any]) -> dict[str, Any]:
        covariates = spec.get("covariates", []) if self.covariates is None else split(self.covariates)
        terms = TermLists(split(self.exposures) or spec.get("exposures", []), covariates)
        for label, _, names in (text.partition("=") for text in self.classes or ()):
            if not (label and names):
                raise refusal("invalid_flag", "--class takes a label and its exposures, as in --class 'PCBs=pcb_*'.")
            for name in split([names]):
                terms.add_class(name, label)
        for name, _, levels in (text.partition("=") for text in self.levels or ()):
            if not (name and levels):
                detail = "--levels takes an exposure and its levels, as in --levels use=never,ever."
                raise refusal("invalid_flag", detail)
            terms.set_levels(name, split([levels]))
        for kind in "categorical", "numeric":
            for name in split(getattr(self, kind)):
                terms.set_type(name, kind)
        detection = non_empty(substitute=self.detection, negative_limits=self.negative_limits or None)
        detection |= non_empty(flag=self.detection_flag, below=split(self.below))
        terms.set_detection(detection | non_empty(limit=_number_or_text(self.detection_limit)))
        scale = _number_or_text(self.scale)
        terms.set_coding(non_empty(transform=self.transform, scale=scale, divide_by=self.divide_by))
        shapes = [
            (key, *text.rpartition("=")[::2]) for key in ("spline", "categories") for text in split(getattr(self, key))
        ]
        for key, name, value in sorted(shapes, key=lambda shape: bool(shape[1])):
            terms.set_shape(name, key, value)
        for name, _, cuts in (text.rpartition("=") for text in self.cut_points or ()):
            terms.set_shape(name, "categories", split([cuts]))
        return non_empty(exposures=terms.exposures) | {"covariates": terms.covariates}


def _number_or_text(text: Text) -> float | Text:
    try:
        return float(text or "")
    except ValueError:
        return text
