"""Asserting on refused input."""

import re
from contextlib import contextmanager

import pytest

from coexpo.errors import InputError


@contextmanager
def refused(pointer, pattern):
    """The block raises an InputError with just one fault, which is at `pointer` and matches `pattern`."""
    with pytest.raises(InputError) as caught:
        yield
    assert [fault.pointer for fault in caught.value.faults] == [pointer], str(caught.value)
    assert re.search(pattern, caught.value.faults[0].detail), str(caught.value)
