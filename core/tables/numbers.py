"""Numbers and angles as people write them, parsed in SQL."""

from .database import literal

# A space groups digits only in threes. Between others, it may part degrees from minutes.
_IGNORED = r"['\s\pZ](\d{3})\b|[\s\pZ]*°$"
_PART = r"(\d+(?:[.,]\d+)?)"
# A sign or a side; degrees; minutes and seconds, if any; and a side.
_ANGLE = (
    rf"(?i)^([-\x{{2212}}NSEW]?)[\s\pZ]*{_PART}"
    rf"(?:[°º:\s\pZ]+([0-5]?\d(?:[.,]\d+)?)(?:['\x{{2032}}:\s\pZ]+{_PART})?)?"
    r"""[°º'"\x{2032}\x{2033}\s\pZ]*([NSEW]?)$"""
)
_ANGLE_PARTS = ["before", "degrees", "minutes", "seconds", "after"]


def number(text: str, thousands: str = "") -> str:
    """Return SQL for the finite number in a text, with either decimal mark, or else NULL."""
    text = f"replace({text}, '{thousands}', '')" if thousands else text
    joined = rf"regexp_replace({text}, {literal(_IGNORED)}, '\1', 'g')"
    tidied = f"translate({joined}, ',\N{MINUS SIGN}', '.-')"
    value = f"coalesce(try_cast({text} AS DOUBLE), try_cast({tidied} AS DOUBLE))"
    return f"if(isfinite({value}), {value}, NULL)"


def count(text: str) -> str:
    """Return SQL for a number that is most likely whole, so that 1,500 is not one and a half."""
    is_grouped = rf"regexp_full_match({text}, '[1-9]\d{{0,2}}(,\d{{3}})+')"
    return f"if({is_grouped}, {number(text, ',')}, {number(text)})"


def coordinate(text: str, thousands: str, sides: str) -> str:
    """Return SQL for a number, or for an angle such as 8.61 W or 8°36'36"W.

    `sides` is EW or NS. The letter of the other axis gives NULL, since the columns are swapped.
    """
    degrees, minutes, seconds = (
        f"try_cast(replace(part.{name}, ',', '.') AS DOUBLE)" for name in _ANGLE_PARTS[1:-1]
    )
    side = "upper(part.before || part.after)"
    sign = f"""CASE WHEN {side} IN ('', '{sides[0]}') THEN 1
        WHEN {side} IN ('-', '\N{MINUS SIGN}', '{sides[1]}') THEN -1 END"""
    size = f"{degrees} + coalesce({minutes}, 0) / 60 + coalesce({seconds}, 0) / 3600"
    parts = f"regexp_extract({text}, {literal(_ANGLE)}, {_ANGLE_PARTS})"
    angle = f"[round({sign} * ({size}), 8) FOR part IN [{parts}]][1]"
    return f"coalesce({number(text, thousands)}, {angle})"
