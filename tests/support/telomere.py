"""The model of the NHANES telomere table."""

_CATEGORIES = [{"column": name, "type": "categorical"} for name in ("race_cat", "edu_cat", "bmi_cat3")]
TELOMERE_SPEC = {
    "outcome": {"column": "TELOMEAN", "transform": "log"},
    "exposures": {"columns": "LBX*LA", "transform": "log"},
    "covariates": ["age_cent", "age_sq", "male", "ln_lbxcot", "LBXWBCSI", "LBX*PCT", *_CATEGORIES],
    "missing": "drop",
}
