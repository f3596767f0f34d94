"""A table of traffic counts, brought to one row for each site, direction and period."""

import re
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from ..base import limits
from ..base.arrays import Bools
from ..base.errors import InputError
from ..base.notices import warn
from ..base.options import ReadOptions
from ..parameters import PERIODS
from ..tables.names import plain, words
from ..tables.positions import Positions
from ..tables.roles import Roles, choose, missing
from ..tables.table import Table, check_size, screen_rows
from ..tables.times import zone, zone_at
from ..tables.values import amount, identifier

if TYPE_CHECKING:
    from pandas.core.groupby import DataFrameGroupBy

_ONE_SITE_DEG = 0.002  # about 200 m: how far apart a site's lanes and years may be placed
_ALL_LANES = ("", "all", "total", "combined", "both", "sum", "alllanes")
_SERIES = ["site", "heading_deg", "period"]
_SLOT = [*_SERIES, "date", "minute"]
_FIRST = {
    name: (name, "first") for name in ("n", "count_id", "lon", "lat", "length_min", "is_hour")
}

BOTH, UNKNOWN = np.nan, np.inf
ONE_SIDE = -1.0  # of the road, such as inbound, with no word of where that heads

_POINTS = "n nne ne ene e ese se sse s ssw sw wsw w wnw nw nnw"
_DEGREES = {point: 22.5 * number for number, point in enumerate(_POINTS.split())}
_LETTERS = {
    "n": "north|norden|norte|nord|noord",
    "s": "south|s[uü]den|s[uü]d|sur|sul|zuid",
    "w": "westen|west|ouest|oeste|ovest",
    "e": "east|osten|oost|ost|leste|este|est",
}
_WORD = re.compile("|".join(f"(?P<{letter}>{names})" for letter, names in _LETTERS.items()))
_BOTH = re.compile(
    "|b|c|all|total|sum|(both|all|two|2|bi)(ways?|dir(ection(s|al)?)?)?(combined|total)?|combined"
)
_SIDES = re.compile(
    "a|ab|ba|(in|out)(bound)?|ib|ob|pos(itive)?|neg(ative)?|p|(in|de)creasing|(a|de)scending"
    "|forward|backward|reverse|(anti|counter)?clockwise|a?c?cw|up|down|dir(ection)?[12ab]"
)
_IN_DEGREES = {"heading", "bearing", "azimuth", "degrees", "deg"}
_FHWA_COLUMNS = ("traveldir", "federaldirection", "directionoftravel")
_FHWA_BOTH = (0, 9)  # the codes 1 to 8 go round from north

HOUR_MIN, DAY_MIN = 60, 1440
_PERIODS = {
    **{plain(name): name for name in PERIODS},
    **{"daily": "day", "24h": "day", "am": "am_peak", "pm": "pm_peak"},
}
_CLOCK = (
    r"(?<![\d.:/])(\d\d?)(?:[:.](\d\d)(?:[:.]\d\d(?:\.\d+)?)?(?![\d./])|(?= ?[ap]m))(?: ?([ap])m)?"
)
_BARE_CLOCK = r"h?(\d\d?)(?: (\d\d?)|(\d\d))?()"  # 8, 8 15 or 0815


class CountTable(NamedTuple):
    """Usable counts: `count_id`, `count`, `period`, `lon`, `lat` and `heading_deg`.

    The heading is NaN where both directions were counted together.
    """

    name: str
    rows: pd.DataFrame
    set_aside: dict[str, int]


