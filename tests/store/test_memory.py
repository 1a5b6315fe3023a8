"""The memory that a control group allows."""

import psutil
import pytest

from coexpo_store import memory


@pytest.mark.parametrize(
    ("groups", "files", "expected"),
    [
        ("0::/", {"memory.max": "1000"}, 1000),
        ("0::/a/b", {"a/memory.max": "1000", "a/b/memory.max": "max"}, 1000),
        ("4:cpu:/a\n3:memory:/a", {"memory/a/memory.limit_in_bytes": "2000"}, 2000),
        ("0::/a", {"a/memory.max": "max"}, psutil.virtual_memory().total),
    ],
)
def test_the_lowest_limit_above_the_process_rules(tmp_path, groups, files, expected):
    for name, text in {"proc/self/cgroup": groups, **{f"sys/fs/cgroup/{k}": v for k, v in files.items()}}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert memory.available(tmp_path) == expected
