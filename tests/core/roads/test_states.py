"""Turns and restrictions, checked by driving through the graph of legal moves."""

import pytest

from celltrail.core.roads.turns import TURNS, U_TURNS


def drive(sketch, *junctions):
    """Return the turns and U-turns on the way through these points, or None if it is illegal."""
    _, links, states, _ = sketch.network()
    first, second, *rest = map(sketch.node, junctions)
    [state] = ((links.from_node == first) & (links.to_node == second)).nonzero()[0]
    kinds = []
    for node in rest:
        moves = range(states.start[state], states.start[state + 1])
        moves = [m for m in moves if links.to_node[states.link[states.to[m]]] == node]
        if not moves:
            return None
        state = states.to[moves[0]]
        kinds.append(states.turn[moves[0]])
    return TURNS[kinds].sum(), U_TURNS[kinds].sum()


CENTRE, WEST, EAST, NORTH, SOUTH = (0, 0), (-200, 0), (200, 0), (0, 200), (0, -200)


@pytest.fixture
def arms(sketch):
    return {end: sketch.way(CENTRE, end) for end in (WEST, EAST, NORTH, SOUTH)}


@pytest.mark.parametrize(("end", "expected"), [(EAST, (0, 0)), (NORTH, (1, 0)), (WEST, (0, 1))])
def test_moves_at_a_crossroads(sketch, arms, end, expected):
    assert drive(sketch, WEST, CENTRE, end) == expected


def test_a_bend_is_no_turn(sketch):
    sketch.way(WEST, CENTRE)
    sketch.way(CENTRE, NORTH)
    assert drive(sketch, WEST, CENTRE, NORTH) == (0, 0)


def test_a_roundabout_is_one_turn(sketch):
    ring = [(-20, 0), (0, -20), (20, 0), (0, 20)]
    sketch.way(*ring, ring[0], junction="roundabout")
    for inner, outer in zip(ring, (WEST, SOUTH, EAST, NORTH), strict=True):
        sketch.way(inner, outer)
    assert drive(sketch, WEST, *ring, NORTH) == (1, 0)
    assert drive(sketch, WEST, ring[0], ring[3]) is None


@pytest.fixture
def dual(sketch):
    """A dual carriageway from west to east, crossed by a street."""
    east_bound = sketch.way(WEST, CENTRE, oneway="yes")
    sketch.way(CENTRE, EAST, oneway="yes")
    sketch.way((200, 20), (0, 20), oneway="yes")
    west_bound = sketch.way((0, 20), (-200, 20), oneway="yes")
    sketch.way(SOUTH, CENTRE)
    sketch.way((0, 20), NORTH)
    return east_bound, [sketch.way(CENTRE, (0, 20))], west_bound


def test_reversing_through_a_median_is_one_u_turn(sketch, dual):
    assert drive(sketch, WEST, CENTRE, (0, 20), (-200, 20)) == (0, 1)
    assert drive(sketch, WEST, CENTRE, (0, 20), NORTH) == (1, 0)
    assert drive(sketch, SOUTH, CENTRE, (0, 20), (-200, 20)) == (1, 0)


def test_a_restriction_by_way_of_a_road_binds_only_those_who_come_that_way(sketch, dual):
    sketch.restrict("no_u_turn", *dual)
    assert drive(sketch, WEST, CENTRE, (0, 20), (-200, 20)) is None
    assert drive(sketch, WEST, CENTRE, (0, 20), NORTH)
    assert drive(sketch, SOUTH, CENTRE, (0, 20), (-200, 20))


@pytest.mark.parametrize(
    ("rule", "tags", "open_ends"),
    [
        ("no_left_turn", {}, {EAST, SOUTH, WEST}),
        ("only_left_turn", {}, {NORTH}),
        ("no_left_turn", {"except": "bus;motorcar"}, {NORTH, EAST, SOUTH, WEST}),
        ("no_left_turn_on_red", {}, {NORTH, EAST, SOUTH, WEST}),
    ],
)
def test_restrictions_at_a_node(sketch, arms, rule, tags, open_ends):
    sketch.restrict(rule, arms[WEST], CENTRE, arms[NORTH], **tags)
    assert {end for end in arms if drive(sketch, WEST, CENTRE, end)} == open_ends
    assert all(drive(sketch, SOUTH, CENTRE, end) for end in arms)


def test_a_ban_on_u_turns_leaves_the_way_straight_on(sketch):
    road = sketch.way(WEST, CENTRE, EAST)
    sketch.way(CENTRE, NORTH)
    sketch.restrict("no_u_turn", road, CENTRE, road)
    assert drive(sketch, WEST, CENTRE, WEST) is None
    assert drive(sketch, WEST, CENTRE, EAST) == (0, 0)


def test_a_restriction_onto_a_road_off_the_map_forbids_nothing(sketch, arms):
    sketch.restrict("only_straight_on", arms[WEST], CENTRE, 999)
    assert drive(sketch, WEST, CENTRE, NORTH)
