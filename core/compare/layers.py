"""The layers of a comparison."""

import numpy as np
import pyarrow as pa

from ..base.arrays import Floats, Ints, Rows, numbers_within, owners_of
from ..dmm.proposer import Proposer
from ..dmm.rewards import TURN_COUNT, U_TURN_COUNT, rewards_of
from ..evaluation.labelled import LabelledTrips
from ..evaluation.lines import Lines
from ..evaluation.overlap import overlap
from ..evaluation.scores import f1_of
from ..inputs.towers import Cells
from ..parameters import PROXIMITY_COLUMNS
from ..roads.links import Links
from ..roads.network import Network
from ..roads.turns import Turn
from ..search.layers import links_layer, snap_columns
from ..search.turning import count_turns
from ..storage.columns import LINE, POINT, lines, numbers, points, times
from .changes import SIDES, TRUTH, Changes, Traits, changes_of
from .sides import CaseRoutes, Side, alternatives


def case_layers(
    cases: LabelledTrips, sides: list[Side], proposer: Proposer, cells: Cells, seed: int
) -> dict[str, pa.Table]:
    """Return the layers of the cases: both sides' routes, and the proposer's alternatives."""
    network, trips = proposer.network, cases.trips
    found = [side.matcher.match(trips) for side in sides]
    roles = {
        role: side.routes(trips, own) for role, side, own in zip(SIDES, sides, found, strict=True)
    }
    known, rng = CaseRoutes.joined(roles.values()), np.random.default_rng(seed)
    roles["alternative"] = alternatives(proposer, trips, known, rng)
    return {
        "cases": _cases_layer(cases, changes_of(network, cases, found)),
        **_route_layers(network, cases, roles),
        "case_records": _case_records_layer(network.links, cells, cases, found[1].snaps),
    }


def _cases_layer(cases: LabelledTrips, changes: Changes) -> pa.Table:
    """One row for each case, those that changed most first."""
    before, after = changes.traits
    f1_before, f1_after = f1_of(*changes.scores.swapaxes(0, 1))
    return pa.table(
        {
            "trip_id": cases.trips.trip_id,
            "changed_m": numbers(changes.changed_m, 0),
            **changes.causes,
            "turns_change": (after.turns - before.turns).astype(np.int32),
            "u_turns_change": (after.u_turns - before.u_turns).astype(np.int32),
            "major_share_change": numbers(after.major_share() - before.major_share(), 3),
            "f1_change": numbers(f1_after - f1_before, 3),
        }
    ).sort_by([("changed_m", "descending")])


def _route_layers(
    network: Network, cases: LabelledTrips, roles: dict[str, CaseRoutes]
) -> dict[str, pa.Table]:
    """Return `case_routes`, with the truth among them, and `case_turns`."""
    routes, links = CaseRoutes.joined(roles.values()), network.links
    names = pa.table(
        {
            "trip_id": cases.trips.trip_id.take(routes.trip),
            "route": np.arange(1, len(routes.trip) + 1, dtype=np.int32),
            "role": pa.array(
                np.repeat([*roles], [len(r.trip) for r in roles.values()]), pa.string()
            ),
        }
    )
    start, lonlat = links.lines(routes.start, *(routes.legs[n] for n in ("link", "from_m", "to_m")))
    each = Lines.from_degrees(np.arange(len(routes.trip)), start, lonlat, network.projection)
    f1 = f1_of(*overlap(each, cases.true.of_owners(routes.trip), len(routes.trip)))
    found = {
        **dict(zip(names.column_names, names.columns, strict=True)),
        **_figures(links, routes),
        "f1": numbers(np.where(cases.true_m()[routes.trip] > 0, f1, np.nan), 3),
        LINE: lines(start, lonlat),
    }
    true = {
        "trip_id": cases.trips.trip_id.take(cases.true.owner),
        "role": pa.repeat(TRUTH, len(cases.true.owner)),
        **_trait_columns(Traits.of_lines(network, cases.true)),
        "length_m": numbers(cases.true.lengths_m(), 1),
        LINE: lines(cases.true.start, network.projection.to_degrees(cases.true.xy)),
    }
    return {
        "case_routes": pa.concat_tables(map(pa.table, (found, true)), promote_options="default"),
        "case_turns": _turns_layer(links, routes, names),
    }


def _case_records_layer(links: Links, cells: Cells, cases: LabelledTrips, places: Rows) -> pa.Table:
    """One point for each record of a case, tied to its place on a route."""
    trips, trip = cases.trips, owners_of(cases.trips.start)
    return pa.table(
        {
            "trip_id": trips.trip_id.take(trip),
            "seq": numbers_within(trip),
            "time": times(trips.time_s),
            **snap_columns([(links, places)], np.arange(len(trip)), len(trip)),
            POINT: points(cells.lon[trips.cell], cells.lat[trips.cell]),
        }
    )


def link_changes_layer(links: Links, passes: Ints) -> pa.Table:
    """One line for each link that the two sides' routes pass a different number of times."""
    change = passes[1] - passes[0]
    changed = np.flatnonzero(change)
    table = links_layer(links, changed).select(["link_id", "road_class", LINE])
    for name, counts in zip((*SIDES, "change"), (*passes, change), strict=True):
        table = table.append_column(name, pa.array(counts[changed]))
    return table


def totals_layer(totals: dict[str, dict[str, float]]) -> pa.Table:
    """One row for each side, and one for any truth."""
    return pa.Table.from_pylist([{"side": side, **own} for side, own in totals.items()])


def _trait_columns(traits: Traits) -> dict[str, pa.Array | Ints]:
    return {
        "length_m": numbers(traits.length_m, 1),
        "major_share": numbers(traits.major_share(), 3),
        "turns": traits.turns.astype(np.int32),
        "u_turns": traits.u_turns.astype(np.int32),
    }


def _figures(links: Links, routes: CaseRoutes) -> dict[str, pa.Array | Ints]:
    traits = Traits.of(links, routes.start, routes.legs)
    terms: Floats = routes.terms.copy()
    terms[:, TURN_COUNT], terms[:, U_TURN_COUNT] = traits.turns, traits.u_turns  # as drawn
    by_q = {name: rewards_of(terms, routes.observed, q) for q, name in PROXIMITY_COLUMNS.items()}
    rewards = rewards_of(terms, routes.observed, 0)
    return {
        **_trait_columns(traits),
        "record_turns": routes.observed[:, 1].astype(np.int32),
        "record_u_turns": routes.observed[:, 2].astype(np.int32),
        **{name: numbers(own.proximity, 4) for name, own in by_q.items()},
        "turn_reward": numbers(rewards.turn, 4),
        "u_turn_reward": numbers(rewards.u_turn, 4),
    }


def _turns_layer(links: Links, routes: CaseRoutes, names: pa.Table) -> pa.Table:
    turn = count_turns(links, routes.start, routes.legs)
    leg = np.flatnonzero(turn)
    lon, lat = links.lonlat[links.start[routes.legs["link"][leg]]].T
    kind = pa.array(["turn", "u-turn"]).take((turn[leg] == Turn.U_TURN).astype(int))
    table = names.take(owners_of(routes.start)[leg])
    return table.append_column("kind", kind).append_column(POINT, points(lon, lat))
