"""Times as people and programs write them, and local time across clock changes."""

import re
from datetime import UTC, date, datetime
from typing import NoReturn
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from ..errors import InputError
from ..settings import Settings
from .database import Database, literal
from .roles import words
from .table import Table

_ISO = r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d+)?"
_COMPACT = r"^((?:19|20)\d{6})[t _]?(\d\d)(\d\d)(\d\d)?(\.\d+)?(z|[+-][\d:]+)?$"
_WRITTEN = (
    r"^(.*?)(?:^|t|[ ,_]+(?:at )?)(\d\d?)[:.](\d\d)(?:[:.](\d\d(?:[.,]\d+)?))? ?(?:([ap])\.?m\.?)?"
    r" ?(z|utc|gmt)? ?(?:([+-])(\d\d?):?(\d\d)?)?$"
)
_WRITTEN_PARTS = ["day", "hour", "minute", "second", "half", "utc", "sign", "hours", "minutes"]
_CLOCK = r"\d\d?:\d\d"
_WEEKDAY_OR_ORDINAL = r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|(\d)(?:st|nd|rd|th)\b"
_NAMED = [
    f"{a} {b} {y}" for y in ("%y", "%Y") for m in ("%b", "%B") for a, b in (("%d", m), (m, "%d"))
]
_ORDERS = {"day-first": "%d %m", "month-first": "%m %d"}
_EARLIEST_S, _LATEST_S = 315_532_800, 4_102_444_800  # 1980 and 2100: others are placeholders
_STEP_S = 900  # clocks change on a quarter hour


class Times:
    """How to read a table's times."""

    def __init__(self, table: Table, columns: list[str], settings: Settings) -> None:
        self._table = table
        self._order = settings.date_order
        self._date = _checked_date(settings.date)
        self._text = _joined(table, columns)
        self._in_utc = any({"utc", "gmt"} & set(words(column)) for column in columns)

    def rows(self, rows: str) -> str:
        """Return SQL that adds three columns to the rows.

        `day_first` and `month_first` are the seconds since 1970 under each reading of the date,
        NULL if it fails. `is_local` says that they are a clock's reading, and not yet UTC.
        """
        number = "try_cast(stamp AS DOUBLE)"
        # Seconds, or thousandths of them, and so on: each unit has its own range of sizes.
        epoch = f"{number} / 1000 ** floor(log10({number} / {_EARLIEST_S}) / 3)"
        written = rf"regexp_replace(lower(stamp), '{_COMPACT}', '\1 \2:\3:\4\5\6')"
        written = (
            rf"regexp_replace(regexp_replace({written}, ':($|[z+-])', '\1'), '[\s\pZ]+', ' ', 'g')"
        )
        day = rf"regexp_replace(part.day, '{_WEEKDAY_OR_ORDINAL}', '\1', 'g')"
        day = rf"trim(regexp_replace({day}, '[-/., ]+', ' ', 'g'))"
        hour, minute = _integer("part.hour"), _integer("part.minute")
        second = "coalesce(try_cast(replace(part.second, ',', '.') AS DOUBLE), 0)"
        offset = f"{_integer('part.hours')} * 3600 + {_integer('part.minutes')} * 60"
        seconds = {
            order.replace(
                "-", "_"
            ): f"coalesce(quick, CASE WHEN clock IS NOT NULL THEN {_midnight(form)} + clock END)"
            for order, form in _ORDERS.items()
        }
        return f"""(
            SELECT *, {", ".join(f"{_plausible(value)} AS {name}" for name, value in seconds.items())},
                {not self._in_utc} AND CASE WHEN quick IS NULL THEN part.utc || part.sign = ''
                    ELSE {number} IS NULL AND stamp[20:] NOT SIMILAR TO '.*[Z+-].*' END AS is_local
            FROM (SELECT *, CASE WHEN part.day = '' THEN {self._date} ELSE {day} END AS day,
                    CASE WHEN part.hour != '' AND {hour} < 24 AND {minute} < 60 AND {second} < 61
                    THEN 3600 * CASE part.half WHEN 'a' THEN {hour} % 12
                            WHEN 'p' THEN {hour} % 12 + 12 ELSE {hour} END
                        + 60 * {minute} + {second} - if(part.sign = '-', -1, 1) * ({offset})
                    END AS clock
            FROM (SELECT *, CASE WHEN quick IS NULL
                    THEN regexp_extract({written}, '{_WRITTEN}', {_WRITTEN_PARTS}) END AS part
            FROM (SELECT *, CASE  -- the two forms that large inputs have skip the slow path
                    WHEN {number} BETWEEN {_EARLIEST_S} AND 1e19 THEN {_plausible(epoch)}
                    WHEN regexp_full_match(stamp, '{_ISO}(Z|[+-]\\d\\d(:?\\d\\d)?)?')
                        THEN epoch(try_cast(stamp AS TIMESTAMPTZ))
                    END AS quick
            FROM (SELECT *, {self._text} AS stamp FROM {rows})))))"""

    def settle_order(self, parsed: str) -> str:
        """Return the column of `parsed` that holds the right reading of the dates."""
        only = {
            "day-first": "day_first IS NOT NULL AND month_first IS NULL",
            "month-first": "month_first IS NOT NULL AND day_first IS NULL",
        }
        tests = [*only.values(), "day_first != month_first"]
        [(*needed, open_to_both)] = self._table.query(
            f"SELECT {', '.join(f'bool_or({test})' for test in tests)} FROM {parsed}"
        )
        proven = [order for order, found in zip(only, needed, strict=True) if found]
        order = self._order or next(iter(proven), None)
        for other in set(proven) - {order}:
            self._refuse(
                only[other],
                f"has the time {{}}, which is {other}, but the dates are read as {order}."
                " Correct date_order, or write all dates in one order.",
            )
        if open_to_both and not order:
            self._refuse(
                tests[-1],
                "has the time {}, in which the day or the month may come first."
                " Set date_order to day-first or month-first.",
            )
        return "month_first" if order == "month-first" else "day_first"

    def refuse(self) -> NoReturn:
        """Explain why most rows have no time."""
        [(clocks,)] = self._table.query(
            f"SELECT avg((clock IS NOT NULL AND day IS NULL)::INT) > 0.5 FROM {self.rows(self._table.rows)}"
        )
        self._refuse(
            "day_first IS NULL AND month_first IS NULL",
            "has the time {}, with no date. Give the day as date, such as 2024-03-05, or choose"
            " two columns as the time."
            if clocks
            else "has the time {}, and most rows have none that can be read. Choose the time in"
            " columns, or write it as 2024-03-05 08:30:00 or as seconds since 1970.",
        )

    def _refuse(self, where: str, problem: str) -> NoReturn:
        self._table.refuse(where, problem, "stamp", self.rows(self._table.numbered()))


