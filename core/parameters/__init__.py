"""Every job's parameters, layers and summary, declared once.

The command line, the Python functions, the Processing algorithms and the dock all read them here.
This package runs inside QGIS too, so it needs only the standard library.
"""

from .common import AUTO, DRAFT, NONE, UNFINISHED
from .evaluation import EVALUATE
from .flows import FLOWS, PERIODS, PURPOSES
from .inputs import CHECK, INSPECT, SAMPLE
from .kinds import Job, Kind, Layer, Parameter
from .matching import COVERAGE, DAYS_OF_WEEK, MATCH, STAYS
from .pois import ANNOTATE, TRAIN_POI
from .refining import (
    COMPARE,
    PROXIMITY_COLUMNS,
    REFINE,
    REWARD_WEIGHTS,
    SEARCH,
    SWEEP,
    SWEPT_FIGURES,
    total_reward,
)
from .report import LENGTH_BANDS_KM, REPORT, ROUTED
from .roles import READ_WITH, ROLES, Role
from .training import TRAIN

__all__ = [
    "ANNOTATE",
    "AUTO",
    "CHECK",
    "COMPARE",
    "COVERAGE",
    "DAYS_OF_WEEK",
    "DRAFT",
    "EVALUATE",
    "FLOWS",
    "INDEXED",
    "INSPECT",
    "JOBS",
    "LENGTH_BANDS_KM",
    "MATCH",
    "NONE",
    "PERIODS",
    "PROXIMITY_COLUMNS",
    "PURPOSES",
    "READ_WITH",
    "REFINE",
    "REPORT",
    "REWARD_WEIGHTS",
    "ROLES",
    "ROUTED",
    "SAMPLE",
    "SEARCH",
    "STAYS",
    "SWEEP",
    "SWEPT_FIGURES",
    "TRAIN",
    "TRAIN_POI",
    "UNFINISHED",
    "VERSION",
    "Job",
    "Kind",
    "Layer",
    "Parameter",
    "Role",
    "total_reward",
]

VERSION = "0.2.0"  # plugin and engine work together only if theirs agree

JOBS = {
    job.name: job
    for job in (
        MATCH,
        STAYS,
        COVERAGE,
        FLOWS,
        REPORT,
        TRAIN,
        REFINE,
        COMPARE,
        SWEEP,
        EVALUATE,
        TRAIN_POI,
        ANNOTATE,
        INSPECT,
        SAMPLE,
        CHECK,
    )
}
INDEXED = {layer.name: layer.indexed for job in JOBS.values() for layer in job.layers}
"""The columns of each layer that a GeoPackage has an index on."""
