"""What each job reports when it ends. A summary converts to JSON, and projects keep it.

The entries that only some runs have stand in a base class, since Python 3.9 has no `NotRequired`.
Each entry's comment, beside or above it, is its text in the manual.
"""

from __future__ import annotations

from typing import Any, TypedDict

Tally = dict[str, int]
"""Counts by reason, or by kind."""


class Summary(TypedDict, total=False):
    """What any job may report. Every finished job has `job` and `seconds`."""

    job: str  # the job's name
    seconds: dict[str, float]  # the time in each phase
    warning: str | None  # what needs your attention, though the job has ended
    roles: dict[str, Any]  # the columns that were read, by input and role
    positions: str | None  # what the records' positions are taken for: `gps` or `towers`
    credit: str  # the credit that a map of the result must carry
    out: str  # the file or folder that was written
    layers: list[str]  # the names of the layers that were written
    beside: dict[str, str]  # the folders of the layers that are kept as Parquet
    tables: dict[str, Any]  # in Python without `out`: the layers themselves
    verdict_against_search: str  # of a matcher's training: its `verdict`, but against the search


class LearnedCells(TypedDict):
    """How much of the coverage is not the tower table's."""

    cells: int  # the cells that the records or the survey name
    learned: int  # those whose place is not the table's
    surveyed: int  # those of them that are from the survey
    moved_m: float  # how far the learned cells moved, as the median
    far_off: int  # cells that the table has kilometres wrong
    missing: int  # cells that the table lacks, and that were placed
    unplaced: int  # cells that it lacks, and whose records were set aside


class CoverageSummary(Summary):
    """What was learned, and from how much."""

    coverage: LearnedCells  # the cells that were learned
    records: int  # rows of records that were read
    set_aside: Tally  # rows that could not be used, by reason
    survey_rows: int  # rows of the survey that were read
    survey_set_aside: Tally  # those that could not be used, by reason
    towers_set_aside: Tally  # the same, of the towers


class _SomeRecords(Summary, total=False):
    coverage: LearnedCells  # the cells that were learned, unless the records are GPS
    records_resumed: int  # the records that a stopped run had done
    stays: int  # how many, unless the records came cut into trips


class RecordsSummary(_SomeRecords):
    """What became of the records, in a job that cuts them into trips."""

    records: int  # rows that were read: those kept, not chosen and set aside
    records_kept: int  # rows that were used
    records_not_chosen: int  # rows that `only` left out
    set_aside: Tally  # rows that could not be used, by reason
    towers_set_aside: Tally  # the same, of the towers
    timezone: str  # the local time zone that was used
    trips: int  # how many there are


class StaysSummary(RecordsSummary):
    """The stays, and the trips between them."""

    not_drives: Tally  # trips whose records show no drive, by reason


class _SomeMatch(RecordsSummary, total=False):
    model_cells: Tally  # cells `known` to a trained model, `borrowed` and `unknown`
    rail: str  # why rail could not be told from the other modes


class MatchSummary(_SomeMatch):
    """The routes, and why the other trips have none."""

    method: str  # the matcher that ran
    modes: Tally  # the trips by mode
    stations: int  # the railway's stations
    indoor_cells: int  # cells that were found to serve only stations and tunnels
    routes: int  # trips that have a route
    routes_estimated: int  # those whose route is only a likely one
    routes_leaving_map: int  # those that leave the map
    unmatched: Tally  # the other trips, by reason
    links: int  # links in the whole network
    roads_set_aside: Tally  # road features that were left out, by reason


class _SomeCompare(RecordsSummary, total=False):
    is_sample: bool  # whether `trips` are only some of the records' trips


class CompareSummary(_SomeCompare):
    """Two matchers' totals, and how many trips changed for each cause."""

    matchers: dict[str, dict[str, Any]]  # each side's model and penalties
    totals: dict[str, dict[str, float]]  # the rows of the layer `totals`, by side
    changed: Tally  # the trips that changed, in all and by cause
    cases: int  # how many of them were kept
    not_by_road: int  # rides, walks and trips of unknown mode, which are left out of `trips`
    truth_set_aside: Tally  # rows of the truth that could not be used, by reason