def read_counts(
    table: Table, roles: Roles, options: ReadOptions, year: int = 9999, period: str = "day"
) -> CountTable:
    """Read points with a number of vehicles.

    Lanes and parts of an hour or a day add up, and dates are averaged. Of a site's years, only the
    nearest to `year` counts: by default, the latest. `period` is that of rows which state none.
    """
    if "heading" not in roles | choose(table, "counts", options.columns):
        _find_heading(table, roles)
    rows = _read(table, roles, options)
    rows["site"] = _sites(rows, are_parts=bool(roles.keys() & {"lane", "time", "date", "year"}))
    rows = _with_headings(table, roles, rows)
    rows = with_intervals(table, roles, rows, period, options.timezone)
    has_count = rows["count"] >= 0
    years_off = (rows["year"] - (year + 0.1)).abs()  # of two that are as near, the later
    least_off = years_off.where(has_count).groupby(rows["site"]).transform("min")
    rows, set_aside = screen_rows(
        rows.assign(count=rows["count"].where(has_count)),
        {
            "no position": rows["lon"].isna().to_numpy(),
            "duplicate": rows.duplicated(["digest", "lon", "lat", "minute"]).to_numpy(),
            "another year": (years_off > least_off).to_numpy(),
        },
    )
    _refuse_rivals(table, roles, rows.dropna(subset="count"))
    is_by_lane = any("lane" in plain(column) for column in roles.get("lane", []))
    rows, more_aside = screen_rows(rows, _unusable_parts(rows, is_by_lane))
    slots = _added_up(rows)
    is_whole = slots["period"].notna()
    if lost := int(slots["rows"][~is_whole].sum()):
        more_aside["part of an hour"] = lost
    if not is_whole.any():
        raise InputError(
            f"{table.name} has no whole count ({', '.join(set_aside | more_aside)}). A count needs"
            " all its lanes, a whole hour or day, and a compass direction or both sides."
        )
    counts = _grouped(slots[is_whole], _SERIES).agg(**_FIRST, count=("count", "sum"))
    counts = counts.reset_index().sort_values("n", kind="stable", ignore_index=True)
    counts["heading_deg"] = counts["heading_deg"].replace(ONE_SIDE, np.nan)
    columns = ["count_id", "count", "lon", "lat", "period", "heading_deg"]
    return CountTable(table.name, counts[columns], set_aside | more_aside)


def _find_heading(table: Table, roles: Roles) -> None:
    """Take a column of values such as NB for the heading. A plain N may be a side of the road."""
    for column in table.columns:
        is_free = not any(column in columns for columns in roles.values())
        if is_free and is_compass(values := table.samples(column)):
            if not any(plain(value).endswith(("b", "bound")) for value in values):
                raise InputError(
                    f"{table.name} has compass directions in {column}. In columns, choose"
                    f" counts.heading={column} if traffic heads that way, or counts.heading=."
                )
            roles["heading"] = [column]
            return


