"""File -> table -> column roles: the one way in for both methods."""

from pcvpc_core.tables.files import InputFile, Source, is_folder, open_input
from pcvpc_core.tables.roles import find_column, recognise_producer, recognise_roles
from pcvpc_core.tables.sheet import Sheet, Table
from pcvpc_core.tables.sources import open_sheets, read_table

__all__ = [
    "InputFile",
    "Sheet",
    "Source",
    "Table",
    "find_column",
    "is_folder",
    "open_input",
    "open_sheets",
    "read_table",
    "recognise_producer",
    "recognise_roles",
]
