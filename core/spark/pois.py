"""Naming places on a cluster, in three passes over shares of the users.

The first gathers the labels. The second, for a model, gathers where everyone's other stays may be.
The third ranks each stay's POIs as one machine would.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from ..base.arrays import Floats
from ..base.options import ReadOptions
from ..base.progress import Progress
from ..inputs.stays import StayTable, read_stays
from ..pois.annotating import Annotator
from ..pois.dataset import Extent, PoiDataset, extent_of
from ..pois.inputs import Inputs, PoiSources, SharedInputs, read_shared_inputs
from ..pois.layers import AnnotationSums, layers_and_sums
from ..pois.model_file import Memory, PoiModel
from ..storage.parts import Parts
from ..storage.writer import ResultWriter
from ..tables.roles import Roles, assign, missing
from ..tables.table import Table
from ..tables.values import identifier
from .frames import InputSchema, open_input, rows_in
from .session import check_shared, on_each_share, open_context

_SHARE_STAYS = 300_000


class _Task(NamedTuple):
    """All that an executor needs. Each pass adds to it."""

    schema: InputSchema
    roles: Roles
    reading: ReadOptions
    homes: bool
    shared: SharedInputs
    model: PoiModel | None
    parts: Parts
    extent: Extent | None = None
    labels: Memory | None = None
    error_scale: float = 1.0
    crowd: Floats | None = None

    def survey(self, number: int, share: list[bytes]) -> tuple[pd.DataFrame, Extent] | None:
        if (inputs := self._inputs(share)) is None:
            return None
        stays = inputs.stays.rows
        return stays[stays["poi_source"].notna()], extent_of(stays)

    def gather(self, number: int, share: list[bytes]) -> Floats | None:
        inputs = self._inputs(share)
        return inputs and self._annotator(inputs).crowd

    def annotate(self, number: int, share: list[bytes]) -> tuple[int, AnnotationSums] | None:
        if (inputs := self._inputs(share)) is None:
            return None
        check_shared(self.parts.folder)
        annotator = self._annotator(inputs)
        layers, sums = layers_and_sums(annotator, annotator.rank(self.crowd))
        self.parts.write(number, layers, {})
        return number, sums

    def _inputs(self, share: list[bytes]) -> Inputs | None:
        if not share:
            return None
        with self.schema.open(rows_in(share)) as table:
            return self.shared.with_stays(read_stays(table, self.roles, self.reading))

    def _annotator(self, inputs: Inputs) -> Annotator:
        dataset = PoiDataset(inputs, self.homes, self.labels, self.extent)
        dataset.stays.sigma_m[:] *= self.error_scale
        return Annotator(dataset, self.model, threads=1)


def annotate_on_cluster(
    sources: PoiSources,
    master: str | None,
    model: PoiModel | None,
    store: ResultWriter,
    progress: Progress,
) -> tuple[SharedInputs, dict[int, AnnotationSums]]:
    """Write the parts of the stays and their candidates. Return each one's sums, by its number."""
    parts = store.shared_parts()
    with (
        open_context(master, sources.stays) as context,
        open_input(context, sources.stays, "stays") as spark_input,
    ):
        progress.report(0, "Reading the stays and POIs")
        reading = sources.reading
        with spark_input.schema.open(spark_input.head) as table:
            roles = assign(table, "stays", reading.columns)
            timezone = read_stays(table, roles, reading).timezone
            if "stay_id" not in roles:
                raise missing(table, "stays", "the stay's id, which a cluster needs", "stay_id")
        shared = read_shared_inputs(sources, timezone, progress)
        reading = reading.in_timezone(timezone)
        task = _Task(spark_input.schema, roles, reading, sources.homes, shared, model, parts)

        def report(share: float) -> None:
            progress.report(0.2 + 0.7 * share, "Annotating")

        def key(table: Table) -> str:
            """Spread the rows without a user evenly, so that no share is refused for them."""
            user, stay = (identifier(table, roles[role]) for role in ("user_id", "stay_id"))
            return f"coalesce({user}, {stay})"

        with progress.phase("cluster"):
            shares = spark_input.shares(key, spark_input.total(len) / _SHARE_STAYS)
            task = _with_labels(task, on_each_share(shares, task, _Task.survey, report))
            if model and not model.plain:
                crowds = on_each_share(shares, task, _Task.gather, report)
                task = task._replace(crowd=np.sum([c for c in crowds if c is not None], axis=0))
            return shared, dict(filter(None, on_each_share(shares, task, _Task.annotate, report)))


def _with_labels(task: _Task, surveys: list[tuple[pd.DataFrame, Extent] | None]) -> _Task:
    settled, extents = zip(*filter(None, surveys), strict=True)
    rows, extent = pd.concat(settled, ignore_index=True), Extent.joined(extents)
    stays = StayTable(task.schema.name, rows, str(task.reading.timezone), {})
    inputs = task.shared._replace(corrections=None).with_stays(stays)
    dataset = PoiDataset(inputs, task.homes, task.model.memory if task.model else None, extent)
    dataset.check_near()
    scale = dataset.scale_errors(dataset.stays.labelled(), task.model)
    return task._replace(extent=extent, labels=dataset.memory(dataset.known()), error_scale=scale)
