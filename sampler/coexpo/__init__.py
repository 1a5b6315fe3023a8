"""Bayesian hierarchical models for highly correlated exposures.

    import coexpo
    fit = coexpo.fit("study.csv", {"outcome": "diabetes", "exposures": ["pcb_*"], "prior": "SP2"})

Names load on first use, so importing the package costs nothing.
"""

from typing import TYPE_CHECKING

from coexpo.lazy import exports
from coexpo.version import __version__ as __version__

if TYPE_CHECKING:
    from coexpo.design.checking import check as check
    from coexpo.errors import ConvergenceWarning as ConvergenceWarning
    from coexpo.errors import InputError as InputError
    from coexpo.fitting import Fit as Fit
    from coexpo.fitting import fit as fit
    from coexpo.results.comparison import compare as compare
    from coexpo.results.prior_preview import preview as preview
    from coexpo.results.ranking import rank as rank
    from coexpo.results.sensitivity import sensitivity as sensitivity
    from coexpo.spec import Grid as Grid
    from coexpo.spec import Spec as Spec
    from coexpo.spec import load_spec as load_spec
    from coexpo.table import combine as combine
    from coexpo.table import read_codebook as read_codebook
    from coexpo.table import read_table as read_table
    from coexpo.table import write_table as write_table

__getattr__, __all__ = exports(
    __name__,
    {
        "design.checking": ["check"],
        "errors": ["ConvergenceWarning", "InputError"],
        "fitting": ["Fit", "fit"],
        "results.comparison": ["compare"],
        "results.prior_preview": ["preview"],
        "results.ranking": ["rank"],
        "results.sensitivity": ["sensitivity"],
        "spec": ["Grid", "Spec", "load_spec"],
        "table": ["combine", "read_codebook", "read_table", "write_table"],
    },
)