def _read(table: Table, roles: Roles, options: ReadOptions) -> pd.DataFrame:
    """Return each row's position, its count, the texts of its other roles, and a digest of all.

    A row with a column for each hour gives a row for each.
    """
    columns = roles.get("count", [])
    check_size(table, "counts", limits.COUNTS // max(len(columns), 1))
    if not columns:
        raise missing(table, "counts", "the number of vehicles", "count")
    positions = Positions.needed(table, roles, "counts", options.crs)
    vehicles = [amount(table, column, is_whole=True) for column in columns]
    texts = ", ".join(
        f"""concat_ws(' ', {", ".join(identifier(table, [c]) for c in roles.get(role, [])) or "''"})
            AS "{role}" """
        for role in ("heading", "period", "lane", "time", "date", "year")
    )
    rows: pd.DataFrame = table.arrow(f"""
        SELECT n, {identifier(table, roles.get("count_id"))} AS count_id, lon, lat, {texts},
            [{", ".join(vehicles)}] AS count,
            hash({", ".join(map(table.sql, table.columns))}) AS digest
        FROM {positions.rows(table.numbered())} ORDER BY n""").to_pandas()  # nosec B608
    rows = rows.explode("count", ignore_index=True).astype({"count": float})
    if hours := _hours_of(table, columns):
        rows["date"] += " " + rows["period"]  # such as weekday
        rows["period"] = hours * (len(rows) // len(hours))
    if rows["lon"].isna().mean() > 0.5:
        positions.refuse()
    if (rows["count"] >= 0).mean() < 0.5:
        problem = "has the count {}, and most rows have no number. Choose the count in columns."
        worst = int((rows["count"] >= 0).to_numpy().reshape(-1, len(columns)).sum(axis=0).argmin())
        unread = f"NOT coalesce({vehicles[worst]} >= 0, false)"
        table.refuse(unread, problem, table.sql(columns[worst]))
    return rows


def _hours_of(table: Table, columns: list[str]) -> list[str]:
    """Return the time of day that each of several columns of counts is named for."""
    if len(columns) == 1:
        return []
    hours = [re.sub(r"^\D*", "", column.lower()).replace("_", "-") for column in columns]
    for column, hour in zip(columns, hours, strict=True):
        if np.isnan(_clock(hour)[0]):
            raise InputError(
                f"{table.name} has several columns as its count, and {column} names no time of day."
                " Choose one column, or those of the hours, such as h07+h08."
            )
    return hours


def _sites(rows: pd.DataFrame, are_parts: bool) -> "pd.Series[int]":
    """Number the sites. If rows are parts of counts, each detector may have an id or a place."""
    if not are_parts:
        return _grouped(rows, ["count_id", "lon", "lat"]).ngroup()
    place = rows[["lon", "lat"]]
    first = place.groupby(rows["count_id"].fillna("")).transform("first")
    is_near = np.hypot(*(place - first).to_numpy(float).T) < _ONE_SITE_DEG
    is_moved = rows["count_id"].notna() & is_near
    return _grouped(place.mask(is_moved, first, axis=0), ["lon", "lat"]).ngroup()


def _with_headings(table: Table, roles: Roles, rows: pd.DataFrame) -> pd.DataFrame:
    """Add `heading_deg`, and the name of the `side` where that is all that is known."""
    heading_deg = headings_deg(rows["heading"], rows["site"], roles.get("heading", [""])[0])
    for row in rows["n"][heading_deg == UNKNOWN][:1]:
        problem = "has the direction {}. Write one such as NE or northbound, degrees, or both."
        table.refuse(f"n = {row}", problem, identifier(table, roles["heading"]))
    side = rows["heading"].where(heading_deg == ONE_SIDE, "").str.lower()
    if (side != "").all() and side.groupby(rows["site"]).nunique().max() == 1:
        problem = "has the direction {}, and no row has the other. Write one such as northbound."
        table.refuse("true", problem, identifier(table, roles["heading"]))
    count_id = rows["count_id"].fillna(rows["n"].astype(str))
    return rows.assign(heading_deg=heading_deg, side=side, count_id=count_id)


def _refuse_rivals(table: Table, roles: Roles, rows: pd.DataFrame) -> None:
    """Ask about two rows for the same traffic, naming a column that tells them apart."""
    same = _grouped(rows, [*_SLOT, "year", "lane", "side"])["n"].transform("first")
    for first, row in zip(same[same != rows["n"]][:1], rows["n"][same != rows["n"]], strict=False):
        used = {column for role in roles.keys() - {"count_id", "time"} for column in roles[role]}
        others = [column for column in table.columns if column not in used]
        fields = "".join(f"{table.sql(column)}, " for column in others)
        pair = table.query(f"SELECT {fields} 0 FROM {table.numbered()} WHERE n IN ({first}, {row})")  # nosec B608
        differing = [c for c, one, other in zip(others, *pair, strict=False) if one != other]
        cure = "Remove one, or give them different ids."
        if differing:
            cure = (
                f"They differ in {', '.join(differing[:5])}. In columns, choose counts.lane="
                f"{differing[-1]} if such rows add up, or make it the heading, time or date."
            )
        elif rows["minute"].notna().all() and (rows["date"] != "").all():
            return  # the hour that a change of the clocks repeats
        table.refuse(f"n = {row}", f"counts the same traffic as {table.place(first)}. {cure}")


def _unusable_parts(rows: pd.DataFrame, is_by_lane: bool) -> dict[str, Bools]:
    """Mark the rows that cannot add up to the whole road's traffic, or that are in a total too."""
    one_side = _grouped(rows, [*_SLOT, "side"]).ngroup()
    lane, count = rows["lane"].map(plain), rows["count"]
    slot = count.groupby(one_side)
    # Lane 0 is all lanes to FHWA, and the first to others.
    is_sum = (slot.transform("size") > 2) & np.isclose(2 * count, slot.transform("sum"), rtol=0.01)
    is_zero = lane.str.fullmatch("0+")
    is_zero &= is_sum.where(is_zero).astype(float).groupby(rows["site"]).transform("mean") > 0.5
    is_total = (lane.isin(_ALL_LANES) | is_zero) & count.notna()
    has_total = is_total.groupby(one_side).transform("any")
    lanes = lane.where(~is_total & count.notna()).groupby(one_side).transform("nunique")
    most = _grouped(rows.assign(lanes=lanes), [*_SERIES, "side"])["lanes"].transform("max")
    lacks_lane = ~has_total & (
        count.isna().groupby(one_side).transform("any") | is_by_lane & (lanes < most)
    )
    sides = rows.assign(side=rows["side"].where(~lacks_lane))
    lacks_side = (rows["side"] != "") & (_grouped(sides, _SLOT)["side"].transform("nunique") != 2)
    faults = {
        "no count": count.isna(),
        "lane within a total": has_total & ~is_total,
        "another lane is missing": lacks_lane,
        "one side with no compass direction": lacks_side,
    }
    return {reason: marked.to_numpy() for reason, marked in faults.items()}


def _added_up(rows: pd.DataFrame) -> pd.DataFrame:
    """Add lanes and average dates. An interval gets its day or hour as period, if whole."""
    repeats = _grouped(rows, [*_SLOT, "lane", "side"])["n"].transform("size")
    dated = _grouped(rows.assign(count=rows["count"] / repeats), _SLOT).agg(
        **_FIRST, count=("count", "sum"), rows=("n", "size")
    )
    slots = _grouped(dated.reset_index(), [*_SERIES, "minute"]).agg(
        **_FIRST, count=("count", "mean"), rows=("rows", "sum")
    )
    slots = slots.reset_index()
    slots = slots.assign(hour=slots["minute"] // HOUR_MIN, is_total=slots["minute"].isna())
    series = _grouped(slots, _SERIES)
    makes_day = (series["length_min"].transform("sum") == DAY_MIN) & ~slots["is_hour"]
    is_day = slots["is_total"] | makes_day & ~series["is_total"].transform("any")
    hour_min = _grouped(slots, [*_SERIES, "hour"])["length_min"].transform("sum")
    hour = slots["hour"].where(hour_min == HOUR_MIN).map("h{:02.0f}".format, na_action="ignore")
    return slots.assign(period=slots["period"].astype(object).where(is_day, hour))


def _grouped(rows: pd.DataFrame, by: list[str]) -> "DataFrameGroupBy[Any, Any]":
    return rows.groupby(by, sort=False, dropna=False)


def headings_deg(
    texts: "pd.Series[str]", site: "pd.Series[int]", column: str
) -> "pd.Series[float]":
    """Return degrees from north, or BOTH, ONE_SIDE or UNKNOWN."""
    meanings = {text: _heading_deg(text) for text in texts.unique()}
    if "a" in map(plain, meanings):
        meanings |= {text: ONE_SIDE for text in meanings if plain(text) == "b"}
    if "+" in meanings:  # a dash alone is an empty cell
        meanings |= {"+": ONE_SIDE, "-": ONE_SIDE}
    numbers = {text: meanings[text] for text in meanings if re.fullmatch(r"\d+(\.0)?", text)}
    if 0 < max(numbers.values(), default=0) <= 9 and _IN_DEGREES.isdisjoint(words(column)):
        meanings |= _codes(numbers, texts.map(numbers), site, column)
    elif plain(column) in _FHWA_COLUMNS and set(numbers.values()) == {0}:
        meanings |= dict.fromkeys(numbers, BOTH)
    return texts.map(meanings).astype(float)


def is_compass(texts: list[str]) -> bool:
    """Say whether a column's values are directions in words, though its name does not tell."""
    found = {_heading_deg(text) if text[0].isalpha() else UNKNOWN for text in set(texts)}
    # N alone may be a no.
    return UNKNOWN not in found and any(deg >= 0 for deg in found) and set(texts) != {"N"}


def _codes(
    numbers: dict[str, float], code: "pd.Series[float]", site: "pd.Series[int]", column: str
) -> dict[str, float]:
    """Tell the codes of FHWA's Traffic Monitoring Guide from a plain direction 1 and 2."""
    is_one_way = code.notna() & ~code.isin(_FHWA_BOTH)
    at_site = code[is_one_way] + 100 * site[is_one_way]
    has_opposites, has_pairs = (
        (at_site + 4).isin(at_site).any(),
        at_site.nunique() > site[is_one_way].nunique(),
    )
    given = set(numbers.values())
    if has_opposites or (not has_pairs and (plain(column) in _FHWA_COLUMNS or max(given) > 4)):
        return {text: BOTH if n in _FHWA_BOTH else 45 * (n - 1) for text, n in numbers.items()}
    if given <= {0, 1} or given <= {1, 2}:
        return dict.fromkeys(numbers, ONE_SIDE)
    return dict.fromkeys(numbers, UNKNOWN)


def _heading_deg(text: str) -> float:
    if degrees := re.fullmatch(r"(\d{1,3}(?:[.,]\d+)?) ?°?", text):
        angle_deg = float(degrees[1].replace(",", "."))
        return angle_deg if angle_deg <= 360 else UNKNOWN
    name = "".join(word for word in words(text) if word not in ("and", "only"))
    if _SIDES.fullmatch(name):
        return ONE_SIDE
    if _BOTH.fullmatch(name):
        return BOTH
    letters = _WORD.sub(lambda word: str(word.lastgroup), name)
    letters = re.sub("(?<=[nesw])(bound|wards?|bd?)|combined", "", letters)
    if letters in _DEGREES:
        return _DEGREES[letters]
    half = len(letters) // 2
    first, second = (_DEGREES.get(point, np.nan) for point in (letters[:half], letters[half:]))
    return BOTH if abs(first - second) == 180 else UNKNOWN


def with_intervals(
    table: Table, roles: Roles, rows: pd.DataFrame, usual_period: str, timezone: str | None
) -> pd.DataFrame:
    """Read the texts `period`, `time`, `date` and `year` of rows that have a `site`.

    Add each interval's first `minute` of the day and its `length_min`, which are NaN for a whole
    period. `is_hour` marks the hours that were given as periods.
    """
    named = rows["period"].map(plain).map(_PERIODS)
    hour, time = rows["period"].where(named.isna(), ""), _local(rows, timezone)
    has_minutes = (hour != "") & time.str.fullmatch(r"\d\d?")  # each in a column of its own
    by_period = _clocks(hour.mask(has_minutes, hour + " " + time))
    by_time = _clocks(time.mask(has_minutes, ""))
    for row in rows["n"][(hour != "") & by_period["minute"].isna()][:1]:
        problem = f"has the period {{}}. Write {', '.join(list(PERIODS)[:5])} or an hour."
        table.refuse(f"n = {row}", problem, identifier(table, roles["period"]))
    date = (rows["date"] + " " + by_time["rest"] + by_period["rest"]).str.strip()

    times_a_day = by_time["minute"].groupby([rows["site"], date]).nunique()
    if (times_a_day < 2).all() and by_time["length_min"].isna().all():  # they only date the rows
        if (by_time["minute"].gt(0) & (rows["period"] == "")).any():
            warn(
                f"{table.name} has one time a day for each site, so its counts were not taken for"
                f" hours. If they are, choose counts.period={roles['time'][0]} in columns."
            )
        by_time["minute"] = np.nan
    is_timed = by_time["minute"].notna() & named.isna()
    minute = by_time["minute"].where(is_timed, by_period["minute"])
    length_min = by_time["length_min"].where(is_timed, by_period["length_min"])
    is_hour = ~is_timed & ~(minute % HOUR_MIN > 0).groupby(rows["site"]).transform("any")
    length_min = length_min.mask(length_min.isna() & is_hour, HOUR_MIN)
    length_min = length_min.fillna(_steps_min(minute, rows["site"]))

    # Intervals may be named by their ends, as in 08:15 or 08:14, and hours from 1 to 24.
    columns = roles.get("time", []) + roles.get("period", [])
    says_end = any(word.startswith("end") for column in columns for word in words(column))
    if says_end or (minute.max() == DAY_MIN and minute.min() > 0):
        minute = (minute - 1) // length_min * length_min
    return rows.assign(
        period=named.fillna(date.map(plain).map(_PERIODS)).fillna(usual_period),
        date=date,
        year=_years(rows["year"].mask(rows["year"] == "", date)),
        minute=minute % DAY_MIN,
        length_min=length_min.where(minute.notna()),
        is_hour=is_hour & (length_min == HOUR_MIN),
    )


def _local(rows: pd.DataFrame, timezone: str | None) -> "pd.Series[str]":
    """Return the rows' times, with those that are written in UTC put on the local clock."""
    times = rows["time"]
    if not (in_utc := times.str.contains(r":\d\d(?:\.\d+)?(?:Z|\+00(?::?00)?)$")).any():
        return times
    local = zone(timezone or zone_at(rows["lon"].median(), rows["lat"].median()))
    moments = pd.to_datetime(times[in_utc], format="ISO8601", utc=True, errors="coerce")
    written = moments.dt.tz_convert(local).dt.strftime("%Y-%m-%d %H:%M")
    return written.reindex(times.index).fillna(times)


def _clocks(texts: "pd.Series[str]") -> pd.DataFrame:
    number, distinct = pd.factorize(texts)
    found = pd.DataFrame(map(_clock, distinct), columns=["minute", "length_min", "rest"])
    return found.take(number).set_axis(texts.index)


def _clock(text: str) -> tuple[float, float, str]:
    """Return the minute of the day, the length if it is a range, and the rest of the text."""
    text = re.sub(r"(t.*\d)[+-]\d\d:?\d\d$|(:\d\d:\d\d)\+[\d:]+$", r"\1\2", text.lower())
    bare = [re.fullmatch(_BARE_CLOCK, end) for end in re.split(r" ?(?:-|to) ?", text)]
    if all(bare) and len(bare) <= 2:
        parts, rest = [(m[1], m[2] or m[3], "") for m in bare if m], ""
    else:
        parts, rest = re.findall(_CLOCK, text), re.sub(_CLOCK, "", text).strip(" -\N{EN DASH}to")
    minutes = [
        HOUR_MIN * (int(hour) % 12 + 12 * (half == "p") if half else int(hour)) + int(minute or 0)
        for hour, minute, half in parts
    ]
    if not minutes or max(minutes) > DAY_MIN:
        return np.nan, np.nan, text
    if len(minutes) == 1:
        return minutes[0], np.nan, rest
    if parts[1][2] and not parts[0][2]:  # 11:00-12:00 PM begins before noon
        minutes[0] = (minutes[1] - (minutes[1] - minutes[0]) % (DAY_MIN // 2)) % DAY_MIN
    # 08:00-08:14 and 08:00-08:15 are the same quarter.
    return minutes[0], 5 * round(((minutes[1] - minutes[0]) % DAY_MIN or DAY_MIN) / 5), rest


def _steps_min(minute: "pd.Series[float]", site: "pd.Series[int]") -> "pd.Series[float]":
    """Return the shortest step between each site's times, or the table's if it has only one."""
    gaps = minute.sort_values().groupby(site).diff()
    steps = gaps.where(gaps > 0).groupby(site).transform("min")
    return steps.fillna(steps.min()).reindex(minute.index)


def _years(texts: "pd.Series[str]") -> "pd.Series[float]":
    full = texts.str.extract(r"(?<!\d)((?:19|20)\d\d)(?:\d{4})?(?!\d)")[0].astype(float)
    short = texts.str.extract(r"^\d\d?[-/.]\w+[-/.](\d\d)(?!\d)")[0].astype(float)
    return full.fillna(2000 + short)
