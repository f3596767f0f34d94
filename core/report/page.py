"""Filling the report's template. It escapes all that it is given, so users' text stays text."""

from pathlib import Path

import jinja2
import matplotlib as mpl
import pandas as pd

from ..flows.count_validation import GOOD_GEH
from ..parameters import ROUTED, VERSION
from .figures import STYLE, Figures
from .findings import HOURS, Findings

_RESOURCES = Path(__file__).parents[2] / "resources"
_PERSONAL = "Personal data: exact figures"
_NONE = "\N{EN DASH}"
# A result of release 0.1.0 does not say where its roads came from, nor does one of a line file.
_CREDIT = "Any roads from OpenStreetMap: © OpenStreetMap contributors, ODbL"


def render(findings: Findings, title: str) -> str:
    """Return the whole report."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_RESOURCES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters |= {
        "number": lambda value: _number(value, findings.is_exact),
        "percent": _percent,
        "fixed": _fixed,
        "rows": lambda table: table.reset_index().to_dict("records"),
    }
    credit = "" if findings.links.empty else findings.facts.get("credit", _CREDIT)
    mark = _PERSONAL if findings.is_exact else ""
    with mpl.rc_context(STYLE):
        return environment.get_template("report.html").render(
            title=title,
            flows=findings,
            draw=Figures(findings.zones, credit, mark),
            credit=credit,
            mark=mark,
            version=VERSION,
            routed=ROUTED,
            hours=HOURS,
            good_geh=GOOD_GEH,
        )


def _number(value: float | None, is_exact: bool) -> str:
    """Write a figure with noise to three digits, which is all that it can claim."""
    if value is None or pd.isna(value):
        return _NONE
    value = value if is_exact else float(f"{value:.3g}")
    return f"{value:,.0f}" if abs(value) >= 10 or value == round(value) else f"{value:.1f}"


def _fixed(value: float | None, decimals: int = 2) -> str:
    return _NONE if value is None or pd.isna(value) else f"{value:,.{decimals}f}"


def _percent(share: float | None) -> str:
    if share is None or pd.isna(share):
        return _NONE
    if 0.995 <= share < 0.99999:
        return "over 99%"
    return f"{100 * share:#.2g}%" if 0.00001 < share < 0.0995 else f"{share:.0%}"
