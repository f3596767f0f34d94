"""Running the programs that the benchmarks measure: the engine, the peers and the scorers."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from celltrail.core.parameters import MATCH

HERE = Path(__file__).resolve().parent
BUILD = HERE.parent / "build" / "bench"  # kept between runs, because FMM's tables take minutes
METHODS = MATCH["method"].choices
_PEERS = HERE.parent / ".peers" / "bin" / "python"
_MAXRSS_BYTES = 1 if sys.platform == "darwin" else 1024


class Run(NamedTuple):
    """A finished program: its last line of output, which is JSON, and what it took."""

    summary: dict[str, Any]
    wall_s: float
    peak_mb: float


def run(*command: object, env: Mapping[str, str] | None = None) -> Run:
    """Run a program to its end. A failure stops the benchmark."""
    words, start = [str(word) for word in command], time.perf_counter()
    with subprocess.Popen(
        words, stdout=subprocess.PIPE, env={**os.environ, **(env or {})}
    ) as child:
        output = child.stdout.read()
        # Unlike `getrusage`, this gives the peak of this child alone. It starts from our own
        # size, so the benchmarks leave large libraries to their children.
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        raise subprocess.CalledProcessError(child.returncode, words)
    wall_s, peak_mb = time.perf_counter() - start, usage.ru_maxrss * _MAXRSS_BYTES / 1e6
    return Run(json.loads(output.splitlines()[-1]), wall_s, peak_mb)


def celltrail(job: str, *, env: Mapping[str, str] | None = None, **settings: object) -> Run:
    """Run a job through the command line."""
    program = Path(sys.executable).with_name("celltrail")
    return run(program, job, "--overwrite", *flags(settings), env=env)


def flags(settings: Mapping[str, object]) -> list[str]:
    """Spell settings as a command line does."""
    spelt = {f"--{name.replace('_', '-')}": value for name, value in settings.items()}
    return [flag if value is True else f"{flag}={value}" for flag, value in spelt.items()]


def median_s(runs: Iterable[Run], phase: str) -> float:
    """Return the median time that runs of a job spent in one phase."""
    return statistics.median(each.summary["seconds"][phase] for each in runs)


def peak_mb(runs: Iterable[Run]) -> str:
    """Return the most memory that any of the runs took."""
    return f"{max(each.peak_mb for each in runs):,.0f}"


class Bench(NamedTuple):
    """The folder of data sets, the Python that has the peers, and how often to time each job."""

    data: Path
    peers: Path
    runs: int

    @classmethod
    def from_arguments(cls, description: str, *own: argparse.ArgumentParser) -> "Bench":
        """Read the command line. It may also hold the options of a script's `own` parsers."""
        parser = argparse.ArgumentParser(description=description, parents=own)
        parser.add_argument("data", type=Path, help="the data sets, beside the scorers")
        parser.add_argument("--peers", type=Path, default=_PEERS, help="the peers' Python")
        parser.add_argument("--runs", type=int, default=3, help="how often to time each job")
        given = parser.parse_args()
        bench = cls(given.data.resolve(), given.peers, given.runs)
        if not bench.script("score.py").is_file():
            parser.error(f"{given.data} is not the folder of data sets that lies beside score.py")
        BUILD.mkdir(parents=True, exist_ok=True)
        return bench

    def script(self, name: str) -> Path:
        """Return one of the programs that come with the data sets."""
        return self.data.with_name(name)

    def file(self, name: str) -> Path:
        """Return a data file, named like `porto/towers.csv`."""
        return self.data / name

    def tables(self, name: str) -> dict[str, Path]:
        """Return the records and towers of a set, named like `porto/test`."""
        records = self.file(f"{name}.csv")
        return {"records": records, "towers": records.with_name("towers.csv")}

    def inputs(self, name: str) -> dict[str, Path]:
        """Return a set's records, towers and roads."""
        return self.tables(name) | {"roads": self.file(name).with_name("roads.osm.pbf")}

    def score_routes(self, name: str, routes: Path) -> dict[str, float]:
        """Return precision, recall and F1 by length against a set's true routes."""
        return self._score("score.py", f"{name}.truth.csv.gz", routes)

    def score_stays(self, name: str, stays: Path) -> dict[str, float]:
        """Return precision and recall, and the shares of homes and workplaces found."""
        return self._score("score_stays.py", f"{name}.stays.csv", stays)

    def _score(self, scorer: str, truth: str, result: Path) -> dict[str, float]:
        return run(sys.executable, self.script(scorer), self.file(truth), result).summary
