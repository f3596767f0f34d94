"""The one place where a matcher is built."""

from typing import Any

from ..base.options import MatchOptions
from ..roads.network import Network
from ..search.matcher import Matcher, Search
from ..tracks.footprints import Coverage
from .model_file import Model


def build_matcher(
    network: Network, model: Model | None, coverage: Coverage | None, options: MatchOptions
) -> tuple[Matcher, dict[str, Any]]:
    """Return DMM if there are a model and cells, or else the search, and what a summary says."""
    if model is None or coverage is None:
        return Search(network, options), {"method": "search"}
    from .matcher import Dmm  # torch takes a second to import
    from .paper.matcher import PaperDmm
    from .proposer import Proposer, towers_as_served

    cells, used = coverage.cells, coverage.used
    dmm: Dmm | PaperDmm
    if model.architecture == "paper":
        dmm = PaperDmm(network, model, cells, used, options.threads)
    else:
        proposer = Proposer(network, towers_as_served(coverage), used, options, model.rivals)
        dmm = Dmm(proposer, model, cells, used)
    return dmm, {"method": "dmm"} | ({"model_cells": dmm.cell_counts} if model.cells else {})
