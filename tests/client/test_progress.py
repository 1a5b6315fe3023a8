import io
import sys

import pytest

from coexpo.schemas.service import Progress
from coexpo_client.progress import COMPILING, ProgressUpdate, display


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize("stream", [Terminal, io.StringIO])
def test_the_compilation_is_announced_once_and_the_time_left_is_shown(stream, monkeypatch):
    monkeypatch.setattr(sys, "stderr", written := stream())
    idle = Progress(phase="compiling", fraction=0, draws=0, target_draws=None, seconds_left=None)
    busy = Progress(phase="sampling", fraction=0.4, draws=1200, target_draws=3000, seconds_left=240)
    with display(visible=True) as show:
        for progress in idle, idle, busy:
            show(ProgressUpdate.of(progress))
    text = written.getvalue()
    assert text.count(COMPILING) == 1
    assert all(words in text for words in ("40%", "1,200 draws a chain", "about 4 min left"))
    assert ("\r" in text) == written.isatty()
