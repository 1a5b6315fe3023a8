"""A simulation study of the priors' error and coverage: `python -m benchmarks.simulation --help`."""
