"""What each job did, in words."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, cast

from ..core.parameters import MATCH, ROLES, TRAIN_POI, Job
from ..core.parameters.summaries import (
    AnnotateSummary,
    CoverageSummary,
    EvaluateSummary,
    FlowsSummary,
    InspectSummary,
    LearnedCells,
    MatchSummary,
    StaysSummary,
    Summary,
    Tally,
    TrainPoiSummary,
    TrainSummary,
)
from .translation import tr

_POSITIONS = {"gps": tr("GPS fixes"), "towers": tr("towers")}
MODE_NAMES = {"road": tr("Road"), "rail": tr("Rail"), "walk": tr("Walk"), "unknown": tr("Unknown")}
_METHODS = {"dmm": "DMM", "search": tr("the search")}


def match_report(summary: MatchSummary | StaysSummary) -> str:
    """Return the counts in and out, and what was set aside and why."""
    stays = [tr("Stays: {:,}", summary["stays"])] if "stays" in summary["layers"] else []
    if summary["job"] == MATCH.name:
        trips, matcher = _routes(cast("MatchSummary", summary))
    else:
        not_drives = by_reason(tr("Not drives:"), cast("StaysSummary", summary)["not_drives"])
        trips, matcher = [tr("Trips: {:,}", summary["trips"]), *not_drives], []
    unused = {**summary["set_aside"], tr("not selected"): summary["records_not_chosen"]}
    return "\n".join(
        [
            *stays,
            *trips,
            tr("Records used: {0:,} of {1:,}", summary["records_kept"], summary["records"]),
            *by_reason(tr("Set aside:"), unused),
            *by_reason(tr("Towers set aside:"), summary["towers_set_aside"]),
            *_learned(summary.get("coverage")),
            *matcher,
            tr("Times are in {}", summary["timezone"]),
            *columns_read(summary),
        ]
    )


def coverage_report(summary: CoverageSummary) -> str:
    """Return the same for `coverage`."""
    return "\n".join(
        [
            *_learned(summary["coverage"]),
            *by_reason(tr("Records set aside:"), summary["set_aside"]),
            *by_reason(tr("Survey rows set aside:"), summary["survey_set_aside"]),
            *by_reason(tr("Towers set aside:"), summary["towers_set_aside"]),
            *columns_read(summary),
        ]
    )


def _learned(cells: LearnedCells | None) -> list[str]:
    if not cells:
        return []
    if not cells["learned"]:
        return [tr("Cells are where the towers put them")]
    line = tr("Cells learned: {0:,} of {1:,}", cells["learned"], cells["cells"])
    moved = [tr("  • moved a median {:,.0f} m", cells["moved_m"])] if cells["moved_m"] else []
    kinds = {
        tr("from the survey"): cells["surveyed"],
        tr("far off in the towers"): cells["far_off"],
        tr("missing from the towers"): cells["missing"],
    }
    return [line, *moved, *bullets(kinds)]


def columns_read(summary: Summary) -> list[str]:
    """Return the lines that say how a job read its inputs, and any warning."""
    lines = [
        f"  • {table}: {_roles(table, roles)}"
        for table, roles in summary.get("roles", {}).items()
        if roles
    ]
    warning = filter(None, [summary.get("warning")])
    return [*([tr("Columns:"), *lines] if lines else []), *_positions(summary), *warning]


def input_report(summary: InspectSummary) -> list[str]:
    """Return the same for the one input of `inspect`."""
    roles = summary.get("roles")
    return (
        [tr("Columns: {}", _roles(summary["table"], roles)), *_positions(summary)] if roles else []
    )


def _roles(table: str, roles: dict[str, list[str]]) -> str:
    labels = {role.name: tr(role.label) for role in ROLES.get(table, ())}
    labels |= {"lon": tr("Longitude"), "lat": tr("Latitude")}
    return "; ".join(
        f"{labels.get(role, role)} = {' + '.join(columns)}"
        for role, columns in roles.items()
        if columns and not (role == "time" and columns == roles.get("start"))  # said once
    )


def _positions(summary: Summary) -> list[str]:
    kind = summary.get("positions")
    return [tr("Positions are taken for {}", _POSITIONS[kind])] if kind else []


def places_report(summary: AnnotateSummary) -> str:
    """Return the same for `annotate`."""
    unused = {
        tr("labels that name an unknown POI"): summary["labels_of_unknown_pois"],
        tr("corrections that lie in no stay"): summary.get("corrections_without_stay", 0),
        tr("visits to an unknown POI"): summary.get("visits_of_unknown_pois", 0),
    }
    return "\n".join(
        [
            tr("Stays: {0:,}, by {1}", summary["stays"], summary["basis"]),
            *bullets(summary["annotated"]),
            *by_reason(tr("Without a POI:"), summary["without_poi"]),
            *by_reason(tr("Stays set aside:"), summary["set_aside"]),
            *by_reason(tr("POIs set aside:"), summary["pois_set_aside"]),
            *by_reason(tr("Not used:"), unused),
            *_withheld(summary["withheld"]["pois"]),
            *columns_read(summary),
        ]
    )


def _withheld(pois: Tally) -> list[str]:
    if not pois["rows"]:
        return [tr("Nothing is withheld.")]
    line = tr("{0:,} POIs, with {1:.1%} of the visits", pois["rows"], pois["sampled"] / pois["of"])
    return [tr("Withheld, as from too few people:"), f"  • {line}"]


def _modes(summary: MatchSummary) -> list[str]:
    """Return the modes' shares, which the results of release 0.1.0 lack."""
    shares = [
        f"{MODE_NAMES[mode].lower()} {trips / summary['trips']:.0%}"
        for mode, trips in summary.get("modes", {}).items()
        if trips and trips >= summary["trips"] / 200  # or it would read as 0%
    ]
    lines = [tr("Modes: {}", ", ".join(shares))] if shares else []
    return lines + [tr("There is no railway, so any train rides count as road.")] * (
        "rail" in summary
    )


