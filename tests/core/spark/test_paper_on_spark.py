"""The paper's model in Spark's workers."""

import pytest
import torch

import celltrail
from celltrail.core.dmm.model_file import Model, write_model
from celltrail.core.dmm.paper.policy import build_net
from celltrail.core.learning.devices import to_arrays

# Spark leaves its sockets to the garbage collector.
pytestmark = pytest.mark.filterwarnings(
    "ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning"
)


def test_the_papers_model_gives_one_machines_routes(released, tmp_path, assert_same_rows):
    """Untrained weights wander, so any difference in a worker would show in its routes."""
    torch.manual_seed(0)
    weights = to_arrays(build_net(Model(16, "paper")).state_dict())
    write_model(Model(16, "paper", weights=weights), tmp_path / "paper.safetensors")
    files = {"roads": "roads.osm.pbf", "towers": "towers.csv", "records": "records.csv"}
    given = {name: released / file for name, file in files.items()}
    given |= {"model": tmp_path / "paper.safetensors", "coverage": "none"}
    there = celltrail.match(**given, spark="local[1]", out=tmp_path / "routes.gpkg")
    here = celltrail.match(**given)
    assert len(here["routes"])
    assert_same_rows(there, here, tolerance=0.0011)  # a confidence's last digit goes by the batch
