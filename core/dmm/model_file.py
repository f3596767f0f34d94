"""Model files: safetensors, with the settings and the provenance as JSON in their header."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from ..arrays import Floats
from ..errors import InputError
from ..outputs import whole_file

FORMAT_VERSION = 1
SHIPPED = Path(__file__).parents[2] / "resources" / "dmm.safetensors"

Tensors = dict[str, NDArray[Any]]


class CellVectors(NamedTuple):
    """The cells that a model was trained on. They are known by place, because ids change."""

    lonlat: Floats  # (cells, 2)
    azimuth_deg: Floats
    vector: NDArray[np.float32]  # (cells, 64)


@dataclass(frozen=True)
class Model:
    """A trained matcher."""

    hidden_size: int
    without: list[str] = field(default_factory=list)  # the parts that were left out
    # The slope and the offset, on the logit of a piece's chance.
    calibration: list[float] = field(default_factory=lambda: [1.0, 0.0])
    weights: Tensors = field(default_factory=dict)  # none for a network that is untrained
    cells: CellVectors | None = None
    provenance: list[dict[str, Any]] = field(default_factory=list)  # each training, oldest first
    unfinished: Tensors = field(default_factory=dict)  # what a stopped training needs to go on


def write_model(model: Model, path: Path) -> None:
    """Write a model, whole or not at all."""
    cells = model.cells._asdict() if model.cells else {}
    groups = {"weights": model.weights, "cells": cells, "unfinished": model.unfinished}
    tensors = {
        f"{group}.{name}": np.require(values, requirements="C")
        for group, members in groups.items()
        for name, values in members.items()
    }
    facts = {name: value for name, value in vars(model).items() if name not in groups}
    text = json.dumps({"kind": "dmm", "format_version": FORMAT_VERSION, **facts})
    with whole_file(path) as draft:
        draft.write_bytes(save(tensors, {"celltrail": text, "sha256": _digest(text, tensors)}))


def read_model(path: Path) -> Model:
    """Read a model, or say what is wrong with the file."""
    if not path.is_file():
        raise InputError(f"{path} does not exist. Choose a model that train wrote.")
    damaged = InputError(
        f"{path} is damaged, or is no CellTrail matcher. Copy it again, or choose a model that"
        " train wrote."
    )
    try:
        with safe_open(path, "numpy") as file:
            header, tensors = file.metadata() or {}, {n: file.get_tensor(n) for n in file.keys()}  # noqa: SIM118
        facts = json.loads(header["celltrail"])
        kind, version = facts.pop("kind"), int(facts.pop("format_version"))
    except (SafetensorError, OSError, KeyError, ValueError, TypeError):
        raise damaged from None
    if version > FORMAT_VERSION:
        raise InputError(f"{path} was written by a later CellTrail. Upgrade to use it.")
    if kind != "dmm" or header.get("sha256") != _digest(header["celltrail"], tensors):
        raise damaged
    cells = group_of(tensors, "cells")
    return Model(
        **facts,
        weights=group_of(tensors, "weights"),
        cells=CellVectors(**cells) if cells else None,
        unfinished=group_of(tensors, "unfinished"),
    )


def group_of(tensors: Tensors, group: str) -> Tensors:
    """Return the tensors whose names start with `group.`, under the rest of their names."""
    prefix = f"{group}."
    return {n.removeprefix(prefix): v for n, v in tensors.items() if n.startswith(prefix)}


def _digest(text: str, tensors: Mapping[str, NDArray[Any]]) -> str:
    """Safetensors checks only the layout. A flipped bit in a weight would go unseen."""
    digest = hashlib.sha256(text.encode())
    for name, values in sorted(tensors.items()):
        digest.update(f"{name}{values.shape}{values.dtype}".encode() + values.tobytes())
    return digest.hexdigest()
