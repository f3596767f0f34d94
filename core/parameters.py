"""Every job's parameters, declared once.

The command line, the Python functions, the Processing algorithms and the dock all read them here.
This module runs inside QGIS too, so it needs only the standard library.
"""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, auto


class Kind(Enum):
    """What a parameter holds, which decides its flag, its widget and its check."""

    TABLE = auto()  # a file, `file|layername=name`, or a data frame in Python
    LINES = auto()  # the same, with lines; or an OpenStreetMap file
    OUTPUT_FILE = auto()
    OUTPUT_FOLDER = auto()
    TEXT = auto()
    TEXTS = auto()
    COLUMNS = auto()  # `role=column` texts; a mapping in Python
    CRS = auto()
    EXTENT = auto()  # `west,south,east,north` in degrees
    CHOICE = auto()
    INTEGER = auto()
    NUMBER = auto()
    FLAG = auto()


@dataclass(frozen=True)
class Parameter:
    """One setting of a job."""

    name: str
    kind: Kind
    label: str
    help: str
    default: str | float | None = None
    required: bool = False
    positional: bool = False
    advanced: bool = False
    unit: str = ""
    limits: tuple[float, float] | None = None
    choices: tuple[str, ...] = ()


@dataclass(frozen=True)
class Job:
    """Something that CellTrail does, under one name on every interface."""

    name: str
    label: str
    help: str
    parameters: tuple[Parameter, ...]

    def __getitem__(self, name: str) -> Parameter:
        return {parameter.name: parameter for parameter in self.parameters}[name]


@dataclass(frozen=True)
class Role:
    """The meaning that a column of an input can have."""

    name: str
    label: str
    help: str
    compound: bool = False  # several columns may share the role


_POSITION = (
    Role("lon", "Longitude or x", "Degrees east, or x in the given CRS."),
    Role("lat", "Latitude or y", "Degrees north, or y in the given CRS."),
)
_CELL = Role("cell_id", "Cell", "One column, or several such as MCC, MNC, LAC and CID.", True)

ROLES: dict[str, tuple[Role, ...]] = {
    "records": (
        Role("trip_id", "Trip", "The trip that a record belongs to."),
        Role("user_id", "User", "The phone that a record belongs to."),
        Role("time", "Time", "One column, or a date and a time of day.", True),
        _CELL,
        *_POSITION,
    ),
    "towers": (
        _CELL,
        *_POSITION,
        Role("azimuth", "Azimuth", "Where the antenna points, in degrees clockwise from north."),
        Role("range", "Range", "How far the cell reaches, in metres."),
    ),
    "roads": (
        Role("id", "Id", "Names a feature in the results. The feature id if not given."),
        Role("direction", "Direction", "Whether a road is one-way, and which way."),
        Role("class", "Class", "motorway, primary, residential and so on, or 1 (major) to 7."),
        Role("speed", "Speed", "The speed limit in km/h, or with its unit, as in 30 mph."),
    ),
}

_ROADS = Parameter(
    "roads",
    Kind.LINES,
    "Roads",
    "An .osm.pbf or .osm file, or any vector file of lines. Or give a place or an extent.",
)
_RECORDS = Parameter(
    "records",
    Kind.TABLE,
    "Records",
    "A time, a trip or user, and a cell or a position in each row.",
    required=True,
)
_TOWERS = Parameter(
    "towers",
    Kind.TABLE,
    "Towers",
    "Each cell's position, with its azimuth if known. Not needed if records carry positions.",
)
_READING = (
    Parameter(
        "columns",
        Kind.COLUMNS,
        "Columns",
        "Corrections to the guessed columns, such as records.time=seen or towers.cell_id=lac+cid."
        " Nothing after = means that no column has that role.",
        advanced=True,
    ),
    Parameter(
        "crs",
        Kind.CRS,
        "CRS of x and y",
        "The CRS of inputs that do not state their own. Longitude and latitude if not given.",
        advanced=True,
    ),
    Parameter(
        "timezone",
        Kind.TEXT,
        "Time zone",
        "The local time zone, such as Europe/Lisbon. Found from the positions if not given.",
        advanced=True,
    ),
    Parameter(
        "date",
        Kind.TEXT,
        "Date",
        "The day, as YYYY-MM-DD, of records that hold only a time of day.",
        advanced=True,
    ),
    Parameter(
        "date_order",
        Kind.CHOICE,
        "Date order",
        "How to read a date such as 01/02/2024. Needed only if the dates leave it open.",
        choices=("day-first", "month-first"),
        advanced=True,
    ),
)
_THREADS = Parameter(
    "threads",
    Kind.INTEGER,
    "Threads",
    "How many processor cores to use; 0 uses all. The result is the same for any number.",
    default=0,
    limits=(0, 1024),
    advanced=True,
)
_SEED = Parameter(
    "seed",
    Kind.INTEGER,
    "Seed",
    "The same seed gives the same result.",
    default=0,
    limits=(0, 2**31 - 1),
    advanced=True,
)
_OUT = Parameter("out", Kind.OUTPUT_FILE, "Result", "The GeoPackage to write.", required=True)
_OVERWRITE = Parameter("overwrite", Kind.FLAG, "Overwrite", "Replace an earlier result.", False)

