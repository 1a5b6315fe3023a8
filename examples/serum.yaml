# The tutorial's model for simulated_serum.csv.
outcome: {column: diabetes, event: "Yes"}
exposures:
  - {columns: "pcb_*", class: PCBs, transform: log2, scale: none, detection: {substitute: limit/sqrt2}}
  - {columns: "pfas_*", class: PFAS, transform: log2, scale: none, detection: {substitute: limit/sqrt2}}
covariates: [age, bmi, {column: clinic, type: categorical}]
missing_codes: {bmi: -99}
missing: drop
prior: {model: SP2, ratio_range: [0.5, 2]}
sampling: {seed: 1}
