"""Measure stays, homes and workplaces, and their speed beside trackintel on the same machine."""

from collections.abc import Iterator
from itertools import product

from programs import BUILD, HERE, METHODS, Bench, Run, celltrail, median_s, run
from report import Row, print_table, ratio
from stay_rules import Limits, counts_by_rule

from celltrail.core.parameters import STAYS

DAYS = ("columbus/days", "columbus/days-thin")
TRUTH = "columbus/days"  # the thin set is a tenth of its records
GPS = "geolife/records.csv.gz"
RADIUS_M, SPAN_MIN, GAP_MIN = (STAYS[f"stay_{name}"].default for name in ("radius", "span", "gap"))
OUT = BUILD / "stays.gpkg"


def whole_days(bench: Bench) -> Iterator[Row]:
    """Score the stays and routes that `match` finds in uncut tower records."""
    for name, method in product(DAYS, METHODS):
        summary = celltrail("match", **bench.inputs(name), method=method, out=OUT).summary
        stays, routes = bench.score_stays(TRUTH, OUT), bench.score_routes(TRUTH, OUT)
        yield {
            "Set": f"`{name}`",
            "Records": f"{summary['records']:,}",
            "Stays, found of true": f"{summary['stays']:,} of {stays['scored']:,.0f}",
            "Precision": f"{stays['precision']:.3f}",
            "Recall": f"{stays['recall']:.3f}",
            "Homes": f"{stays['home']:.1%}",
            "Workplaces": f"{stays['work']:.1%}",
            "Method": method,
            "Trips with a route": f"{summary['routes']:,} of {summary['trips']:,}",
            "Route F1 by user": f"{routes['f1']:.3f}",
        }


def gps_runs(bench: Bench) -> tuple[list[Run], list[Run]]:
    """Run trackintel and CellTrail in turn, so that a busy spell slows both."""
    theirs, ours, records = [], [], bench.file(GPS)
    for _ in range(bench.runs):
        program = HERE / "trackintel_stays.py"
        theirs.append(run(bench.peers, program, records, RADIUS_M, SPAN_MIN, GAP_MIN))
        ours.append(celltrail("stays", records=records, timezone="UTC", out=OUT))
    return theirs, ours


def speeds(theirs: list[Run], ours: list[Run]) -> Iterator[Row]:
    """Compare the two detectors."""
    for name, runs in {"trackintel": theirs, "CellTrail": ours}.items():
        summary, detection_s = runs[0].summary, median_s(runs, "stays")
        yield {
            "Detector": name,
            "Records": f"{summary['records']:,}",
            "Stays": f"{summary['stays']:,}",
            "Records/s": f"{summary['records'] / detection_s:,.0f}",
            "Against trackintel": ratio(median_s(theirs, "stays"), detection_s),
        }


def differences(bench: Bench, ours: Run) -> Iterator[Row]:
    """Account for the difference between the two counts."""
    counts = dict(counts_by_rule(bench.file(GPS), Limits(RADIUS_M, 60 * SPAN_MIN, 60 * GAP_MIN)))
    set_aside = sum(ours.summary["set_aside"].values())
    counts[f"Cleaning sets {set_aside:,} records aside"] = ours.summary["stays"]
    before = None
    for rule, count in counts.items():
        change = "" if before is None else f"{count - before:+}"
        yield {"Rule": rule, "Change": change, "Stays": f"{count:,}"}
        before = count


def main() -> None:
    """Print the tables."""
    bench = Bench.from_arguments(__doc__)
    print_table(
        "Whole days",
        "The roads are real. The people, their routes and the radio are simulated. A home or a"
        " workplace is right within 500 m.",
        whole_days(bench),
    )
    theirs, ours = gps_runs(bench)
    print_table(
        "Stays in GPS records",
        f"`geolife` is real and has no truth. Both detectors use {RADIUS_M:g} m, {SPAN_MIN:g}"
        f" minutes and a gap of {GAP_MIN:g} minutes. Speeds are on one thread, the median of"
        f" {bench.runs} runs, without reading or writing. trackintel's is by CPU time. Ours is by"
        " the clock, and includes cleaning, trips, homes and workplaces.",
        speeds(theirs, ours),
    )
    print_table(
        "From trackintel's count to ours",
        "Each row changes one rule and keeps the changes above it.",
        differences(bench, ours[0]),
    )


if __name__ == "__main__":
    main()
