"""The `annotate` job: a POI for each stay."""

from collections import Counter
from typing import cast

import numpy as np
import pyarrow as pa

from ..base.options import RoadSource
from ..base.progress import Progress
from ..flows.layers import add_marks, marks_of, totals_per_poi
from ..flows.reporting import withheld_of
from ..flows.visits import Visits
from ..parameters.summaries import AnnotateSummary
from ..pois.annotating import Annotator
from ..pois.dataset import PoiDataset
from ..pois.inputs import PoiSources, SharedInputs, read_inputs
from ..pois.layers import AnnotationSums, layers_and_sums, regions_layer
from ..pois.model_file import PoiModel, read_poi_model
from ..roads.sources import credit_of
from ..spark.session import wants_cluster
from ..storage.writer import ResultWriter, open_writer
from .settings import Settings

_NAMED_CATEGORIES = 9  # the commonest, for a legend


def run(settings: Settings, progress: Progress) -> AnnotateSummary:
    """Rank the POIs of each stay that has no label, and write the result."""
    sources = poi_sources(settings)
    credit = credit_of(sources.roads, sources.pois)
    with open_writer(settings.target) as store:
        model = read_poi_model(settings.model) if settings.model else None
        parts: dict[int, AnnotationSums] = {}
        if wants_cluster(settings.spark, settings.stays):
            from ..spark.pois import annotate_on_cluster

            shared, parts = annotate_on_cluster(sources, settings.spark, model, store, progress)
            shares = list(parts.values())
        else:
            shared, shares = _annotate_here(sources, settings.threads, model, store, progress)
        progress.report(0.9, "Writing")
        basis = f"NCF, trained on {model.labels}" if model else "domain factors"
        with progress.phase("write"):
            visits = Visits.joined([share.visits for share in shares])
            per_poi, withheld = _visits_per_poi(visits, shared.timezone, settings.fewest_people)
            store.add(poi_visits=per_poi, regions=regions_layer(shares))
            store.note(basis=basis, timezone=shared.timezone, **credit)
            where = store.finish(parts, beside=("stays", "candidates", "other_candidates"))

    def total(subject: str) -> Counter[str]:
        counts: Counter[str] = Counter()
        for share in shares:
            counts.update(share.counts[subject])
        return counts

    totals, categories = total("totals"), total("categories")
    commonest = sorted(categories, key=lambda name: (-categories[name], name))
    known = {"regions_known": round(totals["in_known_regions"] / totals["stays"], 3)}
    summary = {
        **shared.describe(totals, total("set_aside")),
        **(known if model else {}),
        "basis": basis,
        "categories": commonest[:_NAMED_CATEGORIES],
        "labels_used": shares[0].labels_used,
        "annotated": dict(total("annotated")),
        "without_poi": dict(total("without_poi")),
        "withheld": {"pois": withheld},
        "fewest_people": settings.fewest_people,
        **credit,
        **where,
    }
    return cast(AnnotateSummary, summary)


def poi_sources(settings: Settings) -> PoiSources:
    """Return the inputs of `annotate` or `train-poi`."""
    reading, others = settings.reading, (settings.visits, settings.corrections)
    pois = RoadSource(settings.pois, settings.poi_place, settings.poi_extent, reading)
    return PoiSources(settings.stays, pois, settings.road_source, *others, reading, settings.homes)


def _visits_per_poi(visits: Visits, timezone: str, fewest: int) -> tuple[pa.Table, dict[str, int]]:
    """Return `poi_visits`, with the totals that `flows` would give, and what is withheld."""
    people, protection = visits.protected(timezone, fewest, np.ones(len(visits.users)))
    sums, table = visits.tally(people)
    counted = protection.counts(sums, table)
    layer = totals_per_poi(visits.pois, counted, visits.visitors(people, protection))
    return add_marks(layer, marks_of(protection)), withheld_of(sums, counted.entities)


def _annotate_here(
    sources: PoiSources,
    threads: int,
    model: PoiModel | None,
    store: ResultWriter,
    progress: Progress,
) -> tuple[SharedInputs, list[AnnotationSums]]:
    shared, inputs = read_inputs(sources, progress)
    progress.report(0.15, "Preparing")
    with progress.phase("prepare"):
        dataset = PoiDataset(inputs, sources.homes, model.memory if model else None)
        dataset.check_near()
        dataset.scale_errors(dataset.stays.labelled(), model)
        annotator = Annotator(dataset, model, threads)
    with progress.phase("annotate"):
        rankings = annotator.rank(report=lambda at: progress.report(0.4 + 0.4 * at, "Annotating"))
    with progress.phase("write"):
        layers, sums = layers_and_sums(annotator, rankings)
        store.add(**layers)
    return shared, [sums]
