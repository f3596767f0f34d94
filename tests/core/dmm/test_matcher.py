from dataclasses import replace

import numpy as np
import pytest
import torch

import celltrail
from celltrail.core.base.globe import to_space
from celltrail.core.dmm.graphs import Rivals
from celltrail.core.dmm.model_file import SHIPPED, Model, read_model, write_model
from celltrail.core.dmm.policy import Policy
from celltrail.core.dmm.proposer import towers_as_served
from celltrail.core.dmm.training.pretrain import invented_examples
from celltrail.core.inputs.towers import Cells
from celltrail.core.learning.devices import CPU
from celltrail.core.tracks.footprints import Coverage, Source


def test_the_larger_the_searchs_share_the_more_of_its_route_is_kept(town_examples):
    graphs = town_examples.graphs
    best = graphs.arc_pieces["length_m"] * graphs.arc_pieces["is_best"]

    def kept(search_share):
        torch.manual_seed(0)
        aimless = Model(16, without=["search-features"], search_share=search_share)
        paths = Policy(aimless, np.zeros((1, 64), np.float32), CPU).predict(graphs).paths
        piece = graphs.last_of_piece()
        return paths.sums(graphs, np.bincount(piece, best)[piece])[1].sum() / best.sum()

    assert kept(0) < kept(0.3) < kept(1)
    assert kept(1) > 0.98


def test_forks_at_merges_spare_pieces_and_change_no_route(released, monkeypatch):
    monkeypatch.setattr("celltrail.core.dmm.policy._RETRIES", 0)  # those go by the arcs' own pieces
    # A model that does not read the mean path, in which arcs that have merged would count twice.
    model = replace(read_model(released / "dmm.safetensors"), without=["decoder"])
    policy = Policy(model, np.zeros((1, 64), np.float32), CPU)
    plain, lean = (
        invented_examples(np.random.default_rng(3), 1, Rivals(forks_at_merges=at_merges)).graphs
        for at_merges in (False, True)
    )
    assert len(lean.arc_pieces) < 0.7 * len(plain.arc_pieces)
    plain, lean = map(policy.predict, (plain, lean))
    assert np.array_equal(plain.pieces["piece"], lean.pieces["piece"])


def test_redrawn_ends_make_routes_as_long_as_the_searchs(town, tmp_path):
    files = {"roads": "roads.osm.pbf", "towers": "towers.csv", "records": "records.csv"}
    given = {name: town / file for name, file in files.items()} | {"coverage": "none"}

    def length_m(redraws_ends):
        write_model(replace(read_model(SHIPPED), redraws_ends=redraws_ends), tmp_path / "m")
        return celltrail.match(**given, model=tmp_path / "m")["routes"].length_m.sum()

    search_m = celltrail.match(**given, method="search")["routes"].length_m.sum()
    assert length_m(False) * 1.02 < length_m(True) == pytest.approx(search_m, rel=0.03)


def test_a_learned_cell_without_an_azimuth_is_shown_amid_its_footprint():
    lon, azimuth_deg = np.array([0, 0.01, 0.02]), np.array([np.nan, 90, np.nan])
    cells = Cells(None, lon, np.zeros(3), azimuth_deg, np.full(3, np.nan))
    table = Coverage.of_table(cells, np.ones(3, bool))
    table.footprints.point[:2] = to_space(lon[:2], np.full(2, 0.002))
    learned = replace(table, source=np.array([Source.RECORDS, Source.RECORDS, Source.TABLE]))
    towers = towers_as_served(learned)
    assert towers.lat == pytest.approx([0.002, 0, 0], abs=1e-6)
    assert towers.azimuth_deg[1] == 90
