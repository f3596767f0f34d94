"""The coverage that a job goes by: the table's, a stored one, or one learned from its input."""

from collections import Counter
from typing import TYPE_CHECKING

from ..base.options import CoverageOptions
from ..base.progress import Progress
from ..inputs.record_locations import UNKNOWN_CELL
from ..inputs.records import RecordCounts
from ..parameters import AUTO, NONE
from ..tracks.footprints import Coverage
from ..tracks.segmentation import rules_for
from .layers import read_coverage
from .learning import Networks, learn_coverage

if TYPE_CHECKING:
    from ..roads.network import Network
    from ..roads.railway import Railway

LEARNING = "Learning where the cells serve"


def choose_coverage(
    records: RecordCounts,
    options: CoverageOptions,
    network: "Network | None",
    progress: Progress,
    done: float,
    railway: "Railway | None" = None,
) -> Coverage | None:
    """Return the coverage of an input, or None for GPS. `done` is where the progress bar stands."""
    info = records.info
    if info.cells is None:
        return None
    with progress.phase("coverage"):
        table = Coverage.of_table(info.cells, info.used)
        if options.choice == NONE:
            return table
        if options.choice != AUTO:
            return read_coverage(options.choice, table, records.name)
        progress.report(done, LEARNING)
        roads = Networks(network, options.threads, railway) if network else None
        return learn_coverage(table, records.sample, rules_for(info, options.stays), roads)


def with_unplaced(records: RecordCounts, coverage: Coverage) -> dict[str, int]:
    """Count the records that are set aside, with those of the cells that nothing has placed."""
    unplaced = int(records.cell_records[~coverage.used[: len(records.cell_records)]].sum())
    return dict(Counter(records.set_aside) + Counter({UNKNOWN_CELL: unplaced}))
