"""The `flows` job: from routes to link volumes and origin-destination matrices."""

from contextlib import ExitStack
from dataclasses import fields
from typing import cast

from ..base.progress import Progress
from ..flows.counting import FlowCounter
from ..flows.exports import GMNS_FILES, MATRIX_FILES, MORE_MATRICES
from ..flows.study import FlowOptions
from ..parameters.summaries import FlowsSummary
from ..spark.flows import open_spark
from ..storage.files import check_free, whole_file
from ..storage.reader import ResultReader
from ..storage.writer import open_writer
from .settings import Settings

_EXPORTS = (*MATRIX_FILES, *(f"{name}.csv" for name in MORE_MATRICES), *GMNS_FILES)


def run(settings: Settings, progress: Progress) -> FlowsSummary:
    """Count a result's trips, write what may be published, and return the counts."""
    options = FlowOptions(*(getattr(settings, field.name) for field in fields(FlowOptions)))
    exported = [settings.export / name for name in _EXPORTS if settings.export]
    check_free(settings.target, exported)
    with open_writer(settings.target) as writer, ExitStack() as stack:
        result, cluster = ResultReader(settings.routes, "match"), None
        if settings.spark and result.files("trips"):  # any other result is small
            progress.report(0, "Starting Spark")
            with progress.phase("start"):
                cluster = stack.enter_context(open_spark(settings.spark))
        progress.report(0, "Reading the trips")
        with progress.phase("read"):
            counter = FlowCounter(result, options, writer, cluster)
        if options.fit_counts:
            progress.report(0.05, "Fitting to the counts")
            with progress.phase("fit"):
                counter.fit_to_counts()
        if counter.has_routes and options.mode != "walk" and not options.only_questions:
            with progress.phase("select_link" if settings.select_link else "volumes"):
                counter.add_volumes(
                    lambda share: progress.report(0.1 + 0.6 * share, "Counting links")
                )
        if options.has_questions:
            progress.report(0.7, "Following the trips that pass there")
            with progress.phase("questions"):
                counter.add_answers()
        if not options.only_questions:
            progress.report(0.75, "Counting trips between zones")
            with progress.phase("matrices"):
                counter.add_matrices()
                counter.add_checks()
                counter.add_boardings()
                if settings.places is not None:
                    counter.add_visits(ResultReader(settings.places, "annotate"))
                counter.add_differences()
        progress.report(0.85, "Writing")
        with progress.phase("write"), ExitStack() as drafts:
            for name, write in counter.exports.items():
                write(drafts.enter_context(whole_file(settings.export / name)))
            where = writer.finish()
    export = {"export": str(settings.export)} if settings.export else {}
    return cast(FlowsSummary, counter.summary | where | export)
