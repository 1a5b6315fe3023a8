import zipfile
from pathlib import Path

import pytest

from coexpo.report import destination
from coexpo.report.destination import replacing
from tests.support.faults import refused

EARLIER = {"report.html": "old", "figures/same_effect.svg": "old", "models/1-P1/figures/trace.png": "old"}


@pytest.fixture
def unpack(tmp_path):
    def unpacked(files):
        with zipfile.ZipFile(tmp_path / "results.zip", "w") as archive:
            for name, text in files.items():
                archive.writestr(name, text)
        destination.unpack(tmp_path / "results.zip", tmp_path / "out")

    return unpacked


def listing(folder):
    paths = {path.relative_to(folder).as_posix(): path for path in folder.rglob("[!.]*")}
    return {name: path.read_text() if path.is_file() else None for name, path in paths.items()}


def test_an_earlier_result_is_replaced_whole_and_other_files_stay(unpack, tmp_path):
    unpack(EARLIER)
    (tmp_path / "out/figures/map.png").write_text("mine")
    unpack({"report.html": "new"})
    assert listing(tmp_path / "out") == {"report.html": "new", "figures": None, "figures/map.png": "mine"}


@pytest.mark.parametrize("name", ["spec.json", "report.html", "models/1-P1/figures/trace.png"])
def test_a_file_that_the_user_made_or_edited_is_never_overwritten(unpack, tmp_path, name):
    unpack(EARLIER)
    (tmp_path / "out" / name).write_text("mine")
    before = listing(tmp_path / "out")
    with refused("", f'could overwrite "{name}"'):
        unpack({"report.html": "new", "spec.json": "new"})
    assert listing(tmp_path / "out") == before


def test_a_broken_download_leaves_the_earlier_result(unpack, tmp_path):
    unpack(EARLIER)
    before = listing(tmp_path / "out")
    (tmp_path / "results.zip").write_bytes(b"cut short")
    with pytest.raises(zipfile.BadZipFile):
        destination.unpack(tmp_path / "results.zip", tmp_path / "out")
    assert listing(tmp_path / "out") == before


def test_a_folder_that_cannot_be_made_is_refused_beforehand(tmp_path):
    (tmp_path / "file").touch()
    with refused("", "not a folder that you can write in"):
        destination.check_folder(tmp_path / "file" / "out")
    destination.check_folder(tmp_path / "new" / "out")
    assert not (tmp_path / "new").exists()


def test_a_file_that_cannot_be_moved_leaves_the_earlier_result_whole(tmp_path, monkeypatch):
    def write(text):
        with replacing(tmp_path) as staging:
            for name in "report.html", "tables.xlsx":
                (staging / name).write_text(text)

    def locked(path, target, move=Path.replace):
        if path == tmp_path / "tables.xlsx":
            raise PermissionError(13, "It is being used by another process")
        return move(path, target)

    write("first")
    with monkeypatch.context() as windows:
        windows.setattr(Path, "replace", locked)
        with refused("", "tables.xlsx.*Close it"):
            write("second")
    assert {(tmp_path / name).read_text() for name in ("report.html", "tables.xlsx")} == {"first"}
    write("third")
    assert (tmp_path / "report.html").read_text() == "third"
