from pathlib import Path

_HERE = Path(__file__).parent
ROOT = _HERE / "_dashboard" if (_HERE / "_dashboard").is_dir() else _HERE.parent
"""Where app.py, pages/ and assets/ are: inside the package once installed, else in the checkout."""
