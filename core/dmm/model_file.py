"""A DMM model, and its file."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..base.arrays import Floats
from ..storage.model_files import Format, Tensors, group_of
from .graphs import PASSING_FEATURES, Rivals

# Format 1 was trained and judged with its routes' ends as the network chose them. Formats 1 and 2
# did not read the search's mean path, which weights of zero keep so.
_EARLIER = {1: {"redraws_ends": False, "reads_mean_path": False}, 2: {"reads_mean_path": False}}
FORMAT = Format("dmm", 3, "matcher", "train", _EARLIER)
SHIPPED = Path(__file__).parents[2] / "resources" / "dmm.safetensors"


class CellVectors(NamedTuple):
    """The cells that a model was trained on. They are known by place, because ids change."""

    lonlat: Floats  # (cells, 2)
    azimuth_deg: Floats
    vector: NDArray[np.float32]  # (cells, 64)


@dataclass(frozen=True)
class Model:
    """A trained matcher."""

    hidden_size: int
    architecture: str = "guided"  # or "paper"
    without: list[str] = field(default_factory=list)  # the parts that were left out
    # The slope and the offset, on the logit of a piece's chance.
    calibration: list[float] = field(default_factory=lambda: [1.0, 0.0])
    weights: Tensors = field(default_factory=dict)  # none for a network that is untrained
    cells: CellVectors | None = None
    provenance: list[dict[str, Any]] = field(default_factory=list)  # each training, oldest first
    unfinished: Tensors = field(default_factory=dict)  # what a stopped training needs to go on
    search_share: float = 0.0  # of a piece's chance, that the search's own route decides
    redraws_ends: bool = True  # as the search does
    paths: int = Rivals().paths
    beam: float = Rivals().beam

    @property
    def rivals(self) -> Rivals:
        """How the graphs are made among which it chooses."""
        return Rivals(self.paths, self.beam, forks_at_merges="decoder" in self.without)

    def finished(self, note: dict[str, Any]) -> "Model":
        """Return the model at the end of a training, with the note of that in its provenance."""
        return replace(self, provenance=[*self.provenance, note], unfinished={})


def write_model(model: Model, path: Path) -> None:
    """Write a model, whole or not at all."""
    cells = model.cells._asdict() if model.cells else {}
    groups = {"weights": model.weights, "cells": cells, "unfinished": model.unfinished}
    facts = {name: value for name, value in vars(model).items() if name not in groups}
    FORMAT.write(path, facts, **groups)


def read_model(path: Path) -> Model:
    """Read a model, or say what is wrong with the file."""
    facts, tensors = FORMAT.read(path)
    cells, weights = group_of(tensors, "cells"), group_of(tensors, "weights")
    if not facts.pop("reads_mean_path", True) and facts.get("architecture") != "paper":
        weights["proposed.weight"] = np.zeros((facts["hidden_size"], PASSING_FEATURES), np.float32)
    return Model(
        **facts,
        weights=weights,
        cells=CellVectors(**cells) if cells else None,
        unfinished=group_of(tensors, "unfinished"),
    )
