"""Learning coverage: from the table, the trips alone, the trips on the roads, and a survey."""

from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.spatial import KDTree

from ..base.arrays import Bools, Floats, Ints, owners_of
from ..base.globe import chords_m, to_degrees, to_space
from ..base.options import MatchOptions
from ..base.projection import Projection
from ..inputs.records import Batch, sample_keys
from ..inputs.survey import Survey
from ..inputs.towers import Cells
from ..tracks.footprints import (
    Coverage,
    Footprints,
    Source,
    aims_deg,
    cell_footprints,
    distinct_towers,
)
from ..tracks.segmentation import segment_tracks
from ..tracks.stays import StayRules
from .estimate import Prior, estimate, table_is_better
from .lost_cells import FAR_SIGMAS, with_lost_cells_found
from .neighbours import evidence_between
from .privacy import passed_by_many, persons_of
from .survey import near_rests, survey_agrees, with_survey
from .visits import Areas, CellVisits, Evidence

if TYPE_CHECKING:
    from ..roads.network import Network
    from ..roads.railway import Railway

DECIMALS = 6  # of a degree. Learned places are rounded as they are stored, so a file gives the same
_FEWEST_TRIPS = 30  # fewer seldom share a cell, so they have nothing to tell each other
_ROUNDS = 2  # without roads. More change nothing that can be measured
_MATCHED_TRIPS = 2000  # roads help where trips are few, and matching is most of the cost
_BETWEEN_SHARE = 0.5  # the weight left to the first guess of a visit that is also on a route
# A table's usual error along each axis, in sigmas. Without an azimuth, it misses a sector's shift.
_DOUBT_AIMED = 0.6
_DOUBT_UNAIMED = 1.5
_STRAY_SIGMAS = 2.0  # a route further than this from a cell says ever less about it
_AROUND_M = 3000.0  # cells so near to those in use have a part in their neighbours' estimates
_MAP_M = 2e7  # stands for a position that the map cannot show


class Networks(NamedTuple):
    """Where trips can be matched, and on how many threads."""

    network: "Network"
    threads: int
    railway: "Railway | None" = None


def learn_coverage(
    table: Coverage,
    sample: Batch,
    rules: StayRules | None = None,
    roads: Networks | None = None,
    survey: Survey | None = None,
    is_public: bool = False,
) -> Coverage:
    """Learn from whole tracks in any order. `rules` cut them at stays, unless they are trips.

    Users are always guarded. Trips that name none are only if the coverage `is_public`, since
    telling them apart by their ends costs cells, and any other result holds the trips themselves.
    """
    trips = _trips(sample, table.footprints, rules)
    has_trips = len(trips.track_id) >= _FEWEST_TRIPS
    if not table.used.any() or not (has_trips or survey):
        return table
    plane = roads.network.projection if roads else _plane(table)
    given = areas = _areas(table, plane)
    surveyed, seen = np.zeros_like(table.evidence), np.zeros_like(table.evidence)
    if has_trips:
        areas, seen = _with_trips(table, given, trips, roads, is_public)
    if survey:
        xy = plane.to_metres(survey.lon, survey.lat)
        if not survey_agrees(survey.cell, xy, given, areas):
            areas = _beyond_doubt(given, areas)
        seen *= (areas.xy != given.xy).any(axis=1)
        areas, surveyed = with_survey(areas, seen, survey.time_s, survey.cell, xy)

    learned = np.isfinite(areas.sigma_m) & (areas.xy != given.xy).any(axis=1)
    footprints = Footprints(*(column.copy() for column in table.footprints))
    footprints.point[learned] = to_space(*plane.to_degrees(areas.xy[learned]).round(DECIMALS).T)
    footprints.sigma_m[learned] = areas.sigma_m[learned].round(1)
    source = np.select([surveyed > 0, learned], [Source.SURVEY, Source.RECORDS], Source.TABLE)
    evidence = (surveyed + seen) * learned
    return with_lost_marked(
        replace(table, footprints=footprints, source=source, evidence=evidence), table
    )


