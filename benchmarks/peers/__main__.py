"""Run one chain of another tool: `python -m benchmarks.peers TOOL DATA PRIOR SETTING SECONDS SEED OUT.npz`.

The file gets the exposures' draws, and the CPU and wall seconds at the ends of compiling, warming up and sampling.
"""

import sys
import time
from importlib import import_module

STARTED = time.perf_counter()


def main(tool: str, path: str, prior: str, setting: str, seconds: str, seed: str, out: str) -> None:
    import numpy as np

    from benchmarks.peers.data import Data

    def now() -> np.ndarray:
        return np.array([time.process_time(), time.perf_counter() - STARTED])

    run = import_module(f"benchmarks.peers.{tool}").run
    draws, *marks = run(Data(path), prior, setting, float(seconds), int(seed), now)
    np.savez(out, draws=draws, marks=marks)


main(*sys.argv[1:])
