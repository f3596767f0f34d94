"""Which column means what: the user's choices, then the usual names, or else a question."""

import re
from collections.abc import Mapping

from ..base.errors import InputError
from ..parameters import ROLES
from . import calls
from .names import NODES, candidates, find, hour_columns, plain
from .readings import note_roles
from .table import FILE_COLUMN, Table, determines

Roles = dict[str, list[str]]
"""The columns of each role. A role that no column has is absent."""

_OWN_ID = {  # what a plain `id` is
    "towers": "cell_id",
    "stays": "stay_id",
    "pois": "poi_id",
    "zones": "zone_id",
    "weights": "user_id",
    "counts": "count_id",
}
_TOGETHER = ({"stays", "pois", "visits"}, {"zones", "weights", "counts"}, {"rail", "stations"})
_PAIRS = (("from_node", "to_node"), ("from_level", "to_level"))  # one alone is something else
_SLOT = r"(?:activity|slot|hour|h)\d\d?"
# What the names of files may speak of.
_A_PHONE = r"(?i)phone|user|device|subscriber|person|participant|imsi|imei|msisdn"
_A_PERIOD_OR_PART = (
    r"(?i)(?<!\d)20\d\d[-_./]?[01]\d([-_./]?[0-3]\d)?(?!\d)|\d\d[-_.]\d\d[-_.]20\d\d"
    r"|(?<![a-z])(part|chunk|batch|split|export|data|records|hour|day|week|month|year"
    r"|jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(tember)?|oct(ober)?"
    r"|nov(ember)?|dec(ember)?|(mon|tues|wednes|thurs|fri|satur|sun)day)[-_ =]?\d*(-|/|$)"
)
_NAMED_ROWS = 1_000_000  # whose files' names are looked at
_LOCAL_CELLS = {"enodeb": 1 << 8, "gnodeb": 1 << 14, "rnc": 1 << 16}  # at most, within one node


class _RivalsError(Exception):
    """Its arguments are columns that could each fill a role."""


def assign(table: Table, what: str, choices: Mapping[str, str] | None) -> Roles:
    """Return the roles of the columns of a `what`, which is a key of `ROLES`, and report them."""
    roles, questions = guess(table, what, choices)
    if questions:
        raise InputError(questions[0])
    note_roles(what, roles)
    return roles


def guess(table: Table, what: str, choices: Mapping[str, str] | None) -> tuple[Roles, list[str]]:
    """Return the roles that are clear, and a question for each that is not."""
    chosen = choose(table, what, choices)
    free = [c for c in table.columns if not any(c in columns for columns in chosen.values())]
    hours = hour_columns(free) * (what == "counts")
    free = [column for column in free if column not in hours]
    roles, rivals = dict(chosen), {}
    if table.has_geometry and not {"lon", "lat"} & chosen.keys():
        roles.update(lon=[], lat=[])  # the geometry is what the user sees on the map
    for role in (r.name for r in ROLES[what] if r.name not in {*roles, *calls.ROLES}):
        try:
            roles[role] = _guess(table, free, what, role)
        except _RivalsError as error:
            rivals[role] = error.args
    if hours and not roles.get("count"):  # a total beside them is what was counted
        roles["count"] = hours
    for pair in _PAIRS:
        if not all(map(roles.get, pair)):
            roles |= {role: [] for role in pair if role not in chosen}
    # These are seldom needed, and whoever needs one finds it missing.
    spare = {"name", "population", *("lon", "lat") * (what == "records" and "cell_id" in roles)}
    questions = [
        f"{table.name} has {' and '.join(columns)}, and each could be the {role}. Choose one in"
        f" columns, as in {what}.{role}={columns[0]}."
        for role, columns in rivals.items()
        if role not in spare or (role in ("lon", "lat") and not roles["cell_id"])
    ]
    if what == "records" and not questions:
        questions = calls.add_roles(table, roles, chosen.keys())
    return {r.name: roles[r.name] for r in ROLES[what] if roles.get(r.name)}, questions


def _guess(table: Table, columns: list[str], what: str, role: str) -> list[str]:
    if what == "counts" and role == "time":
        minute = _best(table, columns, "minute") if find(columns, "period") else []
        return _best(table, columns, "interval") or minute
    if role == "activity":
        slots = [column for column in columns if re.fullmatch(_SLOT, plain(column))]
        return sorted(slots, key=lambda c: int(re.sub(r"\D", "", c))) * (len(slots) in (12, 24))
    found = _cell_key(table, columns) if role == "cell_id" else _best(table, columns, role)
    if what == "towers" and role == "cell_id" and find(found[-1:], "site"):
        own_id = [column for column in columns if plain(column) == "id"]
        if own_id and not determines(table, found[-1], own_id[0]):
            found[-1] = own_id[0]  # a site has several rows, which are its cells
    if role in ("time", "start", "end") and (date := find(columns, "date")):
        if not found:
            return [date] if role == "time" else []
        if all(re.match(r"\d{1,2}:|\d{1,6}$", value) for value in table.samples(*found)[:1]):
            return [date, *found]
    if role == "user_id" and not found and FILE_COLUMN in columns:
        return [FILE_COLUMN]
    return found or (_best(table, columns, "id") if role == _OWN_ID.get(what) else [])


def _best(table: Table, columns: list[str], meaning: str) -> list[str]:
    """Return the likeliest column, if any, unless an equally likely one says something else."""
    found = candidates(columns, meaning)
    found = [column for column in found if table.samples(column)] or found[:1]
    rivals = [column for column in found[1:] if not _agree(table, found[0], column, meaning)]
    if rivals and (plain(found[0]) != plain(meaning) or plain(rivals[0]) == plain(meaning)):
        raise _RivalsError(found[0], *rivals)
    return found[:1]


