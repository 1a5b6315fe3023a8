# PFAS and total cholesterol in US adults, for docs/nhanes.md.
derived:
  sex: 'recode(RIAGENDR, {1: "Men", 2: "Women"})'
outcome: {column: LBXTC, transform: log}
exposures:
  - columns: [LBXNFOA, LBXNFOS, LBXPFHS, LBXPFNA, LBXPFDE]
    class: PFAS
    detection: {flag: "LBD*L"}
    transform: log2
    scale: none
    spline: 3
covariates: [{column: RIDAGEYR, spline: 3}, BMXBMI, INDFMPIR]
modifier: sex
filter: {column: RIDAGEYR, at_least: 20}
survey: {weights: WTSB2YR, strata: SDMVSTRA, psu: SDMVPSU, cycle: SDDSRVYR}
missing: impute
imputed_copies: 10
sampling: {seed: 1}
