"""Read tables as people save them: the clean result, or a message that names the cause."""

from db.tables.dataset import read_fingerprints
from db.tables.files import read_table
from db.tables.leds import read_leds
from db.tables.options import TableOptions
from db.tables.table import Table

__all__ = ["Table", "TableOptions", "read_fingerprints", "read_leds", "read_table"]
