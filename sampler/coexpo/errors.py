"""The one way that bad input is reported, and the warning of a fit that cannot be trusted."""

from typing import NamedTuple


class Fault(NamedTuple):
    """One thing wrong with the input.

    `pointer` is a JSON pointer into the spec (empty for the file, or the spec as a whole), and `detail` names the cause
    and the remedy.
    """

    pointer: str
    detail: str


class InputError(ValueError):
    """A table or spec that cannot be used, with every fault that was found."""

    def __init__(self, *faults: Fault) -> None:
        super().__init__(*faults)
        self.faults = faults

    def __str__(self) -> str:
        return "\n".join(f"{pointer}: {detail}" if pointer else detail for pointer, detail in self.faults)


class ConvergenceWarning(UserWarning):
    """A fit did not converge, so its numbers must not be reported."""
