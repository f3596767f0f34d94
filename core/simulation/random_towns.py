"""Invented towns for the shipped weights: their true roads, a faulty map of them, and towers."""

import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from ..base.arrays import Bools, Floats, Ints, ranges_of, starts_of
from ..coverage.learning import Networks, learn_coverage
from ..inputs.records import Batch
from ..inputs.survey import Survey
from ..inputs.towers import Cells
from ..roads.classes import CLASS_NUMBER
from ..roads.network import Network, build_network
from ..roads.osm import read_osm
from ..roads.ways import Ways
from ..tracks.footprints import Coverage, Source
from .carriageways import divided
from .drives import Drive
from .radio import Towers, place_towers
from .scenarios import Scenario, as_batch, log_uniform, radio_near, random_drives
from .spots import Spots
from .town import SITE, write_town

_LADDER = np.array(
    [CLASS_NUMBER[name] for name in ("trunk", "primary", "secondary", "tertiary", "residential")]
)
_DISTRICT_DEG = 0.05
_UNCUT_SHARE = 0.15
_COMMUTE_SHARE = 0.2  # of the scenarios, in which the same few journeys are made again and again
_FORMS = {"with azimuths": 0.3, "without": 0.4, "crowd-sourced": 0.15, "drive test": 0.15}
_SOURCES = {Source.TABLE: 0.35, Source.RECORDS: 0.45, Source.SURVEY: 0.2}  # of coverage
_EARLIER_DRIVES = {Source.RECORDS: (60, 500), Source.SURVEY: (10, 200)}
_ONE_CELL_SHARE = 0.3  # of the networks, whose records name the mast and not its sector
_TEST_DRIVES = 60
_LOG_S = 5.0  # between a survey's rows


class Town(NamedTuple):
    """The roads that drivers use, and the map that the matcher is given."""

    spots: Spots
    mapped: Network


def invented_roads(rng: Generator) -> Ways:
    """Invent a town, stretch it, and vary its streets."""
    with tempfile.TemporaryDirectory() as folder:
        write_town(path := Path(folder, "town.osm.pbf"), rng)
        ways = read_osm(path)
    xy = SITE.to_metres(ways.lon, ways.lat) * log_uniform(rng, 0.7, 2) * rng.uniform(0.85, 1.15, 2)
    lon, lat = SITE.to_degrees(xy).T.copy()
    is_street = ways.road_class == CLASS_NUMBER["residential"]
    one_way = is_street & (rng.random(len(is_street)) < rng.uniform(-0.3, 0.5))
    ways = replace(ways, lon=lon, lat=lat, backward_kmh=np.where(one_way, 0.0, ways.backward_kmh))
    ways = _without(ways, is_street, rng.uniform(0, 0.4), rng)
    return _reclassed(_with_medians(ways, rng), rng.uniform(0, 0.6), rng)


def random_town(ways: Ways, rng: Generator) -> Town:
    """Make a town of these roads, whose map lacks some and has others in the wrong class."""
    faulty = _without(ways, ways.road_class >= CLASS_NUMBER["tertiary"], rng.uniform(0, 0.02), rng)
    mapped = build_network(_reclassed(faulty, rng.uniform(0, 0.1), rng))
    return Town(Spots(build_network(ways, mapped.projection)), mapped)


