"""Times as people and programs write them, parsed in SQL.

Each row is read by itself, so one column may mix any of the forms.
"""

from datetime import date

from .database import extend, literal

_EARLIEST_S, _LATEST_S = 315_532_800, 4_102_444_800  # 1980 and 2100: others are placeholders
_ISO = r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d(:?\d\d)?)?"
_COMPACT = r"^((?:19|20)\d{6})[t _]?(\d\d)(\d\d)(\d\d)?(\.\d+)?(z|[+-][\d:]+)?$"
_WRITTEN = (
    r"^(.*?)(?:^|t|[ ,_]+(?:at )?)"
    r"(\d\d?)[:.](\d\d)(?:[:.](\d\d(?:[.,]\d+)?)|:)? ?(?:([ap])\.?m\.?)?"
    r" ?(z|utc|gmt)? ?(?:([+-])(\d\d?):?(\d\d)?)?$"
)
_PARTS = ["day", "hour", "minute", "second", "half", "utc", "sign", "hours", "minutes"]
_WEEKDAY_OR_ORDINAL = r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|(\d)(?:st|nd|rd|th)\b"
_YEAR_FIRST = ["%Y %m %d", "%Y%m%d", "%Y %b %d"]
_NAMED_MONTHS = ["%d %b", "%d %B", "%b %d", "%B %d"]


def parse_stamps(rows: str, stamp: str, day: date | None) -> str:
    """Return SQL that adds the readings of the text `stamp` to the rows.

    `day_first` and `month_first` are seconds since 1970 under each order of the date, or NULL.
    `is_local` says that they are a clock's reading, and not yet UTC. `lacks_day` marks a time of
    day for which no `day` was given.
    """
    # Seconds, or thousandths of them, and so on: each unit has its own range of sizes.
    epoch = f"count / 1000 ** floor(log10(count / {_EARLIEST_S}) / 3)"
    spaced = rf"regexp_replace(lower(stamp), '{_COMPACT}', '\1 \2:\3:\4\5\6')"
    spaced = rf"regexp_replace({spaced}, '[\s\pZ]+', ' ', 'g')"
    day_text = rf"regexp_replace(part.day, '{_WEEKDAY_OR_ORDINAL}', '\1', 'g')"
    day_text = rf"trim(regexp_replace({day_text}, '[-/., 年月日]+', ' ', 'g'))"
    given_day = literal(f"{day:%Y %m %d}") if day else "NULL"
    return extend(
        rows,
        f"{stamp} AS stamp",
        "try_cast(stamp AS DOUBLE) AS count",
        # The two forms that large inputs have skip the slow path.
        f"""CASE WHEN count BETWEEN {_EARLIEST_S} AND 1e19 THEN {_plausible(epoch)}
            WHEN regexp_full_match(stamp, '{_ISO}') THEN epoch(try_cast(stamp AS TIMESTAMPTZ))
            END AS quick_s""",
        f"if(quick_s IS NULL, regexp_extract({spaced}, '{_WRITTEN}', {_PARTS}), NULL) AS part",
        f"if(part.day = '', {given_day}, {day_text}) AS day, {_clock_s()} AS clock_s",
        f"{_seconds('%d %m')} AS day_first_s, {_seconds('%m %d')} AS month_first_s",
        f"""{_plausible("day_first_s")} AS day_first, {_plausible("month_first_s")} AS month_first,
            clock_s IS NOT NULL AND day IS NULL AS lacks_day,
            if(quick_s IS NULL, part.utc || part.sign = '',
                count IS NULL AND NOT regexp_matches(stamp, ':.*[Z+-]')) AS is_local""",
    )


def _clock_s() -> str:
    """Return SQL for the seconds since midnight, less any offset from UTC."""
    hour, minute, second, hours, minutes = (
        f"coalesce(try_cast(replace(part.{name}, ',', '.') AS DOUBLE), 0)"
        for name in ("hour", "minute", "second", "hours", "minutes")
    )
    return f"""CASE WHEN part.hour != '' AND {hour} < 24 AND {minute} < 60 AND {second} < 61 THEN
        3600 * CASE part.half WHEN '' THEN {hour} ELSE {hour} % 12 + if(part.half = 'p', 12, 0) END
        + 60 * {minute} + {second}
        - if(part.sign = '-', -60, 60) * (60 * {hours} + {minutes}) END"""


def _seconds(order: str) -> str:
    # Short years are tried first, or 24 would be the year 24.
    year_last = [f"{form} {year}" for form in (order, *_NAMED_MONTHS) for year in ("%y", "%Y")]
    return rf"""coalesce(quick_s, clock_s + epoch(if(regexp_matches(day, '^\d{{4}}'),
        try_strptime(day, {_YEAR_FIRST}), try_strptime(day, {year_last}))))"""


def _plausible(seconds: str) -> str:
    return f"if({seconds} BETWEEN {_EARLIEST_S} AND {_LATEST_S}, {seconds}, NULL)"
