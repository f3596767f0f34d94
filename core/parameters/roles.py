"""The meanings that the columns of each input can have."""

from __future__ import annotations

from dataclasses import dataclass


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
_USER = Role("user_id", "User", "The phone that a row belongs to.")
_TIME = Role("time", "Time", "One column, or a date and a time of day.", True)
_CELL = Role("cell_id", "Cell", "One column, or several such as MCC, MNC, LAC and CID.", True)

ROLES: dict[str, tuple[Role, ...]] = {
    "records": (
        Role("trip_id", "Trip", "The trip that a record belongs to."),
        _USER,
        _TIME,
        _CELL,
        *_POSITION,
        Role("callee_id", "Callee", "The other phone, where the user is the caller."),
        Role("call_direction", "In or out", "In an incoming row, the place is the callee's."),
        Role("callee_place", "Callee's place", "A cell, or a longitude and a latitude.", True),
    ),
    "towers": (
        _CELL,
        *_POSITION,
        Role("azimuth", "Azimuth", "Where the antenna points, in degrees clockwise from north."),
        Role("range", "Range", "How far the cell reaches, in metres."),
        Role("valid_from", "In service from", "The first day on which the row holds."),
        Role("valid_to", "In service until", "The last day on which it holds."),
    ),
    "survey": (_TIME, _CELL, *_POSITION),
    "roads": (
        Role("id", "Id", "Names a feature in the results. The feature id if not given."),
        Role("direction", "Direction", "Whether a road is one-way, and which way."),
        Role("class", "Class", "motorway, primary, residential and so on, or 1 (major) to 7."),
        Role("speed", "Speed", "The limit, or a model's free speed, in km/h or with its unit."),
        Role("back_speed", "Speed against the line", "Where it differs from the speed as drawn."),
        Role("from_node", "From node", "With the to node: lines join only at the same node."),
        Role("to_node", "To node", "The node at which a line ends."),
        Role("from_level", "Level at the start", "Ends at different levels do not join."),
        Role("to_level", "Level at the end", "Ends at different levels do not join."),
        Role("level", "Level", "Of a whole line. Lines at different levels cross and do not join."),
        Role("uses", "Allowed uses", "Such as auto, bus, walk. Lines closed to cars are left out."),
        Role("connector", "Centroid connector", "True for a model's links that are no road."),
    ),
    "rail": (
        Role("speed", "Speed", "The limit on a track, in km/h or with its unit."),
        Role("name", "Name", "Of a station that is drawn as a point among the tracks."),
    ),
    "stations": (Role("name", "Name", "Names a station in the results."), *_POSITION),
    "truth": (
        Role("trip_id", "Trip", "The trip that a true route or a GPS point belongs to."),
        Role("user_id", "User", "The phone that it belongs to."),
        Role("start", "Start of a route", "When a true route began.", True),
        Role("end", "End of a route", "When it ended.", True),
        Role("time", "Time of a GPS point", "One column, or a date and a time of day.", True),
        *_POSITION,
    ),
    "stays": (
        Role("stay_id", "Stay", "Names a stay in the results. Its row if not given."),
        _USER,
        _TIME,
        Role("start", "Start", "With an end, in place of the time.", True),
        Role("end", "End", "When the stay ended.", True),
        *_POSITION,
        Role("uncertainty_m", "Uncertainty", "The radius in metres that holds it 2 times in 3."),
        Role("kind", "Kind", "A stay of the kind home gets no POI."),
        Role("poi_id", "POI", "Where it is known: the label."),
        Role("poi_source", "Source of the POI", "A POI that is marked predicted is no label."),
    ),
    "pois": (
        Role("poi_id", "Id", "Names a POI in labels and results. The feature id if not given."),
        Role("name", "Name", "What the place is called."),
        Role("category", "Category", "What kind of place it is."),
        *_POSITION,
        Role("popularity", "Popularity", "A count, such as of visits, queries or likes."),
        Role("activity", "Activity", "12 or 24 columns of counts, from midnight on.", True),
    ),
    "zones": (
        Role("zone_id", "Id", "Names a zone in the matrices. The feature id if not given.", True),
        Role("population", "Population", "How many people live there."),
    ),
    "screenlines": (
        Role("name", "Name", "Names a screenline. Features that share it are parts of one."),
        Role("id", "Id", "Names it if it has no name. The feature id if not given."),
    ),
    "weights": (_USER, Role("weight", "Weight", "How many people the user stands for.")),
    "counts": (
        Role("count_id", "Id", "Names a count in the result. Its row if not given."),
        Role("count", "Count", "The vehicles on an average day, or a column for each hour.", True),
        Role("heading", "Direction", "Such as NE, northbound or degrees. Empty for both ways."),
        Role("period", "Period", "day, weekday, weekend, am_peak, inter_peak, pm_peak or an hour."),
        Role("lane", "Lane", "Rows that differ in this add up: lanes, or kinds of vehicle.", True),
        Role("time", "Time", "When a row's interval starts, with or without its date.", True),
        Role("date", "Date", "Counts of several dates are averaged.", True),
        Role("year", "Year", "Of several years, the one nearest the records' counts."),
        *_POSITION,
    ),
    "visits": (Role("poi_id", "POI", "The place that was visited or asked for."), _TIME),
}

_TIMES = ("timezone", "file_timezone", "date", "date_order")
READ_WITH = {
    "towers": ("crs", "date_order"),
    "records": ("crs", "positions", *_TIMES),
    "survey": ("crs", *_TIMES),
    "roads": ("crs",),
    "truth": ("crs", *_TIMES),
    "stays": ("crs", *_TIMES),
    "pois": ("crs",),
    "zones": ("crs",),
    "screenlines": ("crs",),
    "weights": (),
    "counts": ("crs",),
    "visits": _TIMES,
}
"""The settings that bear on reading each input."""
