"""Ids, which are text, and the keys that tie records to towers."""

import re
from typing import NamedTuple

from .roles import KEY_PARTS, find
from .table import Table

_MISSING = r"('NULL', 'null', '\N', 'NA', 'N/A', '#N/A', 'NaN', 'nan', 'None')"
_ROUNDED = r"\d[.,]\d+[eE]\+\d+"  # 4.60012E+14


class Key(NamedTuple):
    """The columns that name a cell in each table, in the same order."""

    records: list[str]
    towers: list[str]


def identifier(table: Table, columns: list[str] | None) -> str:
    """Return SQL for the id in these columns, joined by hyphens. NULL if any part is missing."""
    for column in columns or []:
        if any(re.fullmatch(_ROUNDED, value) for value in table.samples(column)):
            table.refuse(
                f"regexp_full_match({table.sql(column)}, '{_ROUNDED}')",
                f"has an id in {column} that was rounded, as in 4.6E+14, so different ids may look"
                " alike. Export the table again with that column as text.",
            )
    parts = [f"CASE WHEN {c} NOT IN {_MISSING} THEN {c} END" for c in map(table.sql, columns or [])]
    return " || '-' || ".join(parts) or "NULL::VARCHAR"


def loose(key: str) -> str:
    """Return SQL for a key without what spreadsheets and exports change: 0260_17.0 is 260-17."""
    hyphenated = rf"regexp_replace(lower({key}), '(\.0+)?([-_:/ ]|$)', '-', 'g')"
    return rf"regexp_replace({hyphenated}, '(^|-)0+(\d)', '\1\2', 'g')"


def shared_key(records: Table, towers: Table, given: Key) -> Key | None:
    """Pair the two tables' key columns by meaning, keeping the parts that both have."""
    if _is_joined(records, given.records, given.towers) or _is_joined(
        towers, given.towers, given.records
    ):
        return given
    ours, theirs = _parts(given.records), _parts(given.towers)
    if ours and theirs:
        shared = [part for part in KEY_PARTS if part in ours and part in theirs]
        return Key([ours[part] for part in shared], [theirs[part] for part in shared])
    return given if len(given.records) == len(given.towers) else None


def _is_joined(table: Table, columns: list[str], others: list[str]) -> bool:
    """Say whether one column holds all the other table's parts, as in 310-260-17-4021."""
    first = table.samples(columns[0])[:1]
    return len(columns) == 1 and [len(re.split("[-_:/ ]", v)) for v in first] == [len(others)]


def _parts(columns: list[str]) -> dict[str, str] | None:
    """Return the column of each part. One column with an unusual name is taken for the cell."""
    parts = {part: column for part in KEY_PARTS if (column := find(columns, part))}
    rest = [column for column in columns if column not in parts.values()]
    if "cell_id" not in parts and rest:
        parts["cell_id"] = rest.pop()
    return parts if "cell_id" in parts and not rest else None
