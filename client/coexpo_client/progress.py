"""Progress on standard error: a bar in a terminal or a notebook, and a line now and then in a log."""

import shutil
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO, Any, NamedTuple

from coexpo.schemas.service import Progress

LOG_SECONDS = 10
BAR = "{desc:<11} {percentage:3.0f}% |{bar:16}| {postfix[0]}"
COMPILING = "Compiling the sampler. This happens once after an install, and can take a minute."


class ProgressUpdate(NamedTuple):
    phase: str
    fraction: float
    seconds_left: float | None = None
    detail: str = ""
    compiling: bool = False

    @classmethod
    def of(cls, progress: Progress) -> "ProgressUpdate":
        detail = f"{progress.draws:,} draws a chain" if progress.draws else ""
        return cls(progress.phase, progress.fraction, progress.seconds_left, detail, progress.phase == "compiling")

    @property
    def remarks(self) -> list[str]:
        left = self.seconds_left is not None and f"about {duration(self.seconds_left)} left"
        return [remark for remark in (self.detail, left) if remark]

    def __str__(self) -> str:
        return ", ".join([f"{self.phase} {self.fraction:.0%}", *self.remarks])


ShowProgress = Callable[[ProgressUpdate], None]


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


def _is_interactive() -> bool:
    return sys.stderr.isatty() or "ipykernel" in sys.modules


def _bar(**options: Any) -> Any:
    from tqdm import tqdm

    class Bar(tqdm):
        monitor_interval = 0

    Bar.set_lock(threading.RLock())  # the default lock is shared between processes, and starts one more to track it
    columns, rows = shutil.get_terminal_size()  # left to itself, tqdm draws nothing where a terminal reports no size
    return Bar(leave=False, ncols=columns - 1, nrows=rows, file=sys.stderr, **options)


@contextmanager
def display(visible: bool) -> Iterator[ShowProgress]:
    if not visible:
        yield lambda _: None
    elif not _is_interactive():
        yield _with_compile_notice(_log_lines(), lambda line: print(line, file=sys.stderr))
    else:
        with _bar(total=1, desc="waiting", postfix=[""], bar_format=BAR) as bar:

            def draw(update: ProgressUpdate) -> None:
                bar.n, bar.desc, bar.postfix = update.fraction, update.phase, [", ".join(update.remarks)]
                bar.refresh()

            yield _with_compile_notice(draw, lambda line: bar.write(line, sys.stderr))


def _with_compile_notice(show: ShowProgress, say: Callable[[str], None]) -> ShowProgress:
    said = False

    def announce(update: ProgressUpdate) -> None:
        nonlocal said
        if update.compiling and not said:
            say(COMPILING)
            said = True
        show(update)

    return announce


def _log_lines() -> ShowProgress:
    seen: set[str] = set()
    due = 0.0

    def write(update: ProgressUpdate) -> None:
        nonlocal due
        if update.phase not in seen or time.monotonic() > due:
            print(update, file=sys.stderr, flush=True)
            seen.add(update.phase)
            due = time.monotonic() + LOG_SECONDS

    return write


@contextmanager
def upload_progress(file: IO[bytes], size: int, visible: bool) -> Iterator[Any]:
    """The file, with a bar that appears if reading it takes more than a moment."""
    if not (visible and _is_interactive()):
        yield file
        return
    from tqdm.utils import CallbackIOWrapper

    with _bar(total=size, desc="uploading", unit="B", unit_scale=True, delay=0.5) as bar:
        yield CallbackIOWrapper(lambda _: bar.update(file.tell() - bar.n), file)