def zone(name: str) -> ZoneInfo:
    """Return the time zone with this name."""
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise InputError(f"timezone {name!r} is unknown. Give one like Europe/Lisbon.") from None


def to_utc(database: Database, rows: str, timezone: str) -> str:
    """Return SQL for the rows with a local `time_s` in UTC, or NULL where it has no one meaning.

    That is so in the hour that a clock change repeats, and in the hour that one skips.
    """
    step = f"floor(time_s / {_STEP_S})::BIGINT"
    query = f"SELECT DISTINCT {step} FROM {rows} WHERE is_local AND time_s IS NOT NULL"
    local, offsets = zone(timezone), ["(NULL::BIGINT, NULL::DOUBLE)"]
    for (number,) in database.execute(query).fetchall():
        clock = datetime.fromtimestamp(number * _STEP_S, UTC).replace(tzinfo=local)
        if clock.timestamp() == clock.replace(fold=1).timestamp():
            offsets.append(f"({number}, {number * _STEP_S - clock.timestamp()})")
    database.execute(f"CREATE TABLE offsets AS FROM (VALUES {', '.join(offsets)}) t(step, ahead_s)")
    return f"""(SELECT given.* REPLACE (if(is_local, time_s - ahead_s, time_s) AS time_s)
        FROM {rows} AS given LEFT JOIN offsets ON step = {step})"""


def _joined(table: Table, columns: list[str]) -> str:
    """Return SQL for the text of the time, which may be a date and a time of day."""
    if len(columns) == 1:
        return table.sql(columns[0])
    if len(columns) > 2:
        raise InputError(f"{table.name}: the time is one column, or a date and a time of day.")
    day, clock = sorted(columns, key=lambda c: any(re.match(_CLOCK, v) for v in table.samples(c)))
    clock_text = table.sql(clock)
    if any(re.fullmatch(r"\d{5,6}", value) for value in table.samples(clock)):  # 83000 is 08:30:00
        clock_text = rf"regexp_replace(lpad({clock_text}, 6, '0'), '(..)(..)(..)', '\1:\2:\3')"
    return f"regexp_replace({table.sql(day)}, '[T ]00:00:00.*', '') || ' ' || {clock_text}"


def _checked_date(text: object) -> str:
    try:
        return literal(f"{date.fromisoformat(str(text)):%Y %m %d}") if text else "NULL"
    except ValueError:
        raise InputError(f"date {text!r} is not a day. Write it as 2024-03-05.") from None


def _midnight(order: str) -> str:
    """Return SQL for the start of `day`. Short years go first, or 24 would be the year 24."""
    forms = [f"{order} %y", f"{order} %Y", *_NAMED]
    return rf"""epoch(CASE WHEN regexp_matches(day, '^\d{{4}}')
        THEN try_strptime(day, ['%Y %m %d', '%Y%m%d', '%Y %b %d'])
        ELSE try_strptime(day, {forms}) END)"""


def _plausible(seconds: str) -> str:
    return f"CASE WHEN {seconds} BETWEEN {_EARLIEST_S} AND {_LATEST_S} THEN {seconds} END"


def _integer(text: str) -> str:
    return f"coalesce(try_cast({text} AS INTEGER), 0)"