def with_lost_marked(learned: Coverage, table: Coverage) -> Coverage:
    """Note which of the named cells the table lacks, or has kilometres from where they serve."""
    off_m = chords_m(learned.footprints.point, table.footprints.point)
    is_near = off_m <= FAR_SIGMAS * np.fmin(table.footprints.sigma_m, learned.footprints.sigma_m)
    return replace(learned, was_lost=learned.is_learned & table.named & ~is_near)


def without_rests(survey: Survey) -> Survey:
    """Set aside the rows near where a phone stood still or its log paused: those may be homes."""
    if not len(survey.cell):
        return survey
    xy = Projection.around(survey.lon, survey.lat).to_metres(survey.lon, survey.lat)
    is_near = near_rests(survey.time_s, survey.cell, xy)
    time_s, lon, lat = (column[~is_near] for column in (survey.time_s, survey.lon, survey.lat))
    counted = {"near a stop, or a pause in the log": int(is_near.sum())} if is_near.any() else {}
    set_aside, cell = survey.set_aside | counted, survey.cell[~is_near]
    return survey._replace(time_s=time_s, cell=cell, lon=lon, lat=lat, set_aside=set_aside)


def _plane(table: Coverage) -> Projection:
    return Projection.around(table.table.lon[table.used], table.table.lat[table.used])


def _areas(table: Coverage, plane: Projection) -> Areas:
    """Return what the table says of the cells in use, and of those around them."""
    cells = table.table
    tower, used = to_space(cells.lon, cells.lat), table.used
    low, high = tower[used].min(axis=0) - _AROUND_M, tower[used].max(axis=0) + _AROUND_M
    point, sigma_m = cell_footprints(cells, ((low <= tower) & (tower <= high)).all(axis=1))
    xy, placed = np.full((len(used), 2), np.nan), np.isfinite(sigma_m)
    xy[placed] = plane.to_metres(*to_degrees(point[placed])).clip(-_MAP_M, _MAP_M)
    doubt = np.where(np.isfinite(aims_deg(cells)), _DOUBT_AIMED, _DOUBT_UNAIMED)
    return Areas(xy, sigma_m, doubt * sigma_m)


def _with_trips(
    table: Coverage, known: Areas, trips: Batch, roads: Networks | None, is_public: bool
) -> tuple[Areas, Ints]:
    """Place the visits by the cells and the cells by the visits, in turn. Count each cell's too.

    Each round starts from the same prior, so no evidence counts twice. Roads come in only once:
    a route follows the cells that it was matched to, so a second match would confirm the first.
    """
    visits = CellVisits.of(trips)
    may_move = np.ones_like(table.named)
    if is_public or not trips.user_id.null_count:
        may_move = passed_by_many(trips, visits, len(may_move))
    areas, was_lost = with_lost_cells_found(visits, known, may_move)
    from_table = np.isfinite(known.sigma_m) & ~was_lost
    is_unaimed = from_table & np.isnan(aims_deg(table.table))
    prior = Prior(areas, from_table, is_unaimed, _masts(table, is_unaimed))
    trips = trips.only(np.isfinite(areas.sigma_m)[trips.cell])
    visits = CellVisits.of(trips)
    for number in range(_ROUNDS):
        between = evidence_between(visits, areas)
        between = between.take(may_move[between.cell])
        seen = np.bincount(between.cell, minlength=len(may_move))
        if not number and table_is_better(prior, between, persons_of(trips)[between.trip]):
            return _beyond_doubt(known, prior.areas), seen
        areas = estimate(prior, between)
    if not (roads and (on_routes := _on_routes(trips, table.table, areas, roads))):
        return areas, seen
    on_routes = on_routes.take(may_move[on_routes.cell])
    if not _roads_agree(on_routes, prior.areas, areas):
        return _beyond_doubt(known, prior.areas), seen
    share = np.where(between.trip < _MATCHED_TRIPS, _BETWEEN_SHARE, 1.0)
    between = between._replace(weight=share * between.weight)
    return estimate(prior, Evidence.joined([between, on_routes])), seen


