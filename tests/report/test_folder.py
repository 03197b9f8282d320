import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from pcvpc_core import InputError, VpcSettings, replay, save_analysis
from tests.report.trial import contents, pcvpc

KILLED_WHILE_WRITING = """
import os, sys
from pcvpc_ui.cli import main
written = []

def die(event, arguments):
    if event == "open" and "unfinished" in str(arguments[0]):
        written.append(arguments[0])
    if len(written) == 4 or event == "os.rename":
        os._exit(9)

sys.addaudithook(die)
main()
"""


@pytest.fixture
def out(analysis, tmp_path):
    save_analysis(analysis, tmp_path / "out", figures=False)
    return tmp_path / "out"


@pytest.mark.parametrize("name", ["out", "out.zip"])
def test_a_run_killed_while_writing_leaves_the_earlier_output(trial, tmp_path, name):
    command = ["vpc", *trial, "--no-figures", "--out", tmp_path / name]
    pcvpc(*command)
    before = contents(tmp_path)
    killed = subprocess.run([sys.executable, "-B", "-c", KILLED_WHILE_WRITING, *command, "--bins", "2"])
    after = contents(tmp_path)
    assert killed.returncode == 9
    assert after.keys() > before.keys()
    assert {name: content for name, content in after.items() if "unfinished" not in name} == before
    pcvpc(*command, "--bins", 2)


@pytest.mark.parametrize("with_notes", [False, True])
def test_a_file_that_cannot_be_replaced_undoes_everything(analysis, out, monkeypatch, with_notes):
    if with_notes:
        (out / "notes.txt").write_text("mine")
    before, rename = contents(out.parent), Path.rename

    def locked(source, target):
        if "new" in source.parts[-2:] and target.name in ("out", "qpc.csv"):
            raise PermissionError(13, "Permission denied")
        return rename(source, target)

    monkeypatch.setattr(Path, "rename", locked)
    with pytest.raises(InputError, match="Permission denied"):
        save_analysis(replace(analysis, vpc=VpcSettings(bins=2)), out, figures=False)
    assert contents(out.parent) == before


@pytest.mark.parametrize("mine", [{}, {"notes.txt": b"mine"}])
def test_a_second_run_leaves_nothing_of_the_first_and_all_of_the_users(analysis, out, mine):
    tables = contents(out)
    save_analysis(analysis, out)
    for name, content in mine.items():
        (out / name).write_bytes(content)
    save_analysis(replace(analysis, vpc=VpcSettings(bins=2)), out, figures=False)
    assert contents(out).keys() == {*tables, *mine}
    assert replay(out) == []
    assert not list(out.parent.rglob(".*"))


@pytest.mark.parametrize("name", ["vpc.csv", "README.txt", "manifest.toml"])
def test_an_unrelated_folders_files_are_never_overwritten(trial, name):
    (trial[0].parent / name).write_text("mine")
    before = contents(trial[0].parent)
    assert name in pcvpc("vpc", *trial, "--no-figures", "--out", trial[0].parent, status=2)
    assert contents(trial[0].parent) == before


def test_the_working_folder_can_be_the_output(trial, monkeypatch):
    monkeypatch.chdir(trial[0].parent)
    for _ in range(2):
        pcvpc("vpc", "obs.csv", "sim.csv", "--no-figures", "--out", ".")
    pcvpc("replay", ".")


def test_neither_the_other_half_nor_a_copy_of_the_data_is_lost(both_halves, analysis, out):
    with pytest.raises(InputError, match="holds a VPC"):
        save_analysis(replace(both_halves, study=None), out, figures=False)
    save_analysis(analysis, out, figures=False, inputs=True)
    save_analysis(analysis, out, figures=False)
    assert len(contents(out / "inputs")) == 2


def test_an_unrelated_file_is_not_replaced(analysis, tmp_path):
    for name in ("m1.zip", "results"):
        (tmp_path / name).write_text("mine")
        with pytest.raises(InputError):
            save_analysis(analysis, tmp_path / name, figures=False)
        assert (tmp_path / name).read_text() == "mine"
