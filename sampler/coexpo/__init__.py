"""Bayesian hierarchical models for highly correlated exposures.

    import coexpo
    fit = coexpo.fit("study.csv", {"outcome": "diabetes", "exposures": ["pcb_*"], "prior": "SP2"})

Names load on first use, so importing the package costs nothing.
"""

from typing import TYPE_CHECKING

from coexpo.lazy import exports

if TYPE_CHECKING:
    from coexpo.design.checking import check as check
    from coexpo.errors import ConvergenceWarning as ConvergenceWarning
    from coexpo.errors import InputError as InputError
    from coexpo.fitting import fit as fit
    from coexpo.results import Fit as Fit
    from coexpo.results import compare as compare
    from coexpo.results import preview as preview
    from coexpo.results import rank as rank
    from coexpo.results import sensitivity as sensitivity
    from coexpo.spec import Grid as Grid
    from coexpo.spec import Spec as Spec
    from coexpo.spec import load_spec as load_spec
    from coexpo.table import read_table as read_table

__version__ = "0.2.0"

__getattr__, __all__ = exports(
    __name__,
    {
        "design.checking": ["check"],
        "errors": ["ConvergenceWarning", "InputError"],
        "fitting": ["fit"],
        "results": ["Fit", "compare", "preview", "rank", "sensitivity"],
        "spec": ["Grid", "Spec", "load_spec"],
        "table": ["read_table"],
    },
)
