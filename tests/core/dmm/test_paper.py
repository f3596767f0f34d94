"""The paper's own model, on maps drawn in metres."""

from itertools import islice, repeat

import numpy as np
import pytest
import torch

from celltrail.core.dmm.model_file import Model, write_model
from celltrail.core.dmm.paper.credit import credit_forks
from celltrail.core.dmm.paper.decoding import Chooser, Decoding, Drawn, Routes
from celltrail.core.dmm.paper.junctions import road_keys
from celltrail.core.dmm.paper.policy import PaperPolicy
from celltrail.core.dmm.paper.sequences import SequenceReader
from celltrail.core.dmm.rewards import OFFSET, U_TURN_COUNT, RewardWeights
from celltrail.core.dmm.training.learner import Objective
from celltrail.core.dmm.training.paper import PaperReinforce, with_roads
from celltrail.core.inputs.records import open_records
from celltrail.core.jobs.settings import check
from celltrail.core.learning.devices import CPU
from celltrail.core.parameters import REFINE
from celltrail.core.tracks.footprints import Coverage
from celltrail.core.tracks.segmentation import TripSegmenter


def untrained(sketch, points):
    """Return a model, what makes its policy, and the trip's sequence."""
    torch.manual_seed(0)
    settings = check(REFINE, sketch.tables(points, 80, trip_id="t") | {"out": "m"})
    network = sketch.network()
    with open_records(settings.record_source) as records:
        cells = records.cells, records.info.used
        segmenter = TripSegmenter(records.info, settings.stay_options, Coverage.of_table(*cells))
        trips = segmenter.segment(next(records.batches(100))).trips
    model, vectors = with_roads(Model(16, "paper"), network, *cells), np.zeros((99, 64), np.float32)
    sequences = SequenceReader(network, *cells).read(trips)[0]._replace(label=np.zeros((0, 2)))
    return model, lambda: PaperPolicy(model, vectors, CPU, network), sequences


@pytest.fixture
def spur(sketch):
    sketch.way((0, 0), (1000, 0), (2000, 0), highway="secondary")
    sketch.way((1000, 0), (1000, 300))
    return sketch


@torch.no_grad()
def test_routes_are_drawn_as_often_as_their_choices_and_teacher_forcing_say(spur):
    _, new_policy, sequences = untrained(spur, [(100, 0), (1900, 0)])
    policy, count = new_policy(), 3000
    for parameter in policy.net.parameters():
        parameter += 0.2 * torch.randn_like(parameter)
    decoding = Decoding(policy.roads, sequences)
    prompt = decoding.prompt()
    memory = policy.encode(prompt)
    drawn = decoding.draw(policy.net, memory, prompt.starts, Chooser(count, 1.0, is_even=False))
    routes, made = drawn.routes, drawn.choices(np.arange(len(drawn.choice)))
    paths = [tuple(own) for own in np.split(routes.entry, routes.start[1:-1])]
    for each in (
        policy.net.log_likelihood(memory, prompt.starts, decoding.forced(routes)).numpy(),
        policy.net.log_chances(memory, prompt.starts, made).numpy(),
    ):
        chance = np.exp(each[:count] + np.add.reduceat(each[count:], routes.start[:-1]))
        for path in sorted(set(paths), key=paths.count)[-3:]:
            assert paths.count(path) / count == pytest.approx(chance[paths.index(path)], rel=0.25)
    assert len(made.state) < len(made.choice) / 20  # the routes share their junctions


