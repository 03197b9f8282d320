"""The manual's Python and `console` examples run, in a folder that holds the example files."""

import re
import shlex

import pytest
from click.testing import CliRunner

from pcvpc_core import example_files
from pcvpc_ui.cli import main
from pcvpc_ui.paths import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE
    )


def having(language):
    return pytest.mark.parametrize(
        "page", [page for page in PAGES if blocks(page, language)], ids=lambda page: page.name
    )


@pytest.fixture
def examples(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for file in (*example_files("right_model"), *example_files("stable")):
        (tmp_path / file.name.removeprefix("example_")).write_bytes(file.read_bytes())


@having("python")
def test_python_examples_run(page, examples):
    names = {}
    for block in blocks(page, "python"):
        exec(block, names)
    assert len(names) > 1


@having("console")
def test_commands_succeed(page, examples):
    for line in "".join(blocks(page, "console")).splitlines():
        run = CliRunner().invoke(main, shlex.split(line)[1:], catch_exceptions=False)
        assert run.exit_code == 0, f"{line}\n{run.output}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"`[^`\n]*`", "", page.read_text(encoding="utf-8"))
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_ci_runs_the_readmes_test_command():
    (command,) = (block.strip() for block in blocks(PAGES[0], "sh") if "pytest" in block)
    assert command in (ROOT / ".ci" / "run").read_text(encoding="utf-8")
