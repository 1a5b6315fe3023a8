"""Collecting everything that is wrong, so that the user hears it all at once."""

from coexpo.errors import Fault, InputError

MOST_FAULTS = 100


class Findings:
    """Faults, which stop a fit, and warnings, which do not."""

    def __init__(self) -> None:
        self.faults: list[Fault] = []
        self.warnings: list[str] = []

    def fault(self, pointer: str, detail: str) -> None:
        self.faults.append(Fault(pointer, detail))
        if len(self.faults) > MOST_FAULTS:
            self.stop_if_faulty()

    def warn(self, text: str) -> None:
        self.warnings.append(text)

    def extend(self, other: "Findings") -> None:
        self.faults += other.faults
        self.warnings += other.warnings

    def stop_if_faulty(self) -> None:
        faults = list(dict.fromkeys(self.faults))
        if len(faults) > MOST_FAULTS:
            faults[MOST_FAULTS:] = [Fault("", "There are more problems. Put these right first.")]
        if faults:
            raise InputError(*faults)
