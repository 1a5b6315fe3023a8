"""How much memory there is, and how much a fit needs."""

from contextlib import suppress
from pathlib import Path

import psutil

from coexpo.schemas.design import Size
from coexpo.spec import Spec

LIBRARIES_BYTES = 350 * 10**6
VECTORS = 16
"""Values for each row beside the matrix: the outcome, indices, predictors and scratch space."""
_EXTRA_MATRICES = {"survey": 9, "random_intercepts": 9}


def available(root: Path = Path("/")) -> int:
    """The machine's memory, or less where this process's control group or one above it has a limit."""
    found = [psutil.virtual_memory().total]
    groups = root / "proc/self/cgroup"
    for line in groups.read_text().splitlines() if groups.exists() else ():
        _, controllers, group = line.split(":", 2)
        name = "memory.limit_in_bytes" if controllers else "memory.max"
        for each in Path(group.lstrip("/"), name).parents:
            with suppress(OSError, ValueError):  # another controller, or no limit
                found.append(int((root / "sys/fs/cgroup" / controllers / each / name).read_text()))
    return min(found)


def needed(size: Size, spec: Spec) -> int:
    """A compute process's peak: copies of the matrix, and a dozen square matrices of the columns for each imputation.

    Matched and Cox fits keep sorted copies of the matrix, and a survey or random intercepts peak at about ten.
    """
    matrices = 3 + 2 * bool(spec.outcome.given("matched_set", "time"))
    matrices += sum(extra for key, extra in _EXTRA_MATRICES.items() if dict(spec).get(key))
    return LIBRARIES_BYTES + 8 * (size.rows * (matrices * size.columns + VECTORS) + 12 * size.copies * size.columns**2)


def in_use(process: psutil.Process) -> int:
    """Resident memory, less the mapped files that the system can drop."""
    info = process.memory_info()
    return info.rss - getattr(info, "shared", 0)