def _routes(summary: MatchSummary) -> tuple[list[str], list[str]]:
    """Return the lines about the trips, and those about the roads and the matcher."""
    trips = [
        *_modes(summary),
        tr("Trips matched: {0:,} of {1:,}", summary["routes"], summary["trips"]),
        *bullets({tr("only a likely route, dashed"): summary["routes_estimated"]}),
        *bullets({tr("leaving the map"): summary["routes_leaving_map"]}),
        *by_reason(tr("Unmatched:"), summary["unmatched"]),
    ]
    lines = by_reason(tr("Roads set aside:"), summary["roads_set_aside"])
    lines += [tr("Matched by {}", _METHODS[summary["method"]])]
    if cells := summary.get("model_cells"):
        new = {tr("new, but near a known one"): cells["borrowed"], tr("new"): cells["unknown"]}
        lines += [
            tr("Cells that the model knows: {0:,} of {1:,}", cells["known"], sum(cells.values()))
        ]
        lines += bullets(new)
    return trips, lines


EXACT = tr("Exact figures are personal data. Do not publish them.")
_EXPANSIONS = {
    "none": tr("not expanded"),
    "factor": tr("expanded by one factor"),
    "weights": tr("expanded by the users' weights"),
    "population": tr("expanded to the zones' population"),
}


def is_exact(summary: Mapping[str, object]) -> bool:
    """Say whether the figures are unprotected."""
    return summary.get("fewest_people") == 1


