"""Everything that is computed from a finished fit, from several, or from a prior alone. `registry` lists it."""