def _agree(table: Table, one: str, other: str, meaning: str) -> bool:
    """Say whether two columns may well be the same thing, by their first rows."""
    ours, theirs = table.samples(one), table.samples(other)
    if meaning == "time":  # written in two ways, as in seconds and as a date
        forms = [{re.sub(r"\d+", "0", value) for value in values} for values in (ours, theirs)]
        return ours == theirs or forms[0].isdisjoint(forms[1])
    if meaning in ("user_id", "trip_id", "category") and len(set(ours)) > 1:  # a code and a name
        return determines(table, one, other) and determines(table, other, one)
    return ours == theirs


def _cell_key(table: Table, columns: list[str]) -> list[str]:
    """Return the columns that together name a cell, from the widest part to the cell itself."""
    radio, mcc, mnc, lac = (_best(table, columns, p) for p in ("radio", "mcc", "mnc", "lac"))
    nodes = {node: column for node in NODES if (column := find(columns, node))}
    cell = _best(table, columns, "cell_id") or _best(table, columns, "sector")
    if cell:
        within = [c for node, c in nodes.items() if _is_within(table, cell[0], node, c)][:1]
    else:
        within, cell = [], _best(table, columns, "site") or [*nodes.values()][:1]
    # Beside a plain id, the radio only describes the cell.
    return [*radio * bool(lac), *mcc, *mnc, *lac, *within, *cell] * bool(cell)


def _is_within(table: Table, cell: str, node: str, column: str) -> bool:
    """Say whether cells are numbered afresh in each eNodeB, gNodeB, RNC or site."""
    if node not in _LOCAL_CELLS:
        is_small = all(len(value) <= 2 for value in table.samples(cell))
        return (is_small and bool(find([cell], "sector"))) or not determines(table, cell, column)
    return any(v.isdecimal() and int(v) < _LOCAL_CELLS[node] for v in table.samples(cell))


def file_is_user(
    table: Table, choices: Mapping[str, str] | None, names: list[str] | None = None
) -> bool:
    """Say whether each file of some records is one phone's: by the user's choice, or by the signs.

    `names` are the files', if the table holds only the first of them.
    """
    choices = choices or {}
    chosen = choices.get("records.user_id", choices.get("user_id"))
    if chosen is not None or FILE_COLUMN in table.columns:
        return plain(chosen or "") == plain(FILE_COLUMN) and not _named(table, FILE_COLUMN)
    if max(table.files, len(names or ())) < 2:
        return False
    roles, questions = guess(table, "records", choices)
    used = {column for columns in roles.values() for column in columns}
    others = (column for column in table.columns if column not in used)
    if "user_id" in roles or questions or any(_may_be_id(table, column) for column in others):
        return False
    query = f"SELECT DISTINCT file FROM (FROM {table.view} LIMIT {_NAMED_ROWS})"  # nosec B608
    names = names or [name for (name,) in table.query(query)]
    if any(re.search(_A_PERIOD_OR_PART, name) for name in names):
        return False
    return "trip_id" not in roles or all(re.search(_A_PHONE, name) for name in names)


def _may_be_id(table: Table, column: str) -> bool:
    """Say whether a column of no known role may name the user, by its name or its values."""
    values = table.samples(column)
    is_code = all(re.fullmatch(r"(?=.*\d)[\w+=/-]{5,}|[a-zA-Z]+\d+", value) for value in values)
    is_named = re.search("(id|hash|key|token|number|phone|sim|person|trace)$", plain(column))
    return bool(is_named or (is_code and len(set(values)) < len(values)))


def choose(table: Table, what: str, choices: Mapping[str, str] | None) -> Roles:
    """Return the user's choices for this table. A role chosen to be absent has no columns."""
    roles = {role.name: role for role in ROLES[what]}
    chosen = {}
    for key, text in sorted((choices or {}).items(), key=lambda choice: "." in choice[0]):
        owner, _, role = key.rpartition(".")
        owners = [name for name in ROLES if any(role == r.name for r in ROLES[name])]
        if not owners or (owner and owner not in owners):
            known = "; ".join(f"{n}: {', '.join(r.name for r in ROLES[n])}" for n in ROLES)
            raise InputError(f"columns: {key!r} is no role. The roles are {known}.")
        if role not in roles or owner not in ("", what):
            continue
        whole = _named(table, text) or not roles[role].compound
        names = [] if not text else [text] if whole else text.split("+")
        found = [column for name in names if (column := _named(table, name))]
        if len(found) == len(names):
            chosen[role] = found
        elif owner or set(owners) & _peers(what) <= {what}:  # or it may be meant for another input
            raise no_such_column(table, role, text)
    return chosen


def _peers(what: str) -> set[str]:
    """Return the inputs that a job needs beside this one."""
    peers = next((group for group in _TOGETHER if what in group), {"records", "towers", "roads"})
    return peers - {"visits"}


def _named(table: Table, name: str) -> str | None:
    alike = [column for column in table.columns if plain(column) == plain(name)]
    return name if name in table.columns else alike[0] if len(alike) == 1 else None


def no_such_column(table: Table, role: str, name: str) -> InputError:
    """Return the error for a choice that names no column."""
    return InputError(
        f"{table.name} has no column {name!r} to be the {role}."
        f" Its columns are: {', '.join(table.columns)}."
    )


def missing(table: Table, what: str, needed: str, role: str) -> InputError:
    """Return the error for a table that lacks something it needs."""
    return InputError(
        f"{table.name} has no column that is known to hold {needed}. Choose one in columns, as in"
        f" {what}.{role}=NAME. Its columns are: {', '.join(table.columns)}."
    )