def _roads_agree(on_routes: Evidence, before: Areas, after: Areas) -> bool:
    """Test moves on what they have not seen: they must bring the cells nearer to the routes.

    The routes were matched to the moved cells. If even they pass nearer to the table's, then the
    table holds the cells' true centres, and the moves are only the guesses' own bias.
    """
    cell, across = on_routes.cell, on_routes.heading[:, ::-1] * [-1, 1]
    was_m, is_m = (((on_routes.xy - own.xy[cell]) * across).sum(axis=1) for own in (before, after))
    miss_m2 = np.square([was_m, is_m]) + (_STRAY_SIGMAS * before.sigma_m[cell]) ** 2
    weight = on_routes.weight / np.sqrt(np.bincount(cell)[cell])  # a busy cell is still one cell
    return bool(weight @ np.log(miss_m2[0] / miss_m2[1]) >= 0)  # by Student's t


def _beyond_doubt(known: Areas, found: Areas) -> Areas:
    """Return a good table with only its missing cells added, and those that are far out indeed."""
    is_sound = np.hypot(*(found.xy - known.xy).T) <= 2 * FAR_SIGMAS * known.sigma_m
    areas = found.copy()
    for column, own in zip(areas, known, strict=True):
        column[is_sound] = own[is_sound]
    return areas


def _on_routes(trips: Batch, cells: Cells, areas: Areas, roads: Networks) -> Evidence | None:
    """Place the drives' visits on the roads, and the rides' on the tracks. Walks have no route."""
    from ..modes.learning import fit_modes  # which `stays` does not load otherwise
    from ..modes.rides import RailSearch
    from ..search.matcher import Search
    from .on_routes import evidence_on_routes

    network, some = roads.network, trips.take(np.arange(min(len(trips.track_id), _MATCHED_TRIPS)))
    point = to_space(*network.projection.to_degrees(np.nan_to_num(areas.xy)).T)
    cleaned = segment_tracks(some, Footprints(point, areas.sigma_m), None).trips
    fit, choices = fit_modes(cleaned, network, roads.railway, cells, roads.threads)
    drives, options = choices.drives(cleaned), MatchOptions(threads=roads.threads)
    routed = [(network.links, Search(network, options).match(drives))]
    if roads.railway:
        rail = RailSearch(roads.railway, fit.indoors, options)
        routed.append((rail.links, rail.match(cleaned, choices)))
    visits = CellVisits.of(some)
    found = [evidence_on_routes(*own, visits, areas) for own in routed if len(own[1].routes)]
    return Evidence.joined(found) if found else None


def _masts(table: Coverage, may_share: Bools) -> Ints:
    """Number the cells' towers. A cell that may not share one has a number of its own."""
    mast, cells = np.arange(len(may_share)), table.table
    if may_share.any():
        tower: Floats = to_space(cells.lon[may_share], cells.lat[may_share])
        mast[may_share] = len(mast) + KDTree(tower[distinct_towers(tower)]).query(tower)[1]
    return mast


def _trips(sample: Batch, table: Footprints, rules: StayRules | None) -> Batch:
    """Return trips as tracks, in the order of their keys, with every record of their time.

    Cleaning would drop just the records that tell most: those of lost cells, and ping-pong.
    """
    sample = sample.take(np.argsort(sample_keys(sample.track_id), kind="stable"))
    if rules is not None:
        trips = segment_tracks(sample, table, rules).trips
        drives = np.flatnonzero(trips.outcome == 0)
        track, (from_s, to_s) = trips.track[drives], trips.periods_s()
        moments = owners_of(sample.start) + 1j * sample.time_s  # sorted by track, then by time
        first = np.searchsorted(moments, track + 1j * from_s[drives])
        end = np.searchsorted(moments, track + 1j * to_s[drives], "right")
        sample = sample.stretches(track, first, end)
    return sample.take(np.flatnonzero(np.diff(sample.start) > 2))
