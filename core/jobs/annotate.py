"""The `annotate` job: a POI for each stay."""

from contextlib import ExitStack

import numpy as np

from ..errors import InputError
from ..parameters import ANNOTATE
from ..places.annotating import rank
from ..places.factors import Context
from ..places.inputs import read_inputs
from ..places.model_file import read_poi_model
from ..places.scene import Scene
from ..places.visits import UNKNOWN
from ..progress import Progress
from ..results.place_layers import place_layers
from ..results.stores import open_store
from ..settings import Settings
from . import Summary

_NEAR_M = 20_000.0
_NAMED_CATEGORIES = 9  # the commonest, for a legend


def run(settings: Settings, progress: Progress) -> Summary:
    """Rank the POIs of each stay that has no label, and write the result."""
    with open_store(ANNOTATE, settings) as store, ExitStack() as stack:
        model = read_poi_model(settings.model) if settings.model else None
        inputs, network, about = read_inputs(settings, progress), None, {}
        progress.report(0.15, "Preparing (slow only the first time)")
        with progress.phase("prepare"):
            scene = Scene(inputs, settings.homes, model)
            scene.scale_errors(scene.visits.labelled(), model)
            _check_near(scene)
            if model:
                from ..dmm.devices import torch_threads  # torch takes a second to import
                from ..places.network import Network

                stack.enter_context(torch_threads(1))  # each of our own threads has a batch
                network = Network(model, scene)
                about = {"regions_known": round(network.regions_known, 3)}

        def report(share: float) -> None:
            progress.report(0.4 + 0.4 * share, "Annotating")

        with progress.phase("annotate"):
            known, which = scene.known(), np.flatnonzero(scene.visits.poi == UNKNOWN)
            plain = bool(model and model.plain)
            context = Context(scene, scene.visits, known, plain, settings.threads)
            rankings = rank(context, network, which, settings.threads, report)
        progress.report(0.8, "Writing")
        basis = f"NCF, trained on {model.labels}" if model else "domain factors"
        with progress.phase("write"):
            store.add(**(layers := place_layers(scene, which, rankings)))
            store.note(basis=basis, timezone=inputs.stays.timezone)
            store.finish()

    source, found = inputs.stays.rows["poi_source"], int((rankings.poi[:, 0] != UNKNOWN).sum())
    categories = layers["stays"]["category"].to_pandas().value_counts().index.tolist()
    return {
        **inputs.counts,
        **about,
        "basis": basis,
        "categories": categories[:_NAMED_CATEGORIES],
        "labels_used": len(known.poi),
        "annotated": {name: int((source == name).sum()) for name in ("given", "corrected")}
        | {"predicted": found},
        "without_poi": {
            "home": int((source.isna() & ~scene.is_open).sum()),
            "no POI nearby": len(which) - found,
        },
        **({"out": str(settings.out)} if settings.out else {"tables": store.tables()}),
    }


def _check_near(scene: Scene) -> None:
    pois, stays = scene.listing.xy, scene.visits.xy
    if (
        len(stays)
        and ((stays < pois.min(0) - _NEAR_M) | (stays > pois.max(0) + _NEAR_M)).any(1).all()
    ):
        raise InputError(
            f"The stays in {scene.inputs.stays.name} are far from the POIs in"
            f" {scene.inputs.pois.name}. Choose the POIs of the stays' area, and check the CRS and"
            " that longitude and latitude are not swapped."
        )
