"""Printing results as Markdown."""

from collections.abc import Iterable, Mapping

Row = Mapping[str, str]
"""A table's cells, by their headings."""

TIMES = "\N{MULTIPLICATION SIGN}"


def print_table(title: str, note: str, rows: Iterable[Row]) -> None:
    """Print a section with one table. Each row appears as soon as it is measured."""
    print(f"## {title}\n\n{note}\n", flush=True)
    for number, row in enumerate(rows):
        if number == 0:
            print(_line(row), "|" + "---|" * len(row), sep="\n")
        print(_line(row.values()), flush=True)
    print()


def ratio(value: float, base: float, decimals: int = 1) -> str:
    """Say how many times as large a value is."""
    return f"{value / base:.{decimals}f}{TIMES}"


def _line(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"
