"""Tables as CSV and LaTeX. No cell can become a formula or a command."""

import csv
import io
import re
from typing import Any

from db.columns import ORIGIN
from db.export import spreadsheet_text
from lab.reports.document import Table

_NUMBER = re.compile(r"[-+]?(\d{1,3}(,\d{3})+|\d+)(\.\d+)?(e[-+]?\d+)?")
_LATEX = str.maketrans(
    {
        **{character: f"\\{character}" for character in "&%$#_{}"},
        # After the `\\` that ends a row, these would be read as its options.
        **{character: f"{{{character}}}" for character in "[*"},
        **dict.fromkeys("\n\r\t\x0c", " "),
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        '"': r"\texttt{\char34}",
        "±": r"$\pm$",
        "°": r"$^\circ$",
        "µ": r"$\mu$",
        "“": "``",
        "”": "''",
    }
)


def numeric_columns(table: Table) -> list[bool]:
    """Say which columns align right. The first names the rows."""
    return [
        column > 0 and all(_NUMBER.match(row[column] or "0") for row in table.rows)
        for column in range(len(table.header))
    ]


def labelled(caption: str, is_simulated: bool) -> str:
    return f"{caption} Simulated data." if is_simulated else caption


def csv_text(table: Table, is_simulated: bool) -> str:
    """Write numbers bare, and simulated data with a column that says so."""
    if table.records:
        header = list({key: None for record in table.records for key in record})
        rows = [[record.get(key) for key in header] for record in table.records]
    else:
        header, is_numeric = list(table.header), numeric_columns(table)
        rows = [list(map(_bare, row, is_numeric, strict=True)) for row in table.rows]
    with io.StringIO() as file:
        writer = csv.writer(file)
        writer.writerow([*header, *[ORIGIN] * is_simulated])
        writer.writerows([*map(_guarded, row), *["simulated"] * is_simulated] for row in rows)
        return file.getvalue()


def latex_text(table: Table, is_simulated: bool) -> str:
    def line(cells: Any) -> str:
        return " & ".join((cell or "--").translate(_LATEX) for cell in cells) + r" \\"

    alignment = "".join("lr"[is_numeric] for is_numeric in numeric_columns(table))
    float_name = "table*" if len(table.header) > 5 else "table"
    lines = [
        r"% Needs \usepackage{booktabs}.",
        rf"\begin{{{float_name}}}",
        r"\centering\footnotesize",
        rf"\caption{{{labelled(table.caption, is_simulated).translate(_LATEX)}}}",
        rf"\begin{{tabular}}{{{alignment}}}",
        r"\toprule",
        line(table.header),
        r"\midrule",
        *map(line, table.rows),
        r"\bottomrule",
        r"\end{tabular}",
        rf"\end{{{float_name}}}",
    ]
    return "\n".join(lines) + "\n"


def _bare(cell: str | None, is_numeric: bool) -> str | None:
    return cell.replace(",", "") if cell and is_numeric and _NUMBER.fullmatch(cell) else cell


def _guarded(cell: Any) -> Any:
    return spreadsheet_text(cell) if isinstance(cell, str) and not _NUMBER.fullmatch(cell) else cell
