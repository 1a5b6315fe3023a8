"""The model spec: plain data that says what to fit."""

from coexpo.spec.files import load_spec
from coexpo.spec.grid import Grid, Variant
from coexpo.spec.prior import Prior
from coexpo.spec.spec import Sampling, Spec, parse_spec

__all__ = ["Grid", "Prior", "Sampling", "Spec", "Variant", "load_spec", "parse_spec"]
