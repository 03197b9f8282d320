import json
import os
import runpy
import sys
from pathlib import Path

import click

from pcvpc_ui.paths import ROOT

FILES_VARIABLE = "PCVPC_FILES"


@click.command()
@click.argument("files", nargs=-1, type=click.Path(exists=True, resolve_path=True, path_type=Path))
@click.option("--port", type=click.IntRange(1, 65535), help="By default the first free one from 8501.")
@click.option("--no-browser", is_flag=True, help="Only print the address.")
def dashboard(files: tuple[Path, ...], port: int | None, no_browser: bool) -> None:
    """Open the dashboard. FILES are read from disk, with no upload."""
    os.environ[FILES_VARIABLE] = json.dumps([str(file) for file in files])
    options = [f"--server.headless={no_browser}", *([f"--server.port={port}"] if port else [])]
    # `streamlit run` finds the privacy settings beside app.py; `App.run()` would not.
    sys.argv = ["streamlit", "run", str(ROOT / "app.py"), *options]
    runpy.run_module("streamlit", run_name="__main__")