def flows_report(summary: FlowsSummary) -> str:
    """Return what was counted and how, and what was set aside and why."""
    trips = tr("Sampled person trips: {:,}", summary["trips"])
    if "selected" in summary:
        trips = tr(
            "Sampled person trips on {0}: {1:,}", summary["select_link"], summary["selected"]
        )
    days, expansion = summary["weekdays"] + summary["weekend_days"], summary["expansion"]
    lines = [tr("{} in 1 day", trips) if days == 1 else tr("{0} in {1:.3g} days", trips, days)]
    lines += [tr("Figures are {}.", _EXPANSIONS[expansion])]
    if "hexagon_m" in summary:
        lines += [tr("Zones: hexagons {:,.0f} m across", summary["hexagon_m"])]
    if summary["weekend"].split() != ["sat", "sun"]:
        lines += [tr("Weekend: {}", summary["weekend"].title())]
    if summary["counted_by"] == "trips":
        lines += [tr("The records name no users, so a day's trips are counted in place of people.")]
    elif summary["ids_per_person"] >= 1.5:
        lines += [
            tr("Ids are short-lived, so {:g} count as one person.", summary["ids_per_person"])
        ]
    if share := summary.get("on_estimated_routes"):
        lines += [tr("{:.0%} of the distance is on likely routes, which no records show.", share)]
    if deleted := summary.get("routes_deleted"):
        lines += [tr("Routes that you deleted, and that are left out: {:,}", deleted)]
    doubts = {
        tr("users given the mean weight"): summary.get("users_with_mean_weight", 0),
        tr("people in zones where no user lives"): summary.get("population_without_users", 0),
        tr("phones that never move, left out"): summary.get("phones_that_never_move", 0),
    }
    return "\n".join(
        [
            *lines,
            *by_reason(tr("Hours that the averages lack:"), summary["hours_not_observed"]),
            *by_reason(tr("In the expansion:"), doubts),
            *by_reason(tr("Trips set aside:"), summary["set_aside"]),
            *by_reason(tr("Zones set aside:"), summary.get("zones_set_aside", {})),
            *by_reason(tr("Weights set aside:"), summary.get("weights_set_aside", {})),
            *(_agreement(summary["counts"]) if "counts" in summary else []),
            *columns_read(summary),
        ]
    )


def protection_report(summary: FlowsSummary, subject: str, period: str) -> str:
    """Return what protection does to one period of `links`, `pairs` or `pois`."""
    if is_exact(summary):
        return EXACT
    if (own := summary["periods"].get(subject, {}).get(period)) is None:
        return tr("These figures have no noise, and can give people away. Count them again.")
    counted = tr("visits") if subject == "pois" else tr("person trips")
    return tr(
        "Noise: about ±{0:,.10g} {1} on each figure.\nWithheld, as from too few people:"
        " {2:.0%} of this period.\nEstimated: {3:.0%} of what is shown.",
        own["noise"],
        counted,
        own["withheld"],
        own["estimated"],
    )


def flows_caption(summary: FlowsSummary, subject: str, period: str) -> str:
    """Return what a reader of a map of flows must know. It tells nothing of what was withheld."""
    through = tr(" that use link {}", summary["select_link"]) if "select_link" in summary else ""
    sentences = [
        tr(
            "Person trips{0}, by direction, estimated from phone-network records and {1}.",
            through,
            _EXPANSIONS[summary["expansion"]],
        )
    ]
    if is_exact(summary):
        sentences += [EXACT]
    else:
        if own := summary["periods"].get(subject, {}).get(period):
            sentences += [
                tr("To protect people, figures carry noise of about ±{:,.10g}.", own["noise"])
            ]
        sentences += [
            tr(
                "Figures from fewer than {0} {1} are withheld or estimated.",
                summary["fewest_people"],
                summary["counted_by"],
            )
        ]
    return " ".join([*sentences, summary.get("credit", "")]).strip()


def _agreement(counts: Mapping[str, Any]) -> list[str]:
    forms = {
        "r2": "R² {:.2f}",
        "slope": tr("slope {:.2f}"),
        "geh_under_5": tr("{:.0%} with GEH under 5"),
    }
    figures = [form.format(counts[key]) for key, form in forms.items() if counts[key] is not None]
    return [
        ", ".join([tr("Counts compared: {:,}", counts["compared"]), *figures]),
        *by_reason(tr("Of those:"), {tr("volume withheld"): counts.get("withheld", 0)}),
        *by_reason(tr("Counts not compared:"), {**counts["not_compared"], **counts["set_aside"]}),
    ]


_LABELS = {
    "search": tr("the search's routes"),
    "simulator": tr("simulated drives"),
    "truth": tr("your truth"),
}
_FINDINGS = {
    "better": tr("The new model is better than the starting one"),
    "worse": tr("The new model is worse than the starting one"),
    "no clear difference": tr("There is no clear difference between the two models"),
}
_ADVICE = {
    "better": tr(": match with the new model."),
    "worse": tr(": match with the search."),
    "no clear difference": tr(", which may be chance."),
}


def verdict(job: Job, summary: Summary) -> str:
    """Return how a training's model compares with the starting one, and on what evidence."""
    if job is TRAIN_POI:
        return _of_places(cast("TrainPoiSummary", summary))
    return _of_routes(cast("TrainSummary", summary))


