"""Reading a file that nobody vouches for, so that a crash or a bomb costs one refusal and not the caller's process."""

import errno
import json
import os
import subprocess
import sys
import time
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory

from pydantic import TypeAdapter

from coexpo import limits
from coexpo.errors import Fault, InputError
from coexpo.table.description import Description, ReadOptions
from coexpo.table.formats.text import SMALL_FILE
from coexpo.table.reading import format_of, head, packing_of, read_table
from coexpo.table.refusal import refuse

SIMPLER = "Save the columns that the analysis needs again, as CSV or Parquet."


def read_and_save(
    source: str | Path,
    destination: str | Path,
    options: ReadOptions | None = None,
    name: str | None = None,
    *,
    seconds: float = limits.READING_SECONDS,
    memory: int | None = None,
) -> Description:
    """Read a file and store the table, in a child process that may use `seconds` and `memory` bytes.

    By default the memory follows the file's size, up to half of the machine's. A small text file is read in this
    process, since Python alone parses it and it cannot grow. A full disk raises OSError.
    """
    source, options = Path(source), options or ReadOptions()
    start, size = head(source), source.stat().st_size
    plain_text = not packing_of(start) and (options.format or format_of(start)) == "csv"
    if plain_text and size <= SMALL_FILE and options.short_rows != "pad":
        return _store(source, destination, options, name)
    try:
        request = [str(source), str(destination), options.model_dump(), name]
        answer = json.loads(_run(json.dumps(request), size, seconds, memory))
        if "faults" in answer:
            raise InputError(*TypeAdapter(list[Fault]).validate_python(answer["faults"]))
        if "errno" in answer:
            raise OSError(answer["errno"], os.strerror(answer["errno"]))
    except BaseException:
        if Path(destination).is_file():
            Path(destination).unlink()
        raise
    return Description.model_validate(answer)


def _store(source: str | Path, destination: str | Path, options: ReadOptions, name: str | None) -> Description:
    table = read_table(source, options, name)
    table.save(destination)
    return table.description


def _run(request: str, size: int, seconds: float, memory: int | None) -> bytes:
    import psutil

    memory = memory or min(2**30 + limits.UNPACKING_RATIO * size, psutil.virtual_memory().total // 2)
    deadline = time.monotonic() + seconds
    # The child's scratch files are removed here, even if it is killed. What it prints on failing may quote cells.
    with (
        TemporaryDirectory(prefix="coexpo-") as scratch,
        psutil.Popen(
            [sys.executable, "-P", "-m", __name__, request],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"TMPDIR": scratch, "OPENBLAS_NUM_THREADS": "1"},
        ) as child,
    ):
        try:
            while True:
                try:
                    output, _ = child.communicate(timeout=0.05)
                    break
                except subprocess.TimeoutExpired:
                    if child.memory_info().rss > memory:
                        detail = f"Reading this file takes more than {memory // 2**20:,} MB of memory. {SIMPLER}"
                        refuse("table_too_large", detail)
                    if time.monotonic() > deadline:
                        refuse("table_too_large", f"Reading this file takes more than {seconds:g} seconds. {SIMPLER}")
        finally:
            if child.poll() is None:
                child.kill()
        if child.returncode:
            refuse("damaged_file", f"The reader crashed on this file, which may be damaged or too large. {SIMPLER}")
    return output


def _serve(request: str) -> str:
    source, destination, options, name = json.loads(request)
    try:
        return _store(source, destination, ReadOptions.parse(options), name).model_dump_json()
    except InputError as error:
        return json.dumps({"faults": list(map(asdict, error.faults))})
    except OSError as error:
        return json.dumps({"errno": error.errno or errno.EIO})


if __name__ == "__main__":
    if sys.platform != "win32":
        import resource
        import signal

        signal.alarm(limits.READING_SECONDS + 10)  # in case the parent is gone

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a core file would hold the data
    sys.stdout.buffer.write(_serve(sys.argv[1]).encode())
