"""The layers that each job can write. A summary's `layers` names those that a run did write."""

from dataclasses import replace

from .kinds import Layer

_TRIP, _STAY, _SPAN = ("trip_id",), ("stay_id",), ("user_id", "start", "end")

_TRIP_IDS = {
    "trip_id": "As given. Trips cut from whole days are named `user/1`, `user/2` and so on.",
    "user_id": "As given.",
}
_ROAD = {
    "name": "The street's name, or else its number.",
    "road_class": "As in OpenStreetMap, or `road` if unknown. On rail, `railway` or `passage`.",
}
_LINK = {
    "link_id": "`source:from-to`, such as `4021:0-3`. It is the same in every run on these roads.",
    "source_id": "The OpenStreetMap way, or the id of your feature.",
    **_ROAD,
    "from_node, to_node": "Its two junctions, or stations.",
    "length_m": "Its whole length.",
}
_FREE_SPEED = "The speed assumed in light traffic, from the class and the limit."
_SNAP = {
    "route_lon, route_lat": "Where on the route the phone was at that time.",
    "outlier": "Whether its trip has a route that does not pass near it.",
}
_POI = {"poi_id, poi_name, category": "The POI, as its table has it."}
_PAIR = {"origin, destination": "The zones in which the trips start and end."}
_PURPOSE = {"purpose": "`all`, `home-work`, `home-other` or `other`."}
_DIRECTION = {"direction": "`from-home` or `to-home`. Empty for both, and for other trips."}

TRIPS_BY_PERIOD = {
    "trips": "Person trips in all the records, expanded.",
    "sampled": "The same before expansion.",
    "day": "Person trips on an average day.",
    "weekday, weekend": "On an average working day, and an average day of the weekend.",
    "am_peak, inter_peak, pm_peak": "In those hours of an average weekday.",
    "{period}": "In each weekday period of your own.",
    "h00 to h23": "In one hour of an average day.",
    "estimated_periods": "Names the periods that are mostly filled in, and not counted.",
}
"""The columns that many layers of flows share. An empty period has no trips."""

_BY_HOUR = {
    "days": "`weekday` or `weekend`.",
    "part": "`am_peak`, `inter_peak`, `pm_peak` or `off_peak`.",
    "hour, minute": "When it starts. Empty in the row that holds the part's other hours together.",
    "trips, sampled": "Person trips in all the records: expanded, and before expansion.",
    "estimated": "Whether they are filled in, and not counted.",
}
_MATRIX = {
    **_PAIR,
    **_PURPOSE,
    **TRIPS_BY_PERIOD,
    "estimated": "Whether `trips` is mostly filled in, and not counted.",
    "minutes, {period}_minutes": "The mean journey time: of the day, each peak and the inter-peak.",
}
_VOLUMES = {
    **_LINK,
    "free_speed_kmh": _FREE_SPEED,
    **TRIPS_BY_PERIOD,
    "speed_kmh, {period}_speed_kmh": "The mean speed: of the day, each peak and the inter-peak.",
}
_WITHHELD = {"withheld": "Whether it is of too few people, and so has no figures."}
_CHANGE = {
    "period": "Each period that is no single hour.",
    "before, after, change": "The published figures. A withheld one is empty, and counts as 0.",
    "low, high": "The 95% interval of the change.",
    "verdict": "`more`, `fewer` or `unclear`.",
}
_TOTALS = {
    "routes, length_km": "How many routes there are, and their length.",
    "turns_per_km, u_turns": "Their turns for each km, and all their U-turns.",
    "major_share": "The share of their length on secondary roads or better.",
    "precision, recall, f1": "Their scores, if there is truth.",
}
_CASE_ROUTE = {
    "trip_id, route": "The trip, and a number for the route.",
    "role": "`before`, `after`, `truth` or `alternative`.",
}

