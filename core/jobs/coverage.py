"""The `coverage` job: where each cell serves, learned once for use on other days."""

from contextlib import ExitStack
from dataclasses import replace
from typing import cast

import numpy as np

from ..base.errors import InputError
from ..base.notices import warn
from ..base.progress import Progress
from ..coverage.choice import LEARNING, with_unplaced
from ..coverage.layers import cells_layer, describe_coverage
from ..coverage.learning import Networks, learn_coverage, without_rests
from ..coverage.privacy import may_be_one_persons
from ..inputs.axes import check_axes
from ..inputs.records import Batch, Records, open_records
from ..inputs.survey import Survey, read_survey
from ..inputs.towers import Cells
from ..parameters.summaries import CoverageSummary
from ..roads.sources import load_railway, load_roads
from ..storage.writer import open_writer
from ..tracks.footprints import Coverage, Source
from ..tracks.segmentation import rules_for
from .settings import Settings

_PERSONAL = "personal data: it shows which roads were driven"


def run(settings: Settings, progress: Progress) -> CoverageSummary:
    """Learn from the records, a survey or both, and write every cell that has a place."""
    if settings.records is None and settings.survey is None:
        raise InputError("coverage has nothing to learn from. Give records, a survey or both.")
    with ExitStack() as stack:
        store = stack.enter_context(open_writer(settings.target))
        progress.report(0, "Reading")
        records = survey = roads = None
        with progress.phase("read"):
            if settings.records is not None:
                records = stack.enter_context(open_records(settings.covered_source, store.work))
                if not settings.road_source.is_given:
                    check_axes(records)
            if settings.survey is not None:
                survey = without_rests(
                    read_survey(settings.survey, settings.towers, settings.reading)
                )
            if records and survey:
                survey = survey.among(records.needed_cells(), records.name)
        if records and settings.road_source.is_given:
            progress.report(0.3, "Preparing the roads")
            with progress.phase("roads"):
                loaded = load_roads(settings.road_source)
                railway = load_railway(settings.rail_source, loaded)
                roads = Networks(loaded.network, settings.threads, railway)

        progress.report(0.5, LEARNING)
        with progress.phase("coverage"):
            table = _table(records, survey)
            sample = records.sample if records else Batch.empty()
            rules = rules_for(records.info, settings.stay_options) if records else None
            is_personal = may_be_one_persons(sample)
            coverage = learn_coverage(table, sample, rules, roads, survey, not is_personal)
        if is_personal and (coverage.source == Source.RECORDS).any():
            store.note(privacy=_PERSONAL)
            warn(f"These trips may all be one phone's, so the coverage is {_PERSONAL}.")
        progress.report(0.9, "Writing")
        with progress.phase("write"):
            # Every cell of the table is listed, so that the file does not tell which were used.
            every = Coverage.of_table(table.table, np.ones_like(table.named)).footprints
            learned = coverage.is_learned
            every.point[learned], every.sigma_m[learned] = coverage.footprints.take(learned)
            store.add(
                cells=cells_layer(replace(coverage, footprints=every), np.isfinite(every.sigma_m))
            )
            where = store.finish()
        summary = {
            "coverage": describe_coverage(coverage),
            "records": records.rows if records else 0,
            "set_aside": with_unplaced(records, coverage) if records else {},
            "survey_rows": len(survey.cell) + sum(survey.set_aside.values()) if survey else 0,
            "survey_set_aside": survey.set_aside if survey else {},
            "towers_set_aside": cast(Records | Survey, records or survey).towers_set_aside,
            **where,
        }
    return cast(CoverageSummary, summary)


def _table(records: Records | None, survey: Survey | None) -> Coverage:
    """Return the table's coverage of the cells that either input names."""
    cells: Cells = survey.cells if survey else cast(Records, records).needed_cells()
    named = np.zeros(len(cells.lon), bool)
    if records:
        named[np.flatnonzero(records.info.used)] = True
    if survey:
        named[survey.cell] = True
    return Coverage.of_table(cells, named)