class SweepSummary(RecordsSummary):
    """The totals of a sample's routes, for each pair of penalties."""

    matcher: str | None  # as given
    grid: list[dict[str, float]]  # the rows of the layer `sweep`
    truth: dict[str, float] | None  # the truth's own figures
    not_by_road: int  # rides, walks and trips of unknown mode, which are left out of `trips`
    truth_set_aside: Tally  # rows of the truth that could not be used, by reason
    plot: str | None  # the file of the heat maps


class _SomeFlows(Summary, total=False):
    routes: str  # the result that was counted, if it is a file
    privacy: str  # says that exact figures are personal data
    export: str  # the folder of the exports
    select_link: str  # as given
    selected: int  # the trips on that link
    links: int  # links that are published
    rail_links: int  # the same, of the railway
    stations: int  # stations that are published
    links_with_speed: int  # links that have a speed
    routes_deleted: int  # routes that were left out because you deleted them
    on_estimated_routes: float  # the share of the distance on likely routes
    hexagon_m: float  # the hexagons' size
    zones_set_aside: Tally  # rows of the zones that could not be used, by reason
    weights_set_aside: Tally  # the same, of the weights
    users_with_mean_weight: int  # users with no weight of their own, or no home in a zone
    population_without_users: int  # the people of the zones in which no user lives
    phones_that_never_move: int  # phones that are not taken for residents
    pois: int  # POIs that are published
    counts: dict[str, Any]  # the check against counts: `r2`, `slope`, `geh_under_5` and more
    fit: dict[str, Any]  # the errors `before`, `held_out` and `fitted`, and what the fit moved
    screenlines: dict[str, Any]  # how many `lines` and `cordons` were counted
    junction: dict[str, Any]  # where it is, and its `movements` and those `withheld`
    corridor: Tally  # the journeys that were timed, by direction
    baseline: dict[str, Any]  # its dates, and the verdicts by subject and period
    zones: int  # how many are published
    pairs: int  # pairs of zones that are published
    has_purposes: bool  # whether the trips have purposes
    profile: list[float]  # the protected trips in each hour of an average day


class FlowsSummary(_SomeFlows):
    """What was counted and how, and what protecting people has cost."""

    trips: int  # the result's trips
    set_aside: Tally  # those that were not counted, by reason
    modes: Tally  # the result's trips by mode
    mode: str  # the mode that was counted, or `all`
    unit: str  # what the figures are in
    counted_by: str  # `people`, or `trips` if the records name no users
    fewest_people: int  # as given
    timezone: str  # the local time zone that was used
    weekend: str  # its days
    weekdays: float  # the working days that were observed, perhaps in part
    weekend_days: float  # the same, of the weekend
    hours_not_observed: Tally  # hours that the average of each kind of day lacks
    ids_per_person: float  # how many ids count as one person
    expansion: str  # `none`, `factor`, `weights` or `population`
    dates: str  # the first and the last date that was counted, as `FROM:TO`
    period_titles: dict[str, str]  # each period's title and hours, by column
    vehicles_per_person: float  # the car share over the occupancy
    withheld: dict[str, Tally]  # the thin `rows` of links, pairs and POIs, and their trips
    # the shares `withheld` and `estimated`, and the `noise`
    periods: dict[str, dict[str, dict[str, Any]]]


class ReportSummary(Summary):
    """Whether the report may be handed on."""

    is_protected: bool  # false if the flows are exact, or of release 0.1.0


