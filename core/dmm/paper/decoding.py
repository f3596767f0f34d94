"""Leading the decoder through the roads: along a given route, or wherever it chooses to go."""

import math
from typing import Any, NamedTuple, cast

import numpy as np
import torch
from torch import Tensor

from ....models.dmm.paper import (
    OPTIONS,
    START_ROWS,
    EncodedTrips,
    FixBatch,
    ForcedRoutes,
    Junctions,
    MadeChoices,
    PaperNet,
)
from ...base.arrays import Bools, Floats, Ints, Rows, owners_of, starts_of
from ...base.buffers import appended
from ...base.kernels import kernel
from ...learning.devices import to_device
from ...search.fixes import Fixes
from ..graphs import ARC_PIECE
from ..policy import even_uniforms
from .alignment import align, drive_link, new_fronts
from .junctions import STARTS, Roads, Views, new_views, view_junction, view_start
from .sequences import Sequences

# A route is lost if it reaches no new fix within so many times the way there, and so much more.
_LOST_WINDING, _LOST_M = 2.5, 2000.0
_ALIKE_M = 1000.0  # a route that has strayed so much further sees a junction anew


class Routes(NamedTuple):
    """Routes as the decoder makes them: the flat layout of the first piece of each link."""

    sequence: Ints
    start: Ints
    entry: Ints


class Drawn(NamedTuple):
    """Routes, and how the decoder came to them. There is a junction at the end of each link."""

    routes: Routes
    first_choice: Ints  # (routes,)
    choice: Ints  # (junctions,), or -1 where a route was lost
    visit: Ints  # (junctions,), a row of `visits`
    visits: "RatedJunctions"

    def choices(self, junction: Ints) -> MadeChoices:
        """Return the tensors that put each start, and these junctions, to the decoder again."""
        visit, place = np.unique(self.visit[junction], return_inverse=True)
        arrays = self.routes.sequence, self.first_choice, self.choice[junction], place
        return MadeChoices(*self.visits.inputs(visit), *map(torch.from_numpy, arrays))


class Aligned(NamedTuple):
    """Routes from their first fix to their last: the flat layout of their pieces."""

    sequence: Ints
    start: Ints
    pieces: Rows  # of `ARC_PIECE`
    reached: Ints  # how many of its sequence's fixes each gets to


class Prompt(NamedTuple):
    """What the network is given of some sequences, whatever routes it then rates."""

    batch: FixBatch
    starts: Junctions


class _Trips(NamedTuple):
    start: Ints
    fixes: Fixes


class Decoding:
    """A batch of sequences on the roads."""

    def __init__(self, roads: Roads, sequences: Sequences) -> None:
        self.sequences, self._roads = sequences, roads
        self._trips = _Trips(sequences.fix_start(), sequences.fixes)
        self._starts = _view_starts(roads, self._trips)

    def prompt(self) -> Prompt:
        """Return the tensors of the fixes, and of the links that routes can start on."""
        start, inputs = self._trips.start, self.sequences.inputs
        padded, place = _padded(start)
        arrays = inputs["features"].copy(), inputs["cell"].astype(np.int64), padded, place
        features, cell, sequences, places = map(torch.from_numpy, arrays)
        batch = FixBatch(features, cell, sequences, places, np.diff(start).tolist())
        return Prompt(batch, _tensors(self._starts))

    def labels(self) -> Routes:
        """Return the sequences' labels as routes. Every sequence has one."""
        start, piece = self.sequences.label_start(), self.sequences.label
        is_entry = self._roads.pieces.from_m[piece] == 0
        is_entry[start[:-1]] = True
        return Routes(np.arange(len(start) - 1), starts_of(is_entry)[start], piece[is_entry])

    def forced(self, routes: Routes) -> ForcedRoutes:
        """Return the tensors that lead the decoder along routes."""
        views, choice = _view_routes(self._roads, self._trips, routes)
        link, offered = (
            self._roads.pieces.link,
            self._starts.entry.reshape(-1, STARTS)[routes.sequence],
        )
        is_first = (link[offered] == link[routes.entry[routes.start[:-1]], None]) & (offered >= 0)
        route, (padded, _) = owners_of(routes.start), _padded(routes.start)
        place = (np.arange(len(route)) - routes.start[route]) * len(padded) + route
        first_choice = np.where(is_first.any(1), is_first.argmax(1), -1)
        arrays = routes.sequence, first_choice, choice, padded.T.copy(), place
        return ForcedRoutes(_tensors(views), *map(torch.from_numpy, arrays))

    @torch.no_grad()
    def draw(
        self, net: PaperNet, memory: EncodedTrips, starts: Junctions, choose: "Chooser"
    ) -> Drawn:
        """Let the decoder drive `choose.routes` routes for each sequence that it can start."""
        can_start = self._starts.allowed.reshape(len(self.sequences.trip), -1).any(1)
        route = np.flatnonzero(np.repeat(can_start, choose.routes))
        sequence, fronts = route // choose.routes, new_fronts(len(route))
        first_choice = choose(net.start_logits(memory, starts).cpu().numpy()[sequence], route, 0)
        entry = self._starts.entry.reshape(-1, STARTS)[sequence, first_choice]
        visits = RatedJunctions(self._roads, self._trips, net, memory)
        going, visit = np.arange(len(route)), cast(Ints, sequence)
        steps: list[tuple[Ints, ...]] = [(route[:0],) * 4]
        while len(going):
            is_lost = _drive(self._roads, self._trips, sequence[going], fronts, entry)
            visit = visits.arrive(sequence[going], fronts, visit)
            choice = choose(visits.table["logits"][visit], route[going], len(steps))
            choice[is_lost] = -1
            steps.append((going, entry, visit, choice))
            on = np.flatnonzero((choice < OPTIONS) & ~is_lost)
            going, fronts, visit, choice = going[on], fronts.take(on), visit[on], choice[on]
            entry, fronts["turn"] = (visits.table[own][visit, choice] for own in ("entry", "turn"))
        owner, entry, visit, choice = map(np.concatenate, zip(*steps, strict=True))
        order = np.argsort(owner, kind="stable")
        routes = Routes(sequence, starts_of(np.bincount(owner)), entry[order])
        return Drawn(routes, first_choice, choice[order], visit[order], visits)

    def aligned(self, routes: Routes) -> Aligned:
        """Find where each route passes its fixes, and cut off what lies beyond them."""
        return _align_all(self._roads, self._trips, routes)


