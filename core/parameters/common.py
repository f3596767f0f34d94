"""The parameters that several jobs share."""

from .kinds import Kind, Parameter

ROADS = Parameter(
    "roads",
    Kind.LINES,
    "Roads",
    "An .osm.pbf or .osm file, or any vector file of lines. Or give a place or an extent.",
)
RECORDS = Parameter(
    "records",
    Kind.TABLE,
    "Records",
    "A time, a trip or user, and a cell or a position in each row. May be a folder of files.",
    required=True,
    takes_folder=True,
)
TOWERS = Parameter(
    "towers",
    Kind.TABLE,
    "Towers",
    "Each cell's position, with its azimuth if known. Not needed if records carry positions.",
)
AUTO, NONE = "auto", "none"  # stand in the place of a coverage file
COVERAGE_CHOICE = Parameter(
    "coverage",
    Kind.COVERAGE,
    "Coverage",
    f"Where each cell serves. {AUTO} learns that from the records, {NONE} goes by the towers alone,"
    " or give the GeoPackage that the job coverage wrote.",
    default=AUTO,
    advanced=True,
)
READING = (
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
        "The CRS of inputs that do not state their own, or of one input, as in towers=EPSG:32629."
        " Longitude and latitude if not given.",
        advanced=True,
    ),
    Parameter(
        "timezone",
        Kind.TIMEZONE,
        "Time zone",
        "The local time zone, such as Europe/Lisbon. Found from the positions if not given.",
        advanced=True,
    ),
    Parameter(
        "file_timezone",
        Kind.TIMEZONE,
        "Zone of the file's times",
        "The zone in which times with no offset are written, such as UTC."
        " The local time zone if not given.",
        advanced=True,
        hint="The local time zone",
    ),
    Parameter(
        "date",
        Kind.TEXT,
        "Date",
        "The day, as YYYY-MM-DD, of records that hold only a time of day.",
        advanced=True,
        hint="YYYY-MM-DD",
    ),
    Parameter(
        "date_order",
        Kind.CHOICE,
        "Date order",
        "How to read a date such as 01/02/2024. Needed only if the dates leave it open.",
        choices=("day-first", "month-first"),
        advanced=True,
        hint="Find from the data",
    ),
)
POSITIONS = Parameter(
    "positions",
    Kind.CHOICE,
    "Positions are of",
    "Whether the positions in the records are GPS fixes or towers. Judged from them if not given.",
    choices=("gps", "towers"),
    advanced=True,
    hint="Find from the data",
)
THREADS = Parameter(
    "threads",
    Kind.INTEGER,
    "Threads",
    "How many processor cores to use; 0 uses all. The result is the same for any number.",
    default=0,
    limits=(0, 1024),
    advanced=True,
    hint="All",
)
SEED = Parameter(
    "seed",
    Kind.INTEGER,
    "Seed",
    "The same seed gives the same result.",
    default=0,
    limits=(0, 2**31 - 1),
    advanced=True,
)
OUT = Parameter(
    "out",
    Kind.OUTPUT_FILE,
    "Result",
    "The GeoPackage to write.",
    required=True,
    hint="A new file each time",
)
OVERWRITE = Parameter("overwrite", Kind.FLAG, "Overwrite", "Replace an earlier result.", False)
UNFINISHED = ".unfinished"  # added to a result's name, for the folder in which it is made
DRAFT = ".celltrail-"  # starts the name of a folder in which any other file is made
RESUME = Parameter(
    "resume",
    Kind.FLAG,
    "Resume",
    "Go on from the finished parts of a stopped run that had the same result file.",
    False,
    advanced=True,
)
FEWEST_PEOPLE = Parameter(
    "fewest_people",
    Kind.INTEGER,
    "Fewest people",
    "A figure from fewer people is withheld or estimated, and all carry noise."
    " With 1, figures are exact, and are personal data.",
    default=5,
    limits=(1, 50),
    advanced=True,
)
SPARK = Parameter(
    "spark",
    Kind.TEXT,
    "Spark master",
    "A cluster to run on, such as yarn or spark://host:7077. The data is sent to it.",
    advanced=True,
    hint="This computer",
)

STAY_RULES = (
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

DOWNLOAD = (
    Parameter(
        "place",
        Kind.TEXT,
        "Download roads of a place",
        "A place whose roads to download. Its name is sent to OpenStreetMap's servers.",
        advanced=True,
        hint="Such as Porto, Portugal",
        downloads="roads",
    ),
    Parameter(
        "extent",
        Kind.EXTENT,
        "Download roads of an extent",
        "An area whose roads to download. It is sent to OpenStreetMap's servers.",
        advanced=True,
        hint="west,south,east,north",
        downloads="roads",
    ),
)
