"""Measure how well `match` tells road from rail and from walking, and finds the stations."""

import sys
from collections.abc import Iterator

from programs import BUILD, Bench, celltrail, run
from report import Row, print_table

SET = "sao-paulo/test"
CASES = {"Defaults": {}, "`--coverage none`": {"coverage": "none"}}
OUT = BUILD / "modes.gpkg"


def scores(bench: Bench) -> Iterator[Row]:
    """Score the trips' modes, and the ends of their rides."""
    scorer, truth = bench.script("score_modes.py"), bench.file(f"{SET}.modes.csv")
    for title, settings in CASES.items():
        celltrail("match", **bench.inputs(SET), **settings, out=OUT)
        found = run(sys.executable, scorer, truth, OUT).summary
        yield {
            "Settings": title,
            **{mode.title(): f"{found[mode]:.3f}" for mode in ("road", "rail", "walk")},
            "Mean": f"{found['f1']:.3f}",
            "Largest error of a share, points": f"{100 * found['share_error']:.1f}",
            "Stations right within 300 m": f"{found['stations']:.0%}",
        }


def main() -> None:
    """Print the table."""
    bench = Bench.from_arguments(__doc__)
    print_table("Modes", f"F1 of each mode on `{SET}`, which is simulated.", scores(bench))


if __name__ == "__main__":
    main()
