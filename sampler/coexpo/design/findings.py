"""Collecting everything that is wrong, so that the user hears it all at once."""

from coexpo.errors import Fault, InputError

MOST_FAULTS = 100


class Findings:
    """Faults, which stop a fit, and warnings, which do not.

    A doubt is input that can be fitted but probably does not mean what it says. It stops a new fit as a fault does. A
    job that was `accepted` already, perhaps by an earlier release, must still open, so there it is a warning.
    """

    def __init__(self, accepted: bool = False) -> None:
        self.accepted = accepted
        self.faults: list[Fault] = []
        self.doubts: list[Fault] = []
        self.warnings: list[str] = []

    def fault(self, pointer: str, detail: str) -> None:
        self.faults.append(Fault(pointer, detail))
        if len(self.faults) > MOST_FAULTS:
            self.stop_if_faulty()

    def doubt(self, pointer: str, detail: str) -> None:
        self.doubts.append(Fault(pointer, detail))

    def warn(self, text: str) -> None:
        self.warnings.append(text)

    def extend(self, other: "Findings") -> None:
        self.faults += other.faults
        self.doubts += other.doubts
        self.warnings += other.warnings

    def stop_if_faulty(self) -> None:
        if self.accepted:
            self.warnings += [detail for _, detail in self.doubts]
            self.doubts = []
        faults = list(dict.fromkeys(self.faults + self.doubts))
        if len(faults) > MOST_FAULTS:
            faults[MOST_FAULTS:] = [Fault("", "There are more problems. Put these right first.")]
        if faults:
            raise InputError(*faults)
