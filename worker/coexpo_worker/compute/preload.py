"""Imported first in a compute process: loads the library, limits BLAS threads and ignores stop signals."""

import atexit
import gc
import os
import signal

# Ctrl-C and service managers signal a whole process group, and the worker wants the slice finished.
signal.signal(signal.SIGINT, signal.SIG_IGN)
signal.signal(signal.SIGTERM, signal.SIG_IGN)
# One process a core leaves no core for BLAS threads, and these are read when BLAS loads.
os.environ.update(OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1", OMP_NUM_THREADS="1", VECLIB_MAXIMUM_THREADS="1")

gc.disable()
import numba  # noqa: E402, F401  (the library imports these on first use, which would be after each fork)
import scipy.fft  # noqa: E402, F401

from coexpo_worker.compute import child  # noqa: E402

gc.freeze()  # collections then skip the libraries, and forks go on sharing their pages
gc.enable()
# Whoever reads the command's output waits for this process too, and it has nothing to save.
atexit.register(os._exit, 0)

__all__ = ["child"]
