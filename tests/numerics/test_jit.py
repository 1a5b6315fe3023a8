"""A kernel whose source is not in the cache's name would go on running after it was changed."""

import pkgutil
from importlib import import_module
from pathlib import Path

import coexpo
from coexpo.numerics import jit


def test_every_compiled_function_is_in_a_folder_that_names_the_cache():
    modules = [import_module(each.name) for each in pkgutil.walk_packages(coexpo.__path__, "coexpo.")]
    compiled = [v for module in modules for v in vars(module).values() if isinstance(v, jit.Compiled | jit.Helper)]
    folders = {Path(each.function.__code__.co_filename).relative_to(jit.LIBRARY).parts[0] for each in compiled}
    assert folders == set(jit.COMPILED_PACKAGES)


def test_a_change_in_a_subfolder_gives_another_cache(tmp_path, monkeypatch):
    source = tmp_path / "mcmc" / "kernels" / "new.py"
    source.parent.mkdir(parents=True)
    monkeypatch.setattr(jit, "LIBRARY", tmp_path)
    folders = set()
    for text in "a = 1", "a = 2":
        source.write_text(text)
        folders.add(jit.cache_folder.__wrapped__())
    assert len(folders) == 2