def random_scenario(town: Town, rng: Generator) -> Scenario:
    """Give a town towers and radio, and a table of them in one of the forms that people have."""
    sectors = 1 if rng.random() < _ONE_CELL_SHARE else 3
    xy, azimuth_deg = place_towers(town.spots, rng, log_uniform(rng, 110, 650), sectors)
    # A table can hold the masts of other operators and bands, which never serve these phones.
    share = rng.choice([1, rng.uniform(0.25, 1)])
    serves = np.repeat(rng.random(len(xy) // sectors) < share, sectors)
    cell = np.flatnonzero(serves)
    radio = radio_near(Towers(xy[cell], azimuth_deg[cell]), _per_min(rng), rng)
    form = rng.choice(list(_FORMS), p=list(_FORMS.values()))
    journeys = partial(_journeys, town.spots)
    if form == "drive test" or rng.random() < _COMMUTE_SHARE:
        journeys = partial(_repeated, journeys(rng, int(log_uniform(rng, 5, 100))))

    listed = rng.random(len(xy)) > rng.uniform(-0.5, 0.1 if form == "with azimuths" else 0.3)
    if form in ("crowd-sourced", "drive test"):
        is_driven = form == "drive test"
        at = (
            _logged(random_drives(town.spots, journeys, rng, _TEST_DRIVES))
            if is_driven
            else _passers_by(town.spots, len(cell), rng)
        )
        heard = cell[radio.serving(at, rng)]
        count = np.bincount(heard, None, len(xy))[:, None]
        sums = np.column_stack([np.bincount(heard, axis, len(xy)) for axis in at.T])
        xy = np.where(count > 0, sums / count.clip(1), xy)
        xy = rng.normal(xy, 10 if is_driven else rng.uniform(20, 150))
        listed &= (count[:, 0] > 0) | ~serves
    if form != "with azimuths":
        azimuth_deg = np.full(len(xy), np.nan)
    lon, lat = np.where(listed, town.mapped.projection.to_degrees(xy).T, np.nan)
    table = Coverage.of_table(Cells(None, lon, lat, azimuth_deg, np.full(len(xy), np.nan)), serves)
    return Scenario(town.spots, lambda rng: radio, cell, table, journeys, _UNCUT_SHARE)


def with_random_coverage(scenario: Scenario, town: Town, rng: Generator) -> Scenario:
    """Leave the table as it is, or learn coverage from earlier trips or a survey, few or many."""
    source, table = rng.choice(list(_SOURCES), p=list(_SOURCES.values())), scenario.coverage
    if source == Source.TABLE:
        return scenario
    radio = scenario.radio(rng)
    count = int(log_uniform(rng, *_EARLIER_DRIVES[source]))
    drives = random_drives(town.spots, scenario.journeys, rng, count)
    if source == Source.RECORDS:
        sample = as_batch(scenario, [radio.records([drive], [], rng) for drive in drives])
        learned = learn_coverage(table, sample, roads=Networks(town.mapped, threads=1))
    else:
        at = _logged(drives)
        time_s = np.arange(len(at), dtype=float) * _LOG_S
        cell = scenario.cell[radio.serving(at, rng)]
        lon, lat = town.mapped.projection.to_degrees(at).T
        survey = Survey("survey", table.table, time_s, cell, lon, lat, {}, {})
        learned = learn_coverage(table, Batch.empty(), survey=survey)
    return scenario._replace(coverage=learned)


def _logged(drives: list[Drive]) -> Floats:
    """Return where a receiver in the car logs its position, drive after drive."""
    return np.vstack([d.position(np.arange(d.time_s[0], d.time_s[-1], _LOG_S)) for d in drives])


def _with_medians(ways: Ways, rng: Generator) -> Ways:
    """Divide the two-way roads down to some class."""
    lowest = rng.choice(_LADDER[:-1], p=[0.1, 0.15, 0.35, 0.4])
    which = (ways.road_class <= lowest) & (ways.backward_kmh != 0)
    is_gap = rng.random(len(which)) < rng.uniform(0.2, 1)
    return divided(ways, which, rng.uniform(5, 18), is_gap, SITE)


def _without(ways: Ways, among: Bools, share: float, rng: Generator) -> Ways:
    kept = np.flatnonzero(~among | (rng.random(len(among)) > share))
    sizes = np.diff(ways.start)[kept]
    vertex = ranges_of(ways.start[kept], sizes)
    of_ways = "first_vertex", "road_class", "forward_kmh", "backward_kmh", "roundabout"
    own = {name: getattr(ways, name)[kept] for name in of_ways}
    own |= {name: getattr(ways, name)[vertex] for name in ("node", "lon", "lat")}
    own["name"] = ways.name and ways.name.take(kept)
    return replace(ways, source_id=ways.source_id.take(kept), start=starts_of(sizes), **own)


def _reclassed(ways: Ways, share: float, rng: Generator) -> Ways:
    """Move some roads up or down a class: those of one class and district together."""
    first = ways.start[:-1]
    district = np.column_stack([ways.lon[first], ways.lat[first]]) // _DISTRICT_DEG
    group = np.unique(np.c_[district, ways.road_class], axis=0, return_inverse=True)[1]
    step = rng.choice([-1, 0, 1], len(group), p=[share / 2, 1 - share, share / 2])[group]
    on_ladder = ways.road_class[:, None] == _LADDER
    moved = _LADDER[(on_ladder.argmax(1) + step).clip(0, len(_LADDER) - 1)]
    road_class = np.where(on_ladder.any(1), moved, ways.road_class).astype(ways.road_class.dtype)
    return replace(ways, road_class=road_class)


def _passers_by(spots: Spots, cells: int, rng: Generator) -> Floats:
    """Draw a few places for each cell, from which a crowd-sourced table has heard of it."""
    return spots.xy[_drawn(1 + 5.0 * spots.on_main_road, int(rng.integers(3, 15)) * cells, rng)]


def _repeated(journeys: Ints, rng: Generator, count: int) -> Ints:
    return rng.permuted(rng.choice(journeys, count), axis=1)


def _journeys(spots: Spots, rng: Generator, count: int) -> Ints:
    """Draw origins and destinations. In some rounds they are mostly on main roads."""
    weight = spots.density * (1 + log_uniform(rng, 0.3, 50) * spots.on_main_road)
    origin, choices = _drawn(weight, count, rng), _drawn(weight, 8 * count, rng).reshape(count, 8)
    distance_m = np.linalg.norm(spots.xy[choices] - spots.xy[origin, None], axis=2)
    nearest = np.abs(distance_m - rng.lognormal(np.log(7000), 0.5, (count, 1))).argmin(1)
    return np.column_stack([origin, choices[np.arange(count), nearest]])


def _drawn(weight: Floats, count: int, rng: Generator) -> Ints:
    return rng.choice(len(weight), count, p=weight / weight.sum())


def _per_min(rng: Generator) -> tuple[float, float]:
    return (1.5, 10.0) if rng.random() < 0.2 else (0.2, 1.4)