_RUN = Layer(
    "run",
    "Run",
    "Facts about the run, such as its settings and its format version.",
    columns={
        "key": "Such as `format_version`, `version`, `job`, `settings`, `timezone` and `credit`.",
        "value": "Text, or JSON.",
    },
)
_TOWERS = Layer(
    "towers",
    "Towers",
    "Each cell as a point, if the records name cells.",
    columns={
        "cell_id, azimuth": "As the tower table has them.",
        "records": "How many records name the cell.",
    },
)
_CELLS = Layer(
    "cells",
    "Learned cells",
    "Each cell that was learned, at the centre of its area.",
    columns={
        "cell_id": "The id. If the records carry their towers' positions, that position.",
        "sigma_m": "How far phones are from the point, along each axis. 1.5 times it holds 2 in 3.",
        "moved_m": "How far the point is from where the table alone puts the cell.",
        "records": "The passing visits and survey rows that it was learned from.",
        "source": "`table`, `records` or `survey`.",
        "fault": "`missing` from the table, `far off` in it, or empty.",
        "tower_lon, tower_lat": "The table's position.",
    },
)
_NETWORK = Layer(
    "network", "Road network", "Each road in the area of the routes, with its name.", columns=_ROAD
)
_VISITS = Layer("poi_visits", "Visits per POI", "The visits to each POI that enough people visit.")
_STAY_COLUMNS = {
    "stay_id, user_id": "Stays that CellTrail finds are named `user/s1`, `user/s2` and so on.",
    "start, end, duration_min": "From its first record to its last.",
    "kind": "`home`, `work` or `other`.",
    "uncertainty_m": "The radius that holds the true place two times in three.",
}
_STAYS = Layer(
    "stays",
    "Stays",
    "Each stay as a point, unless the records came cut into trips.",
    (*_STAY, *_SPAN),
    is_output=True,
    columns={**_STAY_COLUMNS, "records": "How many records it has."},
)
_TRIPS = Layer(
    "trips",
    "Trips",
    "Each trip, with its ends and its stays.",
    (*_TRIP, "user_id"),
    columns={
        **_TRIP_IDS,
        "start, end": "The times of its first and its last record.",
        "from_stay, to_stay": "Its stays. Empty if the phone was not seen at rest there.",
        "from_kind, to_kind": "The kinds of those stays.",
        "from_lon, from_lat, to_lon, to_lat": "Its stays, or else its first and last record.",
        "records, longest_gap_s": "How many records it has, and the longest time between two.",
        "reason": "Why it gets no route. Otherwise empty.",
    },
)
_RECORDS = Layer(
    "records",
    "Records",
    "Each record that was kept, as a point.",
    _TRIP,
    columns={
        "user_id, time, cell_id": "As read. The point is the record's position, or its tower's.",
        "trip_id, seq": "Its trip, and its order there from 1.",
        "stay_id": "Its stay. A stay's first and last record may belong to a trip too.",
    },
)
_ESTIMATED = "Whether the route is only a likely one, between records that are far apart in time."

