"""Which column means what: the user's choices, then the usual names."""

import re
from collections.abc import Mapping
from itertools import pairwise

from ..errors import InputError
from ..parameters import ROLES
from .table import Table

Roles = dict[str, list[str]]
"""The columns of each role. A role that no column has is absent."""

KEY_PARTS = ("radio", "mcc", "mnc", "lac", "cell_id")
WKT_SHAPES = "(?i)POINT|LINESTRING|POLYGON"  # a pattern for text that is geometry
_WKT_COLUMNS = {"geom", "geometry", "thegeom", "wkt"}

# The usual names of each meaning, the likeliest first, as `plain` writes them. A name with a
# star is telling enough to count as part of a longer one, as `lac` does in LAC_Caller.
_NAMES = {
    "trip_id": "tripid* trip tripno tripnumber trajectoryid trajid trajectory journeyid trackid",
    "user_id": "userid* user uid subscriberid* subscriber personid deviceid device phoneid imsi*"
    " msisdn* callerid caller imei*",
    "time": "timestamp* datetime* time timeutc utctime eventtime recordtime starttime callstart"
    " calltime trackedat times ts t epoch unixtime timeofday start",
    "start": "start starttime* startedat started starttimestamp departure departuretime",
    "end": "end endtime* endedat finishedat ended endtimestamp arrival arrivaltime",
    "date": "date day days eventdate startdate calldate",
    "radio": "radio rat",
    "mcc": "mcc* mobilecountrycode",
    "mnc": "mnc* net mobilenetworkcode",
    "lac": "lac* tac area lactac locationareacode trackingareacode areacode",
    "cell_id": "cellid* cell cid ci eci nci cellidentity cgi ecgi antennaid callerantenna antenna"
    " sectorid towerid tower btsid siteid site stationid",
    "lon": "lon* longitude* lng* long x easting xcoord",
    "lat": "lat* latitude* y northing ycoord",
    "azimuth": "azimuth* azi az bearing orientation",
    "range": "range rangem rangekm radius radiusm radiuskm",
    "id": "id osmid wayid linkid roadid edgeid segmentid",
    "direction": "oneway direction dir traveldir dirtravel",
    "class": "highway fclass roadclass class funcclass functionalclass roadtype",
    "speed": "maxspeed* speedlimit* speed speedkmh speedkph speedmph",
    "junction": "junction",
    "stay_id": "stayid* stay staypointid visitid checkinid",
    "poi_id": "poiid* poi venueid* venue placeid",
    "poi_source": "poisource",
    "kind": "kind purpose",
    "uncertainty_m": "uncertaintym uncertainty accuracym accuracy",
    "name": "name poiname venuename placename title",
    "category": "category* fclass type amenity class",
    "popularity": "popularity* visits checkins likes queries",
    "zone_id": "zoneid* zone zoneno taz tazid geoid",
    "population": "population* pop totalpop residents inhabitants",
    "weight": "weight* expansionfactor factor expansion",
    "count_id": "countid* counterid stationid station siteid site",
    "count": "count counts vehicles volume aadt* adt aawt flow traffic observed",
    "heading": "direction dir heading bearing azimuth",
    "period": "period timeperiod hour",
}
_OWN_ID = {  # what a plain `id` is
    "towers": "cell_id",
    "stays": "stay_id",
    "pois": "poi_id",
    "zones": "zone_id",
    "weights": "user_id",
    "counts": "count_id",
}
_TOGETHER = ({"stays", "pois", "visits"}, {"zones", "weights", "counts"})
_SLOT = r"(?:activity|slot|hour|h)\d\d?"
_KNOWN = {name.rstrip("*") for names in _NAMES.values() for name in names.split()}


def plain(column: str) -> str:
    """Return a column's name without case, spacing or punctuation."""
    return "".join(words(column))


def words(column: str) -> list[str]:
    """Return the words of a column's name, in lower case."""
    return re.findall(r"[^\W_]+", column.casefold())


def is_known(column: str) -> bool:
    """Say whether this is a usual name for a column of any input."""
    return plain(column) in _KNOWN


def find(columns: list[str], meaning: str) -> str | None:
    """Return the column with a usual name for the meaning, unless several are equally likely."""
    names = _NAMES[meaning].split()
    exact = ([c for c in columns if plain(c) == name.rstrip("*")] for name in names)
    within = ([c for c in columns if name[:-1] in _phrases(c)] for name in names if "*" in name)
    found = next(filter(None, (*exact, *within)), [])
    return found[0] if len(found) == 1 else None


def find_wkt(columns: list[str]) -> int | None:
    """Return the number of the first column whose name says that it may be geometry as text."""
    return next((i for i, column in enumerate(columns) if plain(column) in _WKT_COLUMNS), None)


def _phrases(column: str) -> set[str]:
    parts = words(column)
    return {*parts, *(a + b for a, b in pairwise(parts))}


def assign(table: Table, what: str, choices: Mapping[str, str] | None) -> Roles:
    """Return the roles of the columns of a `what`, which is a key of `ROLES`."""
    chosen = choose(table, what, choices)
    free = [c for c in table.columns if not any(c in columns for columns in chosen.values())]
    roles = {
        role.name: chosen[role.name] if role.name in chosen else _guess(table, free, role.name)
        for role in ROLES[what]
    }
    if table.has_geometry and not {"lon", "lat"} & chosen.keys():
        roles.update(lon=[], lat=[])  # the geometry is what the user sees on the map
    if (own := _OWN_ID.get(what)) and not roles[own] and own not in chosen:
        roles[own] = _guess(table, free, "id")
    return {role: columns for role, columns in roles.items() if columns}


def _guess(table: Table, columns: list[str], role: str) -> list[str]:
    if role == "cell_id":
        parts = {part: column for part in KEY_PARTS if (column := find(columns, part))}
        if "lac" not in parts:
            parts.pop("radio", None)  # beside a plain id it only describes the cell
        return list(parts.values()) if "cell_id" in parts else []
    if role == "activity":
        slots = [column for column in columns if re.fullmatch(_SLOT, plain(column))]
        return sorted(slots, key=lambda c: int(re.sub(r"\D", "", c))) * (len(slots) in (12, 24))
    column = find(columns, role)
    if role in ("time", "start", "end") and (date := find(columns, "date")):
        if not column:
            return [date] if role == "time" else []
        if all(re.match(r"\d{1,2}:|\d{1,6}$", value) for value in table.samples(column)[:1]):
            return [date, column]
    return [column] if column else []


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
