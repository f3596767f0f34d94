import pytest

import celltrail


def clean(sketch, xs, seconds):
    """Return the cells of the records that are kept, and the count of the others."""
    result = celltrail.stays(**sketch.tables([(x, 0) for x in xs], seconds, user_id="u"))
    kept = [int(cell.split("/")[0]) for cell in result["records"].cell_id]
    assert len(kept) + sum(result.summary["set_aside"].values()) == len(xs)
    return kept, result.summary["set_aside"]


@pytest.mark.parametrize("position", [0, 2, 4])
def test_a_record_20_km_off_goes_wherever_it_stands(sketch, position):
    xs = [0, 500, 1000, 1500]
    given = [*xs[:position], 20000, *xs[position:]]
    assert clean(sketch, given, 60) == (xs, {"impossible jump": 1})


def test_a_jump_that_many_records_bear_out_stands(sketch):
    xs = [0] * 5 + [900_000] * 5
    assert clean(sketch, xs, 600) == (xs, {})


def test_of_two_records_at_one_time_the_one_on_the_way_is_kept(sketch):
    kept, counts = clean(sketch, [0, -900, 500, 1000], [0, 60, 60, 120])
    assert (kept, counts) == ([0, 500, 1000], {"same time as another record": 1})


def test_duplicates_are_counted(sketch):
    assert clean(sketch, [0, 0, 500], [0, 0, 60]) == ([0, 500], {"duplicate": 1})


def test_only_a_brief_flip_is_ping_pong(sketch):
    assert clean(sketch, [0, 500, 500, 0], 8) == ([0, 0], {"ping-pong": 2})
    assert clean(sketch, [0, 500, 0], 100) == ([0, 500, 0], {})
