"""The API and the worker leave the heavy libraries to the compute processes."""

import subprocess
import sys


def test_the_api_process_imports_no_numba():
    code = "import sys, coexpo_api.server, coexpo_worker.worker; assert not {'numba', 'matplotlib'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
