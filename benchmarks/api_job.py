"""Run a job through the Python API, from data frames to data frames, and print its summary.

usage: api_job.py JOB --records=CSV --towers=CSV [--roads=FILE --method=NAME]
"""

import argparse
import json
import time

import pandas

import celltrail


def main() -> None:
    """Print the summary as JSON, with the making of all result frames added to `write`."""
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("job", "--records", "--towers", "--roads", "--method"):
        parser.add_argument(name, default=argparse.SUPPRESS)
    settings = vars(parser.parse_args())
    job = getattr(celltrail, settings.pop("job"))
    tables = {name: pandas.read_csv(settings[name]) for name in ("records", "towers")}
    result = job(**settings | tables)
    start = time.perf_counter()
    dict(result)
    result.summary["seconds"]["write"] += time.perf_counter() - start
    print(json.dumps(result.summary))


if __name__ == "__main__":
    main()
