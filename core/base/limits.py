"""The largest inputs that the engine takes, as docs/reference/limits.md lists them."""

from .errors import InputError

COLUMNS = 2_000
FILES = 10_000  # of one folder
ENTRIES = 5 * FILES  # with those that are not read
STREAMED_BYTES = 200 * 10**9  # of CSV or Parquet, on one machine
LOADED_BYTES = 4 * 10**9  # of any other file, which is read whole
UNPACKED_BYTES = 2 * 10**9  # of a workbook
PACKED_BYTES = 20 * 10**9  # of an archive or a compressed file, once unpacked; gzip is streamed
FEATURES = 20_000_000  # of a layer
TOWERS = 10_000_000
STAYS = POIS = 5_000_000
VISITS = 20_000_000
WEIGHTS = 50_000_000
ZONES = COUNTS = 500_000
FITTED_COUNTS = 3_000
SCREENLINES = 1_000
TRACK_RECORDS = 5_000_000  # of one user or trip, which must fit in a batch
ROAD_KM = 3_000_000  # counting each direction


def check_limit(name: object, found: float, most: float, unit: str, cure: str) -> None:
    """Refuse an input that is past a limit."""
    if found > most:
        size = f"{most / 1e9:g} GB" if unit == "bytes" else f"{most:,} {unit}"
        raise InputError(f"{name} has over {size}. {cure}")
