import pytest

import celltrail
from celltrail.core.dmm.training import fitting

SEARCHES = {"before": "search", "after": "search", "before_turn_penalty": 0}


@pytest.fixture(scope="module")
def given(mixed_town):
    names = {"roads": "roads.osm.pbf", "towers": "towers.csv", "records": "records.csv"}
    return {name: mixed_town / file for name, file in names.items()}


@pytest.fixture(scope="module")
def matched(given):
    result = celltrail.match(**given, method="search")
    assert min(result.summary["modes"][mode] for mode in ("road", "rail", "walk")) > 5
    return result


def test_compare_and_sweep_take_the_trips_that_match_puts_on_roads(given, matched):
    routes = matched["routes"].query("mode == 'road'")
    compared = celltrail.compare(**given, **SEARCHES).summary
    assert compared["totals"]["after"]["routes"] == routes.trip_id.nunique()
    assert compared["trips"] + compared["not_by_road"] == matched.summary["trips"]
    swept = celltrail.sweep(**given, matcher="search", turn_penalties="10", u_turn_penalties="40")
    assert swept.summary["not_by_road"] == compared["not_by_road"]
    assert swept["sweep"].routes[0] <= routes.trip_id.nunique()


@pytest.mark.parametrize("job", [celltrail.train, celltrail.refine])
def test_no_ride_or_walk_is_learned_from(given, matched, job, tmp_path, monkeypatch):
    def stop(splits, *_):
        raise StopIteration({trip for own in splits for trip in own.trips.trip_id.to_pylist()})

    monkeypatch.setattr(fitting, "Datasets", stop)
    with pytest.raises(StopIteration) as stopped:
        job(**given, out=tmp_path / "model.safetensors")
    modes = matched["trips"].set_index("trip_id")["mode"][list(stopped.value.value)]
    assert not {"rail", "walk"} & set(modes)
    assert (modes == "road").sum() >= 0.95 * matched.summary["modes"]["road"]


def test_walks_alone_are_nothing_to_compare(sketch):
    sketch.grid(5)
    tables = sketch.tables([(200 * n, 0) for n in range(10)], 170, trip_id="t")
    with pytest.raises(celltrail.InputError, match="only rides and walks"):
        celltrail.compare(roads=sketch.file(), **tables, **SEARCHES)