class EvaluateSummary(Summary):
    """The scores, and the trips that could not be scored."""

    precision: float  # the share of a route's length that is right, averaged over trips
    recall: float  # the share of the true length that was found, likewise
    f1: float  # the harmonic mean of the two
    f1_low: float | None  # its 95% interval, which fewer than five users do not give
    f1_high: float | None  # the other end of that interval
    paired_by: str  # how trips found their truth: by `trip`, `time` or `user`
    scored: int  # trips that were scored
    without_route: int  # those of them that have no route, and score 0
    without_truth: int  # trips that were not scored, for lack of truth
    unusable_truth: Tally  # trips whose GPS could not be used, by reason
    truth_without_trip: int  # truth that no trip was paired with
    truth_set_aside: Tally  # rows of the truth that could not be used, by reason
    table: list[dict[str, Any]]  # the rows of `scores.csv`
    calibration: list[dict[str, Any]]  # the rows of `calibration.csv`
    calibration_error: dict[str, float]  # the mean gap between confidence and the share right
    files: dict[str, str]  # the tables that were written
    plots: dict[str, str]  # the plots that were written


class TrainSummary(Summary):
    """What a matcher learned from, and how it compares with the starting one and the search."""

    architecture: str  # `guided` or `paper`
    device: str  # where it trained
    steps: int  # how many it took
    trips: Tally  # the trips that it learned from, by source
    held_out: dict[str, Any]  # scores `before`, `after` and of the `search`, with intervals
    verdict: str  # `better`, `worse`, `no clear difference`, `unverified` or `nothing better`
    records: int  # rows of records that were read
    set_aside: Tally  # rows that could not be used, by reason
    towers_set_aside: Tally  # the same, of the towers
    truth_set_aside: Tally  # rows of the truth that could not be used, by reason


class _SomePois(Summary, total=False):
    corrections_without_stay: int  # corrections that fall into no stay
    visits_of_unknown_pois: int  # rows of the log whose POI the table lacks
    regions_known: float  # the share of the stays in regions that the model knows


class PoisSummary(_SomePois):
    """What became of the stays and the POIs."""

    stays: int  # usable stays
    set_aside: Tally  # the other rows of stays, by reason
    pois: int  # usable POIs
    pois_set_aside: Tally  # the other rows of POIs, by reason
    timezone: str  # the local time zone that was used
    popularity_from: str  # where the POIs' popularity came from
    activity_from: str  # where their activity by the hour came from
    labels_of_unknown_pois: int  # labels whose POI the table lacks


class AnnotateSummary(PoisSummary):
    """The stays with a POI by its source, and the others by reason."""

    basis: str  # the domain factors, or NCF and what it was trained on
    categories: list[str]  # the POIs' categories, the commonest first
    labels_used: int  # the labels that the factors were made from
    annotated: Tally  # stays with a POI, by its source
    without_poi: Tally  # the others, by reason
    withheld: dict[str, Tally]  # the POIs that `poi_visits` leaves out
    fewest_people: int  # as given


class TrainPoiSummary(PoisSummary):
    """What NCF learned from, and its accuracy on held-out stays."""

    device: str  # where it trained
    steps: int  # how many it took
    epochs: int  # passes through the labels
    heads: int  # the heads that were kept
    labels: Tally  # the labels, by source
    held_out: dict[str, float]  # the accuracy `before` and `after`, on held-out `stays`


class _SomeInspect(Summary, total=False):
    timezone: str  # of records: the local time zone
    cut: bool  # of records: whether they come cut into trips
    extent: list[float]  # west, south, east and north: of roads, or of most records


class InspectSummary(_SomeInspect):
    """How one input is read. Its `roles` are those of that input alone."""

    table: str  # what the file was read as
    columns: list[str]  # its columns
    rows: list[list[str]]  # its first rows
    summary: str  # what it holds, in a line
    problem: str | None  # why it cannot be used, if it cannot
    set_aside: Tally  # rows that could not be used, by reason


class SampleSummary(Summary):
    """The size of the sample."""

    links: int  # links of its roads
    cells: int  # its cells
    pois: int  # its POIs
    users: int  # its people
    trips: int  # their trips
    stays: int  # their stays
    records: int  # rows of `records.csv`
    day_records: int  # rows of `days.csv`
    timezone: str  # its time zone


class CheckSummary(Summary):
    """The engine that works."""

    version: str  # CellTrail's version
    python_version: str  # Python's version
    device: str  # where it would train
    cache: str  # the cache's folder
