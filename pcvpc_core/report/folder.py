"""Writing results into a folder."""

from collections.abc import Mapping
from pathlib import Path

from pcvpc_core.errors import InputError


def write_folder(out: Path, files: Mapping[str, bytes]) -> None:
    try:
        out.mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            (out / name).write_bytes(content)
    except OSError as error:
        raise InputError(f"{out} cannot be written: {error.strerror}. Choose another --out.") from error
