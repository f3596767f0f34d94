"""What a declaration is made of."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum, auto

from .summaries import Summary


class Kind(Enum):
    """What a parameter holds, which decides its flag, its widget and its check."""

    TABLE = auto()  # a file, `file|layername=name`, or a data frame in Python
    LINES = auto()  # the same, with lines; or an OpenStreetMap file
    MODEL = auto()  # a .safetensors file that `train` wrote
    MATCHER = auto()  # the same, or the word `search`
    COVERAGE = auto()  # a GeoPackage that `coverage` wrote, or the word `auto` or `none`
    OUTPUT_FILE = auto()  # a GeoPackage
    OUTPUT_MODEL = auto()
    OUTPUT_PAGE = auto()  # an HTML file
    OUTPUT_FOLDER = auto()
    TEXT = auto()
    TEXTS = auto()
    COLUMNS = auto()  # `role=column` texts; a mapping in Python
    CRS = auto()
    TIMEZONE = auto()  # an IANA name, as text
    EXTENT = auto()  # `west,south,east,north` in degrees
    CHOICE = auto()
    CHOICES = auto()  # any of the choices: a list, or a text with commas
    INTEGER = auto()
    NUMBER = auto()
    FLAG = auto()

    @property
    def is_path(self) -> bool:
        """Whether its value can name a file or a folder."""
        inputs = Kind.TABLE, Kind.LINES, Kind.MODEL, Kind.MATCHER, Kind.COVERAGE
        outputs = Kind.OUTPUT_FILE, Kind.OUTPUT_MODEL, Kind.OUTPUT_PAGE, Kind.OUTPUT_FOLDER
        return self in (*inputs, *outputs)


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
    hint: str = ""  # what an empty editor shows: the form of the value, or what applies then
    takes_folder: bool = False  # in place of one file
    on_request: bool = False  # an output that is written only if it is given a place
    downloads: str = ""  # the input that this place or extent stands in for


@dataclass(frozen=True)
class Layer:
    """One table of a job's result.

    `columns` says what each column means. A key may name several, as "start, end" and "h00 to h23"
    do, and "{period}" stands for the name of any period.
    """

    name: str
    title: str
    help: str
    indexed: tuple[str, ...] = ()  # the columns that the dock looks up, or QGIS takes the range of
    is_output: bool = False  # in Processing, for a model's next step
    columns: dict[str, str] = field(default_factory=dict, compare=False)


@dataclass(frozen=True)
class Job:
    """Something that CellTrail does, under one name on every interface."""

    name: str
    label: str
    help: str
    parameters: tuple[Parameter, ...]
    summary: type[Summary] = Summary
    layers: tuple[Layer, ...] = ()
    curves: tuple[str, ...] = ()  # the figures that it reports as it goes

    @property
    def identifier(self) -> str:
        """The name as Python spells it."""
        return self.name.replace("-", "_")

    @property
    def is_training(self) -> bool:
        """Whether it writes a model."""
        return any(parameter.kind is Kind.OUTPUT_MODEL for parameter in self.parameters)

    def __getitem__(self, name: str) -> Parameter:
        return {parameter.name: parameter for parameter in self.parameters}[name]

    def __contains__(self, name: str) -> bool:
        return any(parameter.name == name for parameter in self.parameters)
