"""What a job did, in words."""

from __future__ import annotations

from .run import Summary
from .widgets import bullets, by_reason

_METHODS = {"dmm": "DMM", "search": "the search"}
_EXPANSIONS = {
    "none": "not expanded",
    "factor": "expanded by one factor",
    "weights": "expanded by the users' weights",
    "population": "expanded to the zones' population",
}
_SUBJECTS = {
    "links": {"things": "links", "counted": "volume"},
    "pairs": {"things": "pairs of zones", "counted": "trips"},
    "pois": {"things": "POIs", "counted": "visits"},
}


def report(summary: Summary) -> str:
    """Return the counts in and out, and what was set aside and why."""
    stays = [f"Stays: {summary['stays']:,}"] if "stays" in summary else []
    unused = {**summary["set_aside"], "not selected": summary["records_not_chosen"]}
    return "\n".join(
        [
            *stays,
            *_trips(summary),
            f"Records used: {summary['records_kept']:,} of {summary['records']:,}",
            *by_reason("Set aside:", unused),
            *by_reason("Towers set aside:", summary["towers_set_aside"]),
            *by_reason("Roads set aside:", summary.get("roads_set_aside", {})),
            *_matcher(summary),
            f"Times are in {summary['timezone']}",
        ]
    )


def place_report(summary: Summary) -> str:
    """Return the same for `annotate`."""
    unused = {
        "labels that name an unknown POI": summary["labels_of_unknown_pois"],
        "corrections that lie in no stay": summary.get("corrections_without_stay", 0),
        "visits to an unknown POI": summary.get("visits_of_unknown_pois", 0),
    }
    return "\n".join(
        [
            f"Stays: {summary['stays']:,}, by {summary['basis']}",
            *bullets(summary["annotated"]),
            *by_reason("Without a POI:", summary["without_poi"]),
            *by_reason("Stays set aside:", summary["set_aside"]),
            *by_reason("POIs set aside:", summary["pois_set_aside"]),
            *by_reason("Not used:", unused),
            *_withheld(summary["withheld"]),
        ]
    )


def flow_report(summary: Summary) -> str:
    """Return the same for `flows`, with how much was withheld."""
    trips = f"Sampled person trips: {summary['trips']:,}"
    if "selected" in summary:
        trips = f"Sampled person trips on {summary['select_link']}: {summary['selected']:,}"
    days, expansion = summary["weekdays"] + summary["weekend_days"], summary["expansion"]
    lines = [f"{trips} in {days} day{'s' * (days != 1)}", f"Figures are {_EXPANSIONS[expansion]}."]
    if "hexagon_m" in summary:
        lines += [f"Zones: hexagons {summary['hexagon_m']:,.0f} m across"]
    if summary["counted_by"] == "trips":
        lines += ["The records name no users, so trips are counted in place of people."]
    doubts = {
        "users given the mean weight": summary.get("users_with_mean_weight", 0),
        "people in zones where no user lives": summary.get("population_without_users", 0),
    }
    heading = f"Withheld, as from fewer than {summary['fewest_people']} {summary['counted_by']}:"
    return "\n".join(
        [
            *lines,
            *_withheld(summary["withheld"], heading),
            *by_reason("In the expansion:", doubts),
            *by_reason("Trips set aside:", summary["set_aside"]),
            *by_reason("Zones set aside:", summary.get("zones_set_aside", {})),
            *by_reason("Weights set aside:", summary.get("weights_set_aside", {})),
            *(_agreement(summary["counts"]) if "counts" in summary else []),
        ]
    )


def flow_caption(summary: Summary) -> str:
    """Return what a reader of a map of flows must know. It tells nothing of what was withheld."""
    through = f" that use link {summary['select_link']}" if "select_link" in summary else ""
    return (
        f"Person trips{through}, by direction, estimated from phone-network records and"
        f" {_EXPANSIONS[summary['expansion']]}. Figures from fewer than {summary['fewest_people']}"
        f" {summary['counted_by']} are withheld."
    )


def _withheld(by_subject: Summary, heading: str = "Withheld, as from too few people:") -> list[str]:
    lines = [
        "  • {rows:,} {things}, with {share:.1%} of the {counted}".format(
            **own, **_SUBJECTS[subject], share=own["sampled"] / own["of"]
        )
        for subject, own in by_subject.items()
        if own["rows"]
    ]
    return [heading, *lines] if lines else ["Nothing is withheld."]


def _agreement(counts: Summary) -> list[str]:
    forms = {"r2": "R² {:.2f}", "slope": "slope {:.2f}", "geh_under_5": "{:.0%} with GEH under 5"}
    figures = [form.format(counts[key]) for key, form in forms.items() if counts[key] is not None]
    return [
        ", ".join([f"Counts compared: {counts['compared']:,}", *figures]),
        *by_reason("Counts not compared:", {**counts["not_compared"], **counts["set_aside"]}),
    ]


def _trips(summary: Summary) -> list[str]:
    if "routes" not in summary:
        return [f"Trips: {summary['trips']:,}", *by_reason("Not drives:", summary["not_drives"])]
    return [
        f"Trips matched: {summary['routes']:,} of {summary['trips']:,}",
        *bullets({"leaving the map": summary["routes_leaving_map"]}),
        *by_reason("Unmatched:", summary["unmatched"]),
    ]


def _matcher(summary: Summary) -> list[str]:
    lines = [f"Matched by {_METHODS[summary['method']]}"] if "method" in summary else []
    if cells := summary.get("model_cells"):
        new = {"new, but near a known one": cells["borrowed"], "new": cells["unknown"]}
        lines += [f"Cells that the model knows: {cells['known']:,} of {sum(cells.values()):,}"]
        lines += bullets(new)
    return lines
