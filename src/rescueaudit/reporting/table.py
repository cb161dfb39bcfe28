"""A table, and its CSV, Markdown and booktabs LaTeX files."""

import re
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
        "\n": " ",
    }
)
_NUMERIC = re.compile(rf"[-+\d.,±%\s]*|{UNDEFINED}")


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
        return [all(_NUMERIC.fullmatch(row[i]) for row in self.rows) for i in range(len(self.columns))]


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


def to_latex(table: Table, label: str) -> str:
    """A float that needs the booktabs and graphicx packages, and shrinks to the line if it is too wide."""

    def line(cells: Sequence[str]) -> str:
        escaped = (re.sub(r"^-(?=\d)", "$-$", cell.translate(_LATEX)) for cell in cells)
        return " & ".join(escaped) + r" \\"

    alignment = "".join("r" if numeric else "l" for numeric in table.numeric_columns())
    lines = [
        r"% Needs \usepackage{booktabs,graphicx}",
        r"\begin{table}[htbp]",
        r"\centering",
        rf"\caption{{{table.caption.translate(_LATEX)}}}",
        rf"\label{{tab:{label}}}",
        r"\smallskip",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{alignment}}}",
        r"\toprule",
        line(table.columns),
        r"\midrule",
        *map(line, table.rows),
        r"\bottomrule",
        r"\end{tabular}}",
        rf"\par\smallskip{{\footnotesize {table.footer.translate(_LATEX)}\par}}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"
