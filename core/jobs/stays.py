"""The `stays` job: from whole days of records to stays and the trips between them."""

import json
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import cast

from ..base.options import RecordSource, Target
from ..base.progress import Progress
from ..inputs.axes import check_axes
from ..parameters.summaries import StaysSummary
from ..pipeline.batches import BatchProcessor
from ..pipeline.passes import Pipeline, open_local
from ..roads.sources import load_railway, load_roads
from ..spark.session import wants_cluster
from .settings import Settings


def run(settings: Settings, progress: Progress) -> StaysSummary:
    """Find every user's stays and trips, write the result, and return the counts."""
    # Stays lie between trips, so records go by user even if they name their trips.
    columns = {**settings.reading.columns, "records.trip_id": ""}
    source = replace(settings.covered_source, reading=replace(settings.reading, columns=columns))
    # The result records the columns that were in effect.
    given = json.loads(settings.target.settings) | {"columns": columns}
    target = replace(settings.target, settings=json.dumps(given))
    with open_pipeline(settings.spark, source, target, progress) as pipeline:
        with progress.phase("roads"):
            roads = load_roads(settings.road_source) if settings.road_source.is_given else None
            railway = load_railway(settings.rail_source, roads) if roads else None
        if not roads:
            with progress.phase("read"):
                check_axes(pipeline.records)
        coverage = pipeline.cover(
            settings.coverage_options, roads.network if roads else None, railway
        )
        processor = BatchProcessor(pipeline.records.info, coverage, settings.stay_options)
        progress.report(0.1, "Preparing")
        with progress.phase("kernels"):
            processor.warm_up()
        pipeline.run(processor, None, "Finding stays")
        return cast(StaysSummary, pipeline.finish() | {"not_drives": pipeline.counts.reasons()})


def open_pipeline(
    master: str | None, source: RecordSource, target: Target, progress: Progress
) -> AbstractContextManager[Pipeline]:
    """Read a job's records on a cluster if it names one or they lie on one, or else here."""
    if not wants_cluster(master, source.records):
        return open_local(source, target, progress)
    from ..spark.travel import open_cluster

    return open_cluster(master, source, target, progress)
