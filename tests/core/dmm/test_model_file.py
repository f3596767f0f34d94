import json

import numpy as np
import pytest
from safetensors import safe_open

from celltrail import InputError
from celltrail.core.dmm import model_file
from celltrail.core.dmm.model_file import SHIPPED, Model, read_model, write_model


@pytest.fixture
def path(tmp_path):
    weights = {"w": np.arange(99.0)}
    model = Model(8, "guided", ["attention"], [0.7, 0.1], weights, provenance=[{"steps": 3}])
    write_model(model, tmp_path / "m.safetensors")
    return tmp_path / "m.safetensors"


def test_a_model_is_read_as_it_was_written(path):
    model = read_model(path)
    assert (model.hidden_size, model.without, model.calibration) == (8, ["attention"], [0.7, 0.1])
    assert model.weights["w"].tolist() == list(range(99))
    assert model.provenance == [{"steps": 3}]


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[:-40],
        lambda data: data[:-9] + bytes([data[-9] ^ 1]) + data[-8:],
        lambda data: data.replace(b"0.7", b"0.9"),
        lambda data: b"trip_id,time\n1,2\n",
    ],
    ids=["empty", "cut short", "one bit", "one setting", "another kind of file"],
)
def test_damage_is_named(path, damage):
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(InputError, match=r"m\.safetensors is damaged"):
        read_model(path)


@pytest.mark.parametrize(("version", "cure"), [(99, "Upgrade"), (0, "no release.*Run train again")])
def test_a_format_that_is_later_or_was_never_released_is_refused(path, monkeypatch, version, cure):
    with monkeypatch.context() as patch:
        patch.setattr(model_file, "FORMAT", model_file.FORMAT._replace(version=version))
        write_model(Model(8), path)
    with pytest.raises(InputError, match=cure):
        read_model(path)


def test_format_1_is_read_as_the_matcher_that_it_was_and_is_stored_as_that(released, tmp_path):
    old = read_model(released / "dmm.safetensors")
    assert (old.architecture, old.search_share, old.redraws_ends) == ("guided", 0, False)
    write_model(old, tmp_path / "m.safetensors")
    with safe_open(tmp_path / "m.safetensors", "numpy") as file:
        assert json.loads(file.metadata()["celltrail"])["format_version"] == 3
    np.testing.assert_equal(vars(read_model(tmp_path / "m.safetensors")), vars(old))


def test_the_shipped_model_is_small_and_knows_only_invented_towns():
    model = read_model(SHIPPED)
    assert SHIPPED.stat().st_size < 5e6
    assert model.cells is None
    assert [list(note["trips"]) for note in model.provenance] == [["invented towns"]]
