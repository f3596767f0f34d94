"""The Spark context of a job, and running work on it."""

import math
import os
import sys
import uuid
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, nullcontext
from functools import partial
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from ..base.errors import CellTrailError, InputError, InstallationError, ResourceError
from ..base.progress import Report

if TYPE_CHECKING:
    from pyspark import RDD, SparkContext
    from pyspark.sql import SparkSession

Made = TypeVar("Made")
Task = TypeVar("Task")

_POLL_S = 0.25
_OWNER = "spark.celltrail.owner"
# Java only carries bytes for us. Optimising its code would cost more than it could save.
_LIGHT_JAVA = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"


def is_spark_frame(source: object) -> bool:
    """Tell a Spark DataFrame, without importing Spark."""
    return type(source).__module__.startswith("pyspark.sql.")


def wants_cluster(master: str | None, source: object) -> bool:
    """Say whether a job names a cluster, or is given a table that lives on one."""
    return bool(master) or is_spark_frame(source)


@contextmanager
def open_context(master: str | None, source: Any = None) -> Iterator["SparkContext"]:
    """Yield the context of the data frame or the running program, or else one for this job."""
    with warnings.catch_warnings():
        # We exchange only Arrow with it.
        warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")
        running = _running_session(master or "", source)
        with nullcontext(running.sparkContext) if running else _new_context(master or "") as own:
            yield own


def _running_session(master: str, source: Any) -> "SparkSession | None":
    try:
        from pyspark.sql import SparkSession
    except ImportError:
        raise InstallationError(
            "Spark is not installed. Install the extra celltrail[spark]."
        ) from None
    running = source.sparkSession if is_spark_frame(source) else SparkSession.getActiveSession()
    if _is_connect(running, master):
        raise InputError(
            "CellTrail cannot run on Spark Connect, which Databricks' serverless and standard"
            " compute use. Use a classic session, as on dedicated compute, or save the table as"
            " Parquet and give its folder without spark."
        )
    return running


def _is_connect(running: object, master: str) -> bool:
    """Say whether the session is, or would be, one that has no RDDs and no broadcasts."""
    if running:
        return type(running).__module__.startswith("pyspark.sql.connect.")
    by_default = os.environ.get("SPARK_REMOTE") or os.environ.get("SPARK_API_MODE") == "connect"
    return master.startswith("sc://") or bool(by_default)


@contextmanager
def _new_context(master: str) -> Iterator["SparkContext"]:
    """Start no SQL session, which takes seconds and which only a data frame needs."""
    from py4j.protocol import Py4JError
    from pyspark import SparkConf, SparkContext
    from pyspark.errors import PySparkException

    # The web page that Spark serves by default would show the job to the whole network.
    options = dict.fromkeys(("spark.ui.enabled", "spark.ui.showConsoleProgress"), "false")
    options[_OWNER] = uuid.uuid4().hex
    if master.startswith("local"):
        options |= dict.fromkeys(("spark.driver.host", "spark.driver.bindAddress"), "127.0.0.1")
        options |= {
            f"spark.{own}.defaultJavaOptions": _LIGHT_JAVA for own in ("driver", "executor")
        }
        os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    settings = SparkConf().setMaster(master).setAppName("CellTrail").setAll(list(options.items()))
    try:
        context = SparkContext.getOrCreate(settings)
    except (PySparkException, Py4JError):
        raise ResourceError(
            f"Spark did not start on {master!r}. Check that master, and that Java 17 or"
            " later is installed."
        ) from None
    try:
        yield context
    finally:
        if context.getConf().get(_OWNER) == options[_OWNER]:  # and not the calling program's
            context.stop()


def check_shared(folder: Path) -> None:
    """On an executor, refuse a result's folder that only the driver has."""
    if not folder.is_dir():
        raise InputError(f"The executors cannot see {folder.parent}. Give out in a shared folder.")


@contextmanager
def kept(items: "RDD[Any]") -> Iterator["RDD[Any]"]:
    """Keep items on the executors' disks once they are made, which leaves Java's memory free."""
    from pyspark import StorageLevel

    try:
        yield items.persist(StorageLevel.DISK_ONLY)
    finally:
        items.unpersist()


def attempt(work: Callable[..., Made], *given: Any) -> Made | CellTrailError:
    """Return what `work` makes, or an error of ours that it raises or is given.

    If that were raised, Spark would try again, and then bury it in a Java trace.
    """
    try:
        for error in given:
            if isinstance(error, CellTrailError):
                raise error
        return work(*given)
    except CellTrailError as error:
        return error


def attempt_each(work: Callable[[Any], Iterable[Made]], given: Any) -> Iterator[Any]:
    """Yield what `work` yields, and last any error of ours."""
    try:
        yield from [given] if isinstance(given, CellTrailError) else work(given)
    except CellTrailError as error:
        yield error


def deal_out(
    items: "RDD[Any]", pieces: Callable[[Any], Iterable[tuple[int, Any]]], count: int
) -> "RDD[Any]":
    """Return `count` partitions, each with one list: its `pieces` in order, or else an error."""

    def addressed(number: int, own: Iterable[Any]) -> Iterator[tuple[int, Any]]:
        every = (piece for item in own for piece in attempt_each(pieces, item))
        for place, piece in enumerate(every):
            share, content = (0, piece) if isinstance(piece, CellTrailError) else piece
            yield share, ((number, place), content)

    def gathered(arrived: Iterable[tuple[int, Any]]) -> list[Any]:
        ordered = sorted(map(itemgetter(1), arrived), key=itemgetter(0))
        return [attempt(lambda *own: list(own), *map(itemgetter(1), ordered))]

    return items.mapPartitionsWithIndex(addressed).partitionBy(count, int).mapPartitions(gathered)


def total_of(
    items: "RDD[Any]", join: Callable[[Any, Any], Any], report: Report | None = None
) -> Any:
    """Join items a few at a time, so that the driver never holds many. Our errors are raised."""
    depth = max(math.ceil(math.log(max(items.getNumPartitions(), 1), 4)), 1)
    total = _watched(items, partial(items.treeReduce, partial(attempt, join), depth), report)
    if isinstance(total, CellTrailError):
        raise total
    return total


def on_each_share(
    shares: "RDD[Any]", task: Task, work: Callable[[Task, int, Any], Made], report: Report | None
) -> list[Made]:
    """Return what `work` makes of each share, given its number. Our own errors are raised here.

    The task goes to each executor once, and its processes keep it from share to share.
    """
    sent = shares.context.broadcast(task)
    done = shares.mapPartitionsWithIndex(
        lambda number, own: [attempt(work, sent.value, number, share) for share in own]
    )
    made: list[Made] = []
    for outcome in _watched(shares, done.collect, report):
        if isinstance(outcome, CellTrailError):
            raise outcome
        made.append(outcome)
    sent.destroy()
    return made


def _watched(shares: "RDD[Any]", action: Callable[[], Made], report: Report | None) -> Made:
    """Run an action, and meanwhile report the share of its tasks that are done."""
    tracker, pool = shares.context.statusTracker(), ThreadPoolExecutor(1)
    running = pool.submit(action)
    pool.shutdown(wait=False)
    while not wait([running], _POLL_S).done:
        for stage in filter(None, map(tracker.getStageInfo, tracker.getActiveStageIds()[-1:])):
            if report:
                report(stage.numCompletedTasks / max(stage.numTasks, 1))
    return running.result()
