"""Shares of a result on Spark, for `flows`."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any

from ..base.progress import Report
from ..base.shares import Cluster, Made, Share, Shares, add
from .session import attempt, deal_out, kept, open_context, total_of

if TYPE_CHECKING:
    from pyspark import RDD, SparkContext


class SparkShares(Shares[Share]):
    """Each share is a partition of one item. That may be one of our errors, which is handed on."""

    def __init__(self, items: "RDD[Any]", until_done: ExitStack) -> None:
        self.items, self._until_done = items, until_done

    def map(
        self, work: Callable[..., Made], *others: Any, keep: bool = True
    ) -> "SparkShares[Made]":
        """Return what becomes of each. It is made when a total first needs it."""
        together: RDD[Any] = self.items.map(lambda share: (share,))
        for other in others:
            together = together.zip(other.items).map(lambda pair: (*pair[0], pair[1]))
        made = together.map(lambda shares: attempt(work, *shares))
        if keep:
            self._until_done.enter_context(kept(made))
        return SparkShares(made, self._until_done)

    def total(
        self,
        work: Callable[..., Made],
        *others: Any,
        join: Callable[[Any, Any], Any] = add,
        report: Report | None = None,
    ) -> Made:
        """Join what becomes of each."""
        made: Made = total_of(self.map(work, *others, keep=False).items, join, report)
        return made


class SparkCluster(Cluster):
    """Whatever its shares keep is let go when the job is done."""

    def __init__(self, context: "SparkContext", until_done: ExitStack) -> None:
        self._context, self._until_done = context, until_done

    def spread(self, items: list[Share]) -> SparkShares[Share]:
        """Make a share of each item."""
        return SparkShares(self._context.parallelize(items, len(items)), self._until_done)

    def deal(
        self, shares: Any, pieces: Callable[..., Iterable[tuple[int, Made]]], count: int
    ) -> SparkShares[list[Made]]:
        """Make `count` new shares, of the pieces of old ones."""
        return SparkShares(deal_out(shares.items, pieces, count), self._until_done)

    @property
    def cores(self) -> int:
        """How many shares can be worked on at once."""
        return self._context.defaultParallelism


@contextmanager
def open_spark(master: str) -> Iterator[SparkCluster]:
    """Yield the running program's cluster, or else one for this job."""
    with open_context(master) as context, ExitStack() as until_done:
        yield SparkCluster(context, until_done)