OF_STAYS = (_STAYS, _TRIPS, _RECORDS, _CELLS, _TOWERS, _RUN)
OF_COVERAGE = (
    replace(_CELLS, help="Each cell, at the centre of its area.", is_output=True),
    _RUN,
)
OF_MATCH = (
    Layer(
        "routes",
        "Routes",
        "Each route as a line.",
        (*_TRIP, *_SPAN),
        is_output=True,
        columns={
            **_TRIP_IDS,
            "mode": "`road`, or `rail` for a ride from one station to another.",
            "part": "From 1. A trip that leaves the map has a route for each stretch on it.",
            "start, end": "The times of the first and the last record that the route follows.",
            "length_m": "Its length. On roads it starts and ends part-way along a link.",
            "turns, u_turns": "How many it makes.",
            "confidence": "From 0 to 1: the share of its length that is expected to be right.",
            "leaves_map": "Whether the trip has a stretch that no route on these roads follows.",
            "estimated": _ESTIMATED,
        },
    ),
    Layer(
        "route_links",
        "Links of routes",
        "Each route's links in order, with their times.",
        columns={
            "trip_id, part": "The route.",
            "seq": "The order within the trip, from 1.",
            "link_id": "A row of `links`.",
            "entered": "When the phone entered the link, estimated between the records.",
            "length_m": "The length driven. Only the first and last link can be driven in part.",
            "confidence": "From 0 to 1: how likely it is that the trip used this link.",
        },
    ),
    Layer(
        "links",
        "Links",
        "Each link that a route uses, as a line.",
        columns={**_LINK, "speed_kmh": _FREE_SPEED, "mode": "`road` or `rail`."},
    ),
    _NETWORK,
    Layer(
        "stations",
        "Stations",
        "Each station as a point, if there is a railway.",
        columns={"station": "Its name."},
    ),
    Layer(
        "unmatched",
        "Unmatched trips",
        "Each trip without a route, with the reason.",
        _TRIP,
        columns={"trip_id, reason": "As in `trips`. Every trip is here or in `routes`."},
    ),
    _STAYS,
    replace(
        _TRIPS,
        columns={
            **_TRIPS.columns,
            "estimated": _ESTIMATED,
            "mode": "`road`, `rail`, `walk` or `unknown`.",
            "mode_probability": "That of the mode. For `unknown`, that of the likeliest one.",
            "board_station, board_lon, board_lat": "Where a ride starts.",
            "alight_station, alight_lon, alight_lat": "Where it ends.",
        },
    ),
    replace(_RECORDS, columns={**_RECORDS.columns, **_SNAP}),
    _CELLS,
    _TOWERS,
    _RUN,
)
OF_FLOWS = (
    Layer(
        "link_volumes",
        "Link volumes",
        "The person trips on each directed link, for each period.",
        ("link_id",),
        is_output=True,
        columns={**_VOLUMES, "vehicles_{period}": "If a car share or an occupancy is given."},
    ),
    Layer(
        "link_periods",
        "Link volumes by hour",
        "Each link's person trips by the hour.",
        columns={"link_id": "The link. Its rows add up to its `trips`.", **_BY_HOUR},
    ),
    Layer(
        "rail_volumes",
        "Rail volumes",
        "The person trips between stations, beside the roads'.",
        columns=_VOLUMES,
    ),
    Layer(
        "boardings",
        "Boardings",
        "Those who board and alight at each station.",
        columns={
            "station": "Its name.",
            "boardings, alightings": "In all the records. The periods are those of the boardings.",
            **{names: own for names, own in TRIPS_BY_PERIOD.items() if names != "trips"},
        },
    ),
    Layer(
        "desire_lines",
        "Desire lines",
        "The person trips between two zones.",
        is_output=True,
        columns=_MATRIX,
    ),
    Layer(
        "od",
        "Matrices",
        "The person trips by origin, destination, purpose and hour.",
        columns={
            **_PAIR,
            "purpose": "`home-work`, `home-other` or `other`.",
            "direction": "`from-home` or `to-home`. Empty for other trips.",
            **_BY_HOUR,
        },
    ),
    Layer(
        "od_directions",
        "Matrices by direction",
        "The person trips from and to the home.",
        columns={"direction": "`from-home` or `to-home`.", **_MATRIX},
    ),
    Layer(
        "od_vehicles",
        "Matrices of vehicles",
        "The trips by road, as vehicles.",
        columns={**_DIRECTION, **{n: own for n, own in _MATRIX.items() if n != "sampled"}},
    ),
    Layer(
        "od_modes",
        "Matrices by mode",
        "The person trips by mode, origin and destination.",
        columns={"mode": "`road`, `rail`, `walk` or `unknown`.", **_MATRIX},
    ),
    Layer(
        "zones",
        "Zones",
        "Each zone, with the trips that start and end in it.",
        columns={
            "zone_id": "Your zone's id, a hexagon's, or `outside`.",
            "origins, destinations": "The person trips that start and that end in it.",
        },
    ),
    Layer(
        "trip_totals",
        "Totals",
        "All trips by period, purpose, length, mode and route.",
        columns={
            "by": "`all`, `period`, `purpose`, `length`, `mode` or `route`.",
            "name": "The group. A length is named by its least km in a straight line.",
            "trips": "Its person trips. A length, mode or reason of too few people has no row.",
        },
    ),
    Layer(
        "zone_samples",
        "Sample by zone",
        "Each zone's residents in the sample, and weight.",
        columns={
            "zone_id, population": "As your zones have them.",
            "residents": "Those who live there and are seen on an average day.",
            "weight": "How many people each stands for, on average.",
        },
    ),
    Layer(
        "counts",
        "Traffic counts",
        "Each traffic count, beside its link's volume.",
        columns={
            "count_id, period, count": "The count, as read.",
            "link_id": "Its links, if they are published.",
            "persons, vehicles": "Their volume.",
            "geh": "The GEH statistic, between `vehicles` and `count`.",
            "geh_hourly": "The same for the period's mean hour, to which the limit of 5 applies.",
            "used": "After a fit: whether it used this count.",
            "vehicles_before, geh_before": "After a fit: the figures without it.",
            "vehicles_held_out, geh_held_out": "Those of a fit that did not see this count.",
        },
    ),
    Layer(
        "screenlines",
        "Screenlines",
        "The crossings of each screenline or cordon, by direction.",
        columns={
            "screenline_id, kind": "Its name, and `screenline` or `cordon`.",
            "direction": "Such as `northbound`. For a cordon, `inbound`, `outbound` or `through`.",
            "heading_deg": "A screenline's direction, in degrees from north.",
            **_WITHHELD,
            **TRIPS_BY_PERIOD,
        },
    ),
    Layer(
        "screenline_zones",
        "Zones of the crossings",
        "Where those trips start and end.",
        columns={
            "screenline_id, direction": "As in `screenlines`.",
            "end, zone_id": "`origin` or `destination`, and its zone.",
            **TRIPS_BY_PERIOD,
        },
    ),
    Layer(
        "turns",
        "Turning movements",
        "The person trips from each arm of a junction to each.",
        columns={
            "from_link, to_link": "The links by which it enters and leaves.",
            "from_name, to_name": "Their streets.",
            "from_arm, to_arm, from_deg, to_deg": "Their arms, as `N` or `NE` and in degrees.",
            "turn": "`left`, `straight`, `right` or `u-turn`.",
            **_WITHHELD,
            **TRIPS_BY_PERIOD,
        },
    ),
    Layer(
        "journey_times",
        "Journey times",
        "The times along a corridor, by direction and period.",
        columns={
            "direction, period": "`forward` or `backward`, and a period that has trips.",
            "trips, estimated": "The person trips, and whether they are filled in.",
            "length_m": "Of the most used way. If too few share one, the line is straight.",
            "mean_minutes, speed_kmh": "Of the journeys that could be timed, without expansion.",
            "p15_minutes, p50_minutes, p85_minutes, p95_minutes": "Percentiles of those journeys.",
        },
    ),
    Layer(
        "link_differences",
        "Change on links",
        "Each link's change, with its interval.",
        columns={"link_id, name, road_class": "As in `link_volumes`.", **_CHANGE},
    ),
    Layer(
        "od_differences",
        "Change between zones",
        "Each pair's change, with its interval.",
        columns={**_PAIR, **_CHANGE},
    ),
    replace(
        _VISITS,
        columns={
            **_POI,
            "visits": "In all the records, expanded. The periods count visits too.",
            **{names: own for names, own in TRIPS_BY_PERIOD.items() if names != "trips"},
        },
    ),
    _RUN,
)
OF_COMPARE = (
    Layer(
        "cases",
        "Cases",
        "The trips that changed most, with the causes.",
        columns={
            "trip_id, changed_m": "The trip, and the length that only one of its routes has.",
            "major_road": "Whether clearly more of the route after is on major roads.",
            "fewer_turns, u_turn_removed": "Whether it has fewer turns, and fewer U-turns.",
            "turns_change, u_turns_change, major_share_change, f1_change": "After less before.",
        },
    ),
    Layer(
        "case_routes",
        "Routes of the case",
        "Each case's routes, with their rewards.",
        _TRIP,
        columns={
            **_CASE_ROUTE,
            "length_m, major_share": "Its length, and the share on secondary roads or better.",
            "turns, u_turns": "How many it makes.",
            "record_turns, record_u_turns": "How many the records show.",
            "proximity_q00 to proximity_q10": "The reward for proximity, for q from 0 to 0.10.",
            "turn_reward, u_turn_reward": "The other two rewards. The truth has no rewards.",
            "f1": "Its score, if the trip has truth.",
        },
    ),
    Layer(
        "case_turns",
        "Turns of the case",
        "The turns and U-turns of those routes.",
        _TRIP,
        columns={**_CASE_ROUTE, "kind": "`turn` or `u-turn`."},
    ),
    Layer(
        "case_records",
        "Records of the case",
        "Each case's records, as points.",
        _TRIP,
        columns={"trip_id, seq, time": "Its trip, its order there and its time.", **_SNAP},
    ),
    Layer(
        "link_changes",
        "Links that changed",
        "Each link whose traffic changed.",
        columns={
            "link_id, road_class": "As in the layer `links` of `match`.",
            "before, after, change": "How often each side's routes pass it, and the difference.",
        },
    ),
    Layer(
        "totals",
        "Totals",
        "Each matcher's figures over all trips, and the truth's.",
        columns={"side": "`before`, `after` or `truth`.", **_TOTALS},
    ),
    _NETWORK,
    _CELLS,
    _TOWERS,
    _RUN,
)
OF_SWEEP = (
    Layer(
        "sweep",
        "Sweep",
        "The figures of each pair of penalties.",
        columns={"turn_s, u_turn_s": "The two penalties.", **_TOTALS},
    ),
    _TOWERS,
    _CELLS,
    _RUN,
)
OF_ANNOTATE = (
    replace(
        _STAYS,
        help="Each usable stay as a point, with its POI and the probability.",
        columns={
            **_STAY_COLUMNS,
            **_POI,
            "poi_lon, poi_lat": "Its position.",
            "poi_source": "`given`, `corrected` or `predicted`.",
            "probability": "Of a prediction. Under 0.5, the panel and the map call it unsure.",
            "region": "A row of `regions`.",
        },
    ),
    Layer(
        "candidates",
        "Candidates",
        "Each stay's five likeliest POIs, and why.",
        _STAY,
        columns={
            "stay_id, user_id, rank": "The stay, and the candidate's rank from 1.",
            **_POI,
            "probability, distance_m": "How likely it is, and how far from the stay.",
            "by_distance, by_time, by_popularity, by_habit, by_preference, by_transition": (
                "What each group of factors adds to the log-odds, beside the mean of the five."
            ),
        },
    ),
    Layer(
        "other_candidates",
        "Other candidates",
        "The less likely POIs that share a visit.",
        columns={
            "stay_id, user_id": "The stay.",
            **_POI,
            "poi_lon, poi_lat, probability": "Its position, and how likely it is.",
        },
    ),
    replace(
        _VISITS,
        columns={
            **_POI,
            "visits": "Each stay's visit is shared among its candidates. Protected, as flows are.",
            "expected_visits": "The same, to one decimal.",
            "users": "How many people are expected to have been there.",
        },
    ),
    Layer(
        "regions",
        "Regions",
        "Each region that holds a stay.",
        columns={
            "region": "Its id, which is the same in every run on the same roads.",
            "cut_by": "`roads` or `grid`.",
            "stays": "How many it holds.",
        },
    ),
    _RUN,
)