_STAY_RULES = (
    Parameter(
        "stay_radius",
        Kind.NUMBER,
        "Stay radius",
        "How far GPS records of a stay may lie from their mean. Cells set their own radius.",
        default=200.0,
        unit="m",
        limits=(10, 5000),
        advanced=True,
    ),
    Parameter(
        "stay_span",
        Kind.NUMBER,
        "Shortest stay",
        "How long a stay lasts at least. For cells, the time to crawl through one is added.",
        default=10.0,
        unit="min",
        limits=(1, 1440),
        advanced=True,
    ),
    Parameter(
        "stay_gap",
        Kind.NUMBER,
        "Longest gap",
        "A longer silence ends a stay or a trip. For cells, it grows for phones seen seldom.",
        default=120.0,
        unit="min",
        limits=(1, 10080),
        advanced=True,
    ),
)

MATCH = Job(
    "match",
    "Match records to roads",
    "Finds the route of each trip on the road network. Whole days are first cut at their stays.",
    (
        _RECORDS,
        _TOWERS,
        _ROADS,
        Parameter(
            "place",
            Kind.TEXT,
            "Download roads of a place",
            "A place whose roads to download. Its name is sent to OpenStreetMap's servers.",
            advanced=True,
        ),
        Parameter(
            "extent",
            Kind.EXTENT,
            "Download roads of an extent",
            "An area whose roads to download. It is sent to OpenStreetMap's servers.",
            advanced=True,
        ),
        Parameter("method", Kind.CHOICE, "Method", "The matcher.", "search", choices=("search",)),
        Parameter(
            "only",
            Kind.TEXTS,
            "Only these trips or users",
            "Match only the trips with these ids, or these users where records name no trip.",
            advanced=True,
        ),
        Parameter(
            "turn_penalty",
            Kind.NUMBER,
            "Turn penalty",
            "The driving time that a driver would give to avoid a turn.",
            default=10.0,
            unit="s",
            limits=(0, 600),
            advanced=True,
        ),
        Parameter(
            "u_turn_penalty",
            Kind.NUMBER,
            "U-turn penalty",
            "The driving time that a driver would give to avoid a U-turn.",
            default=40.0,
            unit="s",
            limits=(0, 600),
            advanced=True,
        ),
        *_STAY_RULES,
        *_READING,
        _THREADS,
        _SEED,
        _OUT,
        _OVERWRITE,
    ),
)
STAYS = Job(
    "stays",
    "Find stays",
    "Finds where each user stayed, their home and workplace, and the trips between the stays.",
    (_RECORDS, _TOWERS, *_STAY_RULES, *_READING, _OUT, _OVERWRITE),
)
INSPECT = Job(
    "inspect",
    "Inspect an input",
    "Shows how a file would be read: its first rows, its columns' roles and a summary.",
    (
        Parameter("file", Kind.TABLE, "File", "The input.", required=True, positional=True),
        Parameter(
            "table",
            Kind.CHOICE,
            "Read as",
            "What the file holds. Guessed from its columns if not given.",
            choices=tuple(ROLES),
        ),
        _TOWERS,
        *_READING,
    ),
)
SAMPLE = Job(
    "sample",
    "Make a sample town",
    "Simulates a town with its roads, towers, POIs, commuters' records and true routes.",
    (
        Parameter("out", Kind.OUTPUT_FOLDER, "Folder", "The folder to write.", required=True),
        _SEED,
        _OVERWRITE,
    ),
)
JOBS = {job.name: job for job in (MATCH, STAYS, INSPECT, SAMPLE)}
