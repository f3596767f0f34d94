"""The `match` job: from records to routes."""

from collections import Counter
from contextlib import ExitStack

import numpy as np

from ..parameters import MATCH
from ..progress import Progress
from ..results import route_layers
from ..results.stores import open_store
from ..roads.sources import load_network
from ..routes import Outcome
from ..search.matcher import Search
from ..search.model import Penalties
from ..settings import Settings
from ..tables.records import open_records
from ..tracks.cleaning import judge_records
from ..tracks.footprints import Footprints, cell_footprints
from ..tracks.tracks import clean_tracks
from ..tracks.trips import given_trips
from . import Summary

_BATCH_RECORDS = 100_000


def run(settings: Settings, progress: Progress) -> Summary:
    """Match every trip, write the result, and return the counts."""
    with ExitStack() as stack:
        store = stack.enter_context(open_store(MATCH, settings))
        progress.report(0, "Reading the records")
        with progress.phase("read"):
            records = stack.enter_context(open_records(settings))
            used_cells = records.cell_records > 0
        progress.report(0.05, "Preparing the roads")
        with progress.phase("roads"):
            network, roads_set_aside = load_network(settings)
        progress.report(0.1, "Preparing the search (slow only the first time)")
        with progress.phase("kernels"):
            penalties = Penalties(settings.turn_penalty, settings.u_turn_penalty)
            search = Search(network, penalties, settings.threads, settings.seed)
            nothing = Footprints(np.zeros((0, 3)), np.zeros(0))
            judge_records(np.zeros(1, np.int64), np.zeros(0), nothing)
            search.match(np.zeros(0), nothing, np.zeros((0, 2), np.int64), lambda share: None)
        with progress.phase("match"):
            cells = records.cells and cell_footprints(records.cells, used_cells)
        links = network.links
        set_aside, outcomes, used = (
            Counter(records.set_aside),
            Counter(),
            np.zeros(len(links.twin), bool),
        )
        done = 0
        for batch in records.batches(_BATCH_RECORDS, settings.only):
            with progress.phase("match"):
                tracks, dropped = clean_tracks(batch, cells)
                trips = given_trips(tracks)
                routes = search.match(
                    tracks.time_s,
                    tracks.footprints,
                    trips.spans,
                    lambda share: progress.report(
                        0.15 + 0.8 * (done + share * len(batch.time_s)) / max(records.kept, 1),
                        "Matching",
                    ),
                )
            done += len(batch.time_s)
            set_aside += dropped
            outcomes.update(routes.outcome.tolist())
            used[routes.legs["link"]] = True
            with progress.phase("write"):
                store.add(
                    routes=route_layers.routes_layer(links, tracks, trips, routes),
                    route_links=route_layers.route_links_layer(links, trips, routes),
                    unmatched=route_layers.unmatched_layer(trips, routes),
                    trips=route_layers.trips_layer(tracks, trips),
                    records=route_layers.records_layer(links, records.cells, tracks, trips, routes),
                )
        progress.report(0.95, "Writing")
        with progress.phase("write"):
            store.add(links=route_layers.links_layer(links, np.flatnonzero(used)))
            if records.cells and records.cells.id is not None:
                store.add(towers=route_layers.towers_layer(records.cells, records.cell_records))
            store.finish()
    return {
        "records": records.rows,
        "records_kept": records.rows - set_aside.total(),
        "set_aside": dict(set_aside),
        "trips": outcomes.total(),
        "routes": outcomes[Outcome.MATCHED],
        "unmatched": {Outcome(code).reason: n for code, n in outcomes.items() if code},
        "links": len(used),
        "out": str(settings.out),
    }