def test_a_choice_answers_only_for_the_way_to_where_the_routes_meet(sketch):
    """Two bypasses in a row, 400 and 800 m longer. One route takes both, and the other neither."""
    sketch.way(*((x, 0) for x in (0, 500, 1000, 1500, 2000, 2500)), oneway="yes")
    sketch.way((500, 0), (500, 200), (1000, 200), (1000, 0), oneway="yes")
    sketch.way((1500, 0), (1500, 400), (2000, 400), (2000, 0), oneway="yes")
    _, new_policy, sequences = untrained(sketch, [(100, 0), (2400, 0)])
    roads = new_policy().roads
    entry = np.flatnonzero(roads.pieces.from_m == 0)
    first = roads.pieces.piece[entry]
    turns_off = abs(first["dy"]) > abs(first["dx"])
    main, bypass = (entry[own][np.argsort(first["x"][own])] for own in (~turns_off, turns_off))
    long_way = [main[0], bypass[0], main[2], bypass[1], main[4]]
    routes = Routes(np.zeros(2, int), np.array([0, 5, 10]), np.r_[main, long_way])
    aligned = Decoding(roads, sequences).aligned(routes)
    choice, visit = (
        np.array([0, 0, 0, 0, 5, 1, 0, 1, 0, 5]),
        np.array([1, 2, 3, 4, 5, 1, 6, 3, 7, 5]),
    )
    drawn = Drawn(routes, np.zeros(2, int), choice, visit, None)
    forks = credit_forks(roads.pieces, drawn, aligned, aligned.pieces["length_m"][:, None])
    assert forks.junction.tolist() == [0, 2, 5, 7]
    longer_m = forks.sums[:, 0] - aligned.pieces["length_m"].sum() / 2
    assert longer_m == pytest.approx([0, 0, -200, -400, 200, 400], abs=3)


def test_an_untrained_decoder_loses_the_trip_and_begins_again(sketch, tmp_path):
    sketch.grid(12)
    points = [(500 * n, 500 * (n // 2)) for n in range(12)]
    write_model(untrained(sketch, points)[0], tmp_path / "m.safetensors")
    result = sketch.match(points, 50, method="dmm", model=tmp_path / "m.safetensors")
    assert result.summary["routes_leaving_map"] == 1
    assert len(result["routes"]) > 1


def test_rewards_alone_teach_an_untrained_decoder_the_way(spur):
    model, new_policy, sequences = untrained(spur, [(100, 0), (1000, 50), (1900, 0)])
    objective = Objective(RewardWeights(1, 0, 0.5, 0), 0, 32, 0)
    learner = PaperReinforce(model, new_policy(), new_policy(), objective)
    before = learner.score(sequences)
    for batch in islice(learner.batches(repeat(sequences)), 40):
        learner.learn(batch, 0.01)
    terms = learner.measure(learner.policy, sequences).terms[0]
    assert terms[U_TURN_COUNT] == 0
    assert terms[OFFSET] < 1.5
    assert learner.score(sequences) > before


def test_only_main_roads_have_vectors_and_keep_them_on_a_larger_map(spur):
    model, new_policy, _ = untrained(spur, [(100, 0), (1900, 0)])
    links = new_policy().network.links
    assert sorted(road_keys(links)[links.length_m > 500]) == model.weights["road_keys"].tolist()
    model.weights["road_vectors"][1:] = 1

    spur.way((2000, 0), (3000, 0), highway="primary")
    settings = check(REFINE, spur.tables([(100, 0), (1900, 0)], trip_id="t") | {"out": "m"})
    with open_records(settings.record_source) as records:
        weights = with_roads(model, spur.network(), records.cells, records.info.used).weights
    is_old = np.isin(weights["road_keys"], model.weights["road_keys"])
    assert is_old.sum() == 4 == len(is_old) - 2
    assert weights["road_vectors"][1:, 0].tolist() == is_old.tolist()


@pytest.mark.parametrize("way", [[], [(800, 0), (800, 200), (1200, 200), (1200, 0)]])
def test_the_reward_for_overlap_teaches_either_of_two_ways(sketch, way):
    sketch.way((0, 0), (800, 0), (1200, 0), (2000, 0), oneway="yes")
    sketch.way((800, 0), (800, 200), (1200, 200), (1200, 0), oneway="yes")
    model, new_policy, sequences = untrained(sketch, [(100, 0), (1000, 100), (1900, 0)])
    line = np.array([(100, 0), *way, (1900, 0)]) + new_policy().network.links.xy.min(0)
    sequences = sequences._replace(label=line)
    sequences.sizes[:, 1] = len(line)
    objective = Objective(RewardWeights(0, 0, 0, 0), 1, 16, 0)
    learner = PaperReinforce(model, new_policy(), new_policy(), objective)
    for batch in islice(learner.batches(repeat(sequences)), 30):
        learner.learn(batch, 0.01)
    assert learner.measure(learner.policy, sequences).overlap[0] > 0.9  # the other way has 0.7