def _of_routes(summary: TrainSummary) -> str:
    if "out" not in summary:
        return tr(
            "Nothing was clearly better than the starting model, so there is no new one. Keep"
            " that model, or try more minutes, other weights or less restraint."
        )
    return f"{_against_start(summary)} {_against_search(summary)}"


def _with_interval(text: str, interval: list[float] | None) -> str:
    return text + tr(" (95% interval {:+.3f} to {:+.3f})", *interval) if interval else text


def _against_search(summary: TrainSummary) -> str:
    held_out = summary["held_out"]
    gain = tr("Against the search, F1 differs by {:+.3f}", held_out["gain_against_search"])
    gain = _with_interval(gain, held_out["interval_against_search"])
    return f"{gain}{_ADVICE.get(summary['verdict_against_search'], '.')}"


def _against_start(summary: TrainSummary) -> str:
    held_out = summary["held_out"]
    change = _with_interval(tr("F1 changed by {:+.3f}", held_out["gain"]), held_out["interval"])
    labels = _LABELS[held_out["labels"]]
    if held_out["labels"] == "truth" and not held_out["interval"]:
        return tr(
            "The gain is unverified. On {0}, {1}, but too few users were held out to tell"
            " that from chance. Give the truth of more users to find out.",
            labels,
            change,
        )
    if summary["verdict"] in _FINDINGS:
        return tr("{0}: on {1}, {2}.", _FINDINGS[summary["verdict"]], labels, change)
    return tr(
        "The gain is unverified. {0}, but on {1}, which need not be where anyone drove."
        " Give true routes or GPS to find out.",
        change,
        labels,
    )


def evidence(job: Job, summary: Any) -> str:
    """Return what a training's model learned from, and what it was scored on."""
    held_out, counts = summary["held_out"], summary["labels" if job is TRAIN_POI else "trips"]
    sources = ", ".join(f"{name} {count:,}" for name, count in counts.items() if count)
    steps = tr("{0:,} steps on {1}", summary["steps"], summary["device"].upper())
    if job is TRAIN_POI:
        return tr("Labels: {0}\n{1}", sources, steps)
    return tr(
        "Scored on {0:,} trips of {1:,} held-out users\nTrained on trips from: {2}\n{3}",
        held_out["trips"],
        held_out["users"],
        sources,
        steps,
    )


def _of_places(summary: TrainPoiSummary) -> str:
    if summary["labels"]["easy"]:
        return tr("The accuracy is unverified, because easy stays are guesses themselves.")
    return tr(
        "On {stays:,} held-out stays, {after:.1%} get the right POI, and {before:.1%} without"
        " training. These stays also chose the checkpoint, so that is a little high."
    ).format(**summary["held_out"])


def evaluation_report(summary: EvaluateSummary) -> str:
    """Return the scores over all trips, and what was not scored."""
    f1 = f"F1: {summary['f1']:.3f}"
    if summary["f1_low"] is not None:  # one user gives no interval
        f1 += tr(" (95% interval {0:.3f} to {1:.3f})", summary["f1_low"], summary["f1_high"])
    scored = tr("Trips scored: {:,}", summary["scored"])
    if summary["paired_by"] == "user":
        scored = tr("Users scored: {:,}", summary["scored"])
    if summary["without_route"]:
        scored += tr(", of which {:,} without a route", summary["without_route"])
    unscored = {
        tr("no truth"): summary["without_truth"],
        tr("in the truth only"): summary["truth_without_trip"],
        **summary["unusable_truth"],
    }
    return "\n".join(
        [
            f1,
            tr("Precision: {0:.3f}, recall: {1:.3f}", summary["precision"], summary["recall"]),
            scored,
            *by_reason(tr("Not scored:"), unscored),
            *by_reason(tr("Truth set aside:"), summary["truth_set_aside"]),
        ]
    )


def bullets(counts: Mapping[str, int]) -> list[str]:
    """Return a line for each count but zeros, largest first."""
    ranked = sorted(counts.items(), key=lambda item: -item[1])
    return [f"  • {reason}: {count:,}" for reason, count in ranked if count]


def by_reason(heading: str, counts: Mapping[str, int]) -> list[str]:
    """Return the lines of a tally, or none if there is nothing to tell."""
    lines = bullets(counts)
    return [heading, *lines] if lines else []
