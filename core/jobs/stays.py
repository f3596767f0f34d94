"""The `stays` job: from whole days of records to stays and the trips between them."""

from ..parameters import STAYS
from ..progress import Progress
from ..settings import Settings
from . import Summary
from .pipeline import open_pipeline


def run(settings: Settings, progress: Progress) -> Summary:
    """Find every user's stays and trips, write the result, and return the counts."""
    # Stays lie between trips, so records go by user even if they name their trips.
    settings.columns = (settings.columns or {}) | {"records.trip_id": ""}
    with open_pipeline(STAYS, settings, progress) as pipeline:
        progress.report(0.1, "Preparing (slow only the first time)")
        with progress.phase("kernels"):
            pipeline.cutter.warm_up()
        for travel in pipeline.travels():
            pipeline.report(0.5, "Finding stays")
            with progress.phase("write"):
                pipeline.keep(travel)
        return pipeline.finish() | {"not_drives": pipeline.reasons()}
