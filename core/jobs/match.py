"""The `match` job: from records to routes."""

import numpy as np

from ..errors import InputError
from ..parameters import MATCH
from ..progress import Progress
from ..results import route_layers
from ..roads.links import Links
from ..roads.network import Network
from ..roads.sources import load_network
from ..routes import Matches, Outcome
from ..search.matcher import Matcher, Search
from ..search.model import Penalties
from ..settings import Settings
from ..tables.records import Records
from ..tracks.batches import Travel
from . import Summary
from .pipeline import Pipeline, open_pipeline


def run(settings: Settings, progress: Progress) -> Summary:
    """Match every trip, write the result, and return the counts."""
    if settings.model and settings.method == "search":
        raise InputError("The search uses no model. Set method to dmm, or give no model.")
    with open_pipeline(MATCH, settings, progress) as pipeline:
        progress.report(0.05, "Preparing the roads")
        with progress.phase("roads"):
            network, roads_set_aside = load_network(settings)
        progress.report(0.1, "Preparing the matcher (slow only the first time)")
        with progress.phase("kernels"):
            matcher, about = _matcher(network, pipeline.records, settings)
            matcher.match(pipeline.cutter.warm_up().trips)
            pipeline.store.note(method=about["method"])

        is_used, leaving = np.zeros(len(network.links.twin), bool), 0
        for travel in pipeline.travels(settings.only):
            with progress.phase("match"):
                matches = matcher.match(travel.trips, lambda at: pipeline.report(at, "Matching"))
            with progress.phase("write"):
                _keep(pipeline, network.links, travel, matches)
            is_used[matches.legs["link"]] = True
            leaving += int(matches.trips["leaves_map"][np.unique(matches.routes["trip"])].sum())
        pipeline.check_on_map(network.links)
        with progress.phase("write"):
            pipeline.store.add(
                links=route_layers.links_layer(network.links, np.flatnonzero(is_used))
            )
        return pipeline.finish() | {
            **about,
            "routes": pipeline.outcomes[Outcome.MATCHED],
            "routes_leaving_map": leaving,
            "unmatched": pipeline.reasons(),
            "links": len(is_used),
            "roads_set_aside": roads_set_aside,
        }


def _matcher(network: Network, records: Records, settings: Settings) -> tuple[Matcher, Summary]:
    """Return the matcher for these records, and what the summary says of it."""
    how = Penalties(settings.turn_penalty, settings.u_turn_penalty), settings.threads, settings.seed
    if not (settings.method == "dmm" or settings.model) or records.cells is None:
        return Search(network, *how), {"method": "search"}
    from ..dmm.matcher import load_dmm  # torch takes a second to import
    from ..dmm.proposer import Proposer

    cells, used = records.cells, records.cell_records > 0
    dmm, counts = load_dmm(settings.model, Proposer(network, cells, used, *how), cells, used)
    return dmm, {"method": "dmm"} | ({"model_cells": counts} if counts else {})


def _keep(pipeline: Pipeline, links: Links, travel: Travel, matches: Matches) -> None:
    tracks, trips = travel.tracks, travel.trips._replace(outcome=matches.trips["outcome"])
    pipeline.store.add(
        routes=route_layers.routes_layer(links, tracks, trips, matches),
        route_links=route_layers.route_links_layer(links, trips, matches),
        unmatched=route_layers.unmatched_layer(trips),
    )
    places = route_layers.place_columns(links, matches.places, trips.record, len(tracks.time_s))
    pipeline.keep(travel._replace(trips=trips), **places)
