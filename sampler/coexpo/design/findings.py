"""Collecting everything that is wrong, so that the user hears it all at once."""

from coexpo.errors import Caution, Fault, InputError

MOST_FAULTS = 100


class Findings:
    """Faults, which stop a fit, and cautions, which do not.

    A doubt is input that can be fitted but probably does not mean what it says. It stops a new fit as a fault does. A
    job that was `accepted` already, perhaps by an earlier release, must still open, so there it is a caution.
    """

    def __init__(self, accepted: bool = False) -> None:
        self.accepted = accepted
        self.faults: list[Fault] = []
        self.doubts: list[Fault] = []
        self.cautions: list[Caution] = []

    def fault(self, code: str, pointer: str, *sentences: str) -> None:
        self.faults.append(Fault.of(code, " ".join(sentences), pointer))
        if len(self.faults) > MOST_FAULTS:
            self.stop_if_faulty()

    def doubt(self, code: str, pointer: str, *sentences: str) -> None:
        self.doubts.append(Fault.of(code, " ".join(sentences), pointer))

    def warn(self, code: str, pointer: str, *sentences: str) -> None:
        self.cautions.append(Caution.of(code, " ".join(sentences), pointer))

    def extend(self, other: "Findings") -> None:
        self.faults += other.faults
        self.doubts += other.doubts
        self.cautions += other.cautions

    def stop_if_faulty(self) -> None:
        if self.accepted:
            self.cautions += [Caution(**vars(doubt)) for doubt in self.doubts]
            self.doubts = []
        faults = list(dict.fromkeys(self.faults + self.doubts))
        if len(faults) > MOST_FAULTS:
            faults[MOST_FAULTS:] = [Fault.of("more_faults", "There are more problems. Put these right first.")]
        if faults:
            raise InputError(*faults)
