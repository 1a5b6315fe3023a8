"""Write the tutorial's file: `python examples/simulate_serum.py OUT.csv`. No real person is in it.

It is untidy as a spreadsheet's export is: title rows, a row of units, semicolons, decimal commas, a Windows encoding,
words for the outcome, codes for missing values and results below the detection limit.
"""

import sys
from pathlib import Path

import numpy as np

from coexpo.example import binary_outcome

ROWS, LIMIT = 900, 0.2
LOG_ODDS_RATIOS = {  # for each doubling of the concentration
    **{"pcb_118": 0.45, "pcb_138": 0, "pcb_153": 0, "pcb_170": 0, "pcb_180": 0},
    **{"pfas_pfoa": 0, "pfas_pfos": 0, "pfas_pfhxs": 0, "pfas_pfna": 0},
}


def serum_study(seed: int = 1) -> bytes:
    rng = np.random.default_rng(seed)
    age, bmi, clinic = rng.integers(35, 76, ROWS), rng.normal(27, 4, ROWS), rng.integers(1, 4, ROWS)
    shared = rng.standard_normal((ROWS, 2)) + np.outer((age - 55) / 25, [1, 0])
    doublings = np.repeat(shared, [5, 4], axis=1) + rng.normal(0, np.repeat([0.35, 0.6], [5, 4]), (ROWS, 9))
    predictor = doublings @ list(LOG_ODDS_RATIOS.values()) + 0.03 * age + 0.1 * bmi
    case, unweighed = binary_outcome(rng, predictor, 0.25), rng.random(ROWS) < 0.03
    rows = [
        ["SIMULATED serum study: no real person is in this file"],
        [],
        ["id", "diabetes", "age", "bmi", "clinic", *LOG_ODDS_RATIOS],
        ["", "", "years", "kg/m²", "", *["µg/L"] * len(LOG_ODDS_RATIOS)],
    ]
    for i, levels in enumerate(2**doublings):
        person = [i + 1, "Yes" if case[i] else "No", age[i], -99 if unweighed[i] else f"{bmi[i]:.1f}", clinic[i]]
        rows.append([*map(str, person), *(f"<{LIMIT}" if level < LIMIT else f"{level:.2f}" for level in levels)])
    width = len(rows[2])
    lines = (";".join(row + [""] * (width - len(row))).replace(".", ",") + "\r\n" for row in rows)
    return "".join(lines).encode("cp1252")


if __name__ == "__main__":
    Path(sys.argv[1]).write_bytes(serum_study())
