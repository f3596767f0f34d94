"""Run a job through the Python API, and print its summary with the time of the call.

usage: api_job.py JOB SETTINGS_AS_JSON
"""

import json
import sys
import time

import celltrail

if __name__ == "__main__":
    start = time.perf_counter()
    result = getattr(celltrail, sys.argv[1].replace("-", "_"))(**json.loads(sys.argv[2]))
    summary = getattr(result, "summary", result)
    print(json.dumps(summary | {"call_s": time.perf_counter() - start}))