class RatedJunctions:
    """The junctions that the decoder has rated. Routes that come to one alike share its rating.

    A trip's routes mostly run together, so this saves most of the decoder's steps.
    """

    def __init__(self, roads: Roads, trips: _Trips, net: PaperNet, memory: EncodedTrips) -> None:
        self._roads, self._trips, self._net, self._memory = roads, trips, net, memory
        first_state = memory.first_state.cpu().numpy()
        columns = [
            ("logits", "f4", OPTIONS + 1),
            ("state", "f4", first_state.shape[1]),
            ("entry", "i8", OPTIONS),
            ("turn", "i8", OPTIONS),
            ("before", "i8"),
        ]
        self.table = np.zeros(len(first_state), columns)  # it begins with each sequence's start
        self.table["state"], self._starts = first_state, len(first_state)
        self._rows: dict[bytes, int] = {}
        self._views = [new_views(self._starts)]

    def arrive(self, sequence: Ints, fronts: Rows, before: Ints) -> Ints:
        """Return the row of the junction at each front, given the row that its route comes from."""
        rows, count = self._rows, self._starts + len(self._rows)
        stalled = (fronts["stalled_m"] // _ALIKE_M).astype(np.int64)
        own = (fronts[name] for name in ("piece", "turn", "ahead", "reached"))
        keys = np.column_stack([sequence, stalled, *own])
        names = keys.view(f"V{keys.strides[0]}").ravel().tolist()
        row = np.array([rows.setdefault(name, self._starts + len(rows)) for name in names])
        new = np.flatnonzero(row > np.maximum.accumulate(np.r_[count - 1, row[:-1]]))
        if len(new):
            views = _view_fronts(self._roads, self._trips, sequence[new], fronts.take(new))
            self._rate(views, before[new], count)
        return row

    def inputs(self, rows: Ints) -> tuple[Junctions, Tensor]:
        """Return what the decoder saw at these rows, and its states on the way to them."""
        views = Views(*(np.concatenate(own)[rows] for own in zip(*self._views, strict=True)))
        return _tensors(views), torch.from_numpy(self.table["state"][self.table["before"][rows]])

    def _rate(self, views: Views, before: Ints, first: int) -> None:
        end, device = first + len(before), self._memory.keys.device
        if end > len(self.table):
            self.table = np.resize(self.table, 2 * end)
        state = torch.from_numpy(self.table["state"][before]).to(device)
        rated = self._net.step(self._memory, state, to_device(_tensors(views), device))
        rows = self.table[first:end]
        rows["logits"], rows["state"] = (own.cpu().numpy() for own in rated)
        rows["entry"], rows["turn"], rows["before"] = views.entry, views.turn, before
        self._views.append(views)


class Chooser(NamedTuple):
    """How the decoder's choices are drawn."""

    routes: int  # for each sequence
    temperature: float
    is_even: bool  # the routes share out the probability evenly, and not at random

    def __call__(self, logits: Floats, route: Ints, step: int) -> Ints:
        """Choose an option in each row of logits."""
        reached = np.exp((logits - logits.max(1, keepdims=True)) / self.temperature).cumsum(1)
        if self.is_even:
            uniforms = even_uniforms(route % self.routes, step, self.routes)
        else:
            uniforms = torch.rand(len(route)).double().numpy()
        return np.asarray((reached <= uniforms[:, None] * reached[:, -1:]).sum(1))


def _tensors(views: Views) -> Junctions:
    return Junctions(*(torch.from_numpy(getattr(views, name)) for name in Junctions._fields))


def _padded(start: Ints) -> tuple[Ints, Ints]:
    """Return a flat layout as rows, each padded with its last, and each value's place in them."""
    sizes, owner = np.diff(start), owners_of(start)
    rows = start[:-1, None] + np.minimum(np.arange(sizes.max()), sizes[:, None] - 1)
    return rows, owner * sizes.max() + np.arange(len(owner)) - start[owner]


@kernel
def _view_starts(roads: Roads, trips: _Trips) -> Views:
    count = len(trips.start) - 1
    views = new_views(count * START_ROWS)
    for n, front in enumerate(new_fronts(count)):
        fixes = trips.fixes[trips.start[n] : trips.start[n + 1]]
        view_start(roads, fixes, trips.start[n], front, views, n * START_ROWS)
    return views


@kernel
def _view_routes(roads: Roads, trips: _Trips, routes: Routes) -> tuple[Views, Ints]:
    views, choice = new_views(len(routes.entry)), np.full(len(routes.entry), -1, np.int64)
    for n, front in enumerate(new_fronts(len(routes.sequence))):
        first, last = trips.start[routes.sequence[n]], routes.start[n + 1] - 1
        fixes = trips.fixes[first : trips.start[routes.sequence[n] + 1]]
        for row in range(routes.start[n], last + 1):
            drive_link(roads.pieces, fixes, front, routes.entry[row])
            view_junction(roads, fixes, first, front, views, row)
            for option in range(OPTIONS * (row < last)):
                if views.entry[row, option] == routes.entry[row + 1]:
                    choice[row], front.turn = option, views.turn[row, option]
        if views.allowed[last, OPTIONS]:
            choice[last] = OPTIONS
    return views, choice


@kernel
def _drive(roads: Roads, trips: _Trips, sequence: Ints, fronts: Rows, entry: Ints) -> Bools:
    """Drive one link of each route, and tell which routes are lost."""
    is_lost = np.empty(len(fronts), np.bool_)
    for n, front in enumerate(fronts):
        fixes = trips.fixes[trips.start[sequence[n]] : trips.start[sequence[n] + 1]]
        drive_link(roads.pieces, fixes, front, entry[n])
        is_lost[n] = front.stalled_m > _LOST_WINDING * _way_m(fixes, front) + _LOST_M
    return is_lost


@kernel
def _view_fronts(roads: Roads, trips: _Trips, sequence: Ints, fronts: Rows) -> Views:
    views = new_views(len(fronts))
    for n, front in enumerate(fronts):
        first, end = trips.start[sequence[n]], trips.start[sequence[n] + 1]
        view_junction(roads, trips.fixes[first:end], first, front, views, n)
    return views


@kernel
def _way_m(fixes: Fixes, front: Any) -> float:
    """Return the distance from the last fix that a route has reached to the next two."""
    way_m = 0.0
    for k in range(max(front.most_reached, 1), min(front.most_reached + 2, len(fixes))):
        way_m += math.hypot(fixes[k].x - fixes[k - 1].x, fixes[k].y - fixes[k - 1].y)
    return way_m


@kernel
def _align_all(roads: Roads, trips: _Trips, routes: Routes) -> Aligned:
    start, reached = np.zeros(len(routes.start), np.int64), np.empty(len(routes.sequence), np.int64)
    pieces = np.empty(0, ARC_PIECE)
    for n, sequence in enumerate(routes.sequence):
        fixes = trips.fixes[trips.start[sequence] : trips.start[sequence + 1]]
        own, reached[n] = align(
            roads.pieces, fixes, routes.entry[routes.start[n] : routes.start[n + 1]]
        )
        pieces, start[n + 1] = appended(pieces, start[n], own)
    return Aligned(routes.sequence, start, pieces[: start[-1]], reached)
