"""A table, and its CSV, Markdown and booktabs LaTeX files."""

import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from rescueaudit.atomic import write_text
from rescueaudit.csvfiles import write_csv

UNDEFINED = "n/a"
TABLE_SUFFIXES = ("csv", "md", "tex")

_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "[": "{[}",
        "]": "{]}",
        "*": "{*}",
        "±": r"$\pm$",
        "×": r"$\times$",
        "−": "$-$",
        "–": "--",
        "°": r"$^\circ$",
        "≤": r"$\leq$",
        "≥": r"$\geq$",
        "≈": r"$\approx$",
        "∞": r"$\infty$",
        "→": r"$\rightarrow$",
        "Δ": r"$\Delta$",
    }
    | dict.fromkeys([*map(chr, range(32)), "\x7f"], " ")
)
_NUMERIC = re.compile(
    rf"[-+\d.,±%\s]*|[-+]?\d[\d.,]*%?( to [-+]?\d[\d.,]*%?| \([^()]*\))|{UNDEFINED}|not run"
)
_RANGE = re.compile(r"(\d+\.\d+) \(\+(\d+\.\d+)/-(\d+\.\d+)\)")
_CELL_CHARACTERS, _PAGE_CHARACTERS, _PAGE_LINES = 44, 85, 34


@dataclass(frozen=True)
class Table:
    """Formatted cells. `provenance` says what they were measured on, and stands in every format."""

    caption: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    provenance: str
    notes: Sequence[str] = ()

    @property
    def footer(self) -> str:
        return " ".join([self.provenance, *self.notes])

    def numeric_columns(self) -> list[bool]:
        return [all(is_numeric(row[i]) for row in self.rows) for i in range(len(self.columns))]


def is_numeric(cell: str) -> bool:
    """Whether a cell holds a number, with or without its spread, or stands in for one."""
    return bool(_NUMERIC.fullmatch(cell))


def write_table(table: Table, stem: Path) -> None:
    """Write `stem`.csv, .md and .tex."""
    rows = [[*row, table.provenance] for row in table.rows]
    write_csv(stem.with_suffix(".csv"), [*table.columns, "Provenance"], rows)
    write_text(stem.with_suffix(".md"), to_markdown(table))
    write_text(stem.with_suffix(".tex"), to_latex(table, label=stem.name))


def escape_markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&])", r"\\\1", text).replace("\n", " ")


def to_markdown(table: Table) -> str:
    def line(cells: Sequence[str]) -> str:
        return f"| {' | '.join(map(escape_markdown, cells))} |"

    rule = line(["---:" if numeric else "---" for numeric in table.numeric_columns()])
    grid = "\n".join([line(table.columns), rule, *map(line, table.rows)])
    return f"**{escape_markdown(table.caption)}**\n\n{grid}\n\n{escape_markdown(table.footer)}\n"


def escape_latex(text: str) -> str:
    """`text` as LaTeX that prints it, with true minus signs."""
    return re.sub(r"(?<![^ (])-(?=\d)", "$-$", text.translate(_LATEX))


def latex_cell(cell: str) -> str:
    """As `escape_latex`, but a range such as "45.4 (+0.8/-0.2)" is set above and below its number."""
    if parts := _RANGE.fullmatch(cell):
        return parts.expand(r"$\1_{-\3}^{+\2}$")
    return escape_latex(cell)


def to_latex(table: Table, label: str) -> str:
    """A float that needs the booktabs and graphicx packages, and shrinks to the line if it is too wide.

    Long cells wrap, and a table that is longer than a page continues in further floats under one number.
    """

    def line(cells: Sequence[str]) -> str:
        boxed = (
            rf"\parbox[t]{{20em}}{{\raggedright\strut{{}}{latex_cell(cell)}\strut}}"
            if len(cell) > _CELL_CHARACTERS
            else latex_cell(cell)
            for cell in cells
        )
        return " & ".join(boxed) + r" \\"

    alignment = "".join("r" if numeric else "l" for numeric in table.numeric_columns())
    lines, caption = [r"% Needs \usepackage{booktabs,graphicx}"], escape_latex(table.caption)
    for index, rows in enumerate(_pages(table)):
        heading = (
            [r"\addtocounter{table}{-1}", rf"\caption[]{{{caption} (continued)}}"]
            if index
            else [rf"\caption{{{caption}}}", rf"\label{{tab:{label}}}"]
        )
        lines += [
            *[r"\clearpage"] * bool(index),
            r"\begin{table}[htbp]",
            r"\centering",
            *heading,
            r"\smallskip",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{alignment}}}",
            r"\toprule",
            line(table.columns),
            r"\midrule",
            *map(line, rows),
            r"\bottomrule",
            r"\end{tabular}}",
            rf"\par\smallskip{{\footnotesize {escape_latex(table.footer)}\par}}",
            r"\end{table}",
        ]
    return "\n".join(lines) + "\n"


def _pages(table: Table) -> list[list[Sequence[str]]]:
    """The rows that fit on each page, judged by their characters. A table that shrinks fits more."""
    columns = zip(table.columns, *table.rows, strict=True)
    width = sum(min(max(map(len, column)), _CELL_CHARACTERS) + 3 for column in columns)
    room = max(_PAGE_LINES - len(table.footer) / 100, 10) * max(width / _PAGE_CHARACTERS, 1)
    pages: list[list[Sequence[str]]] = [[]]
    used = 0
    for row in table.rows:
        height = max(len(textwrap.wrap(cell, _CELL_CHARACTERS)) or 1 for cell in row)
        if pages[-1] and used + height > room:
            pages, used = [*pages, []], 0
        pages[-1].append(row)
        used += height
    return pages
