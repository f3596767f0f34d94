"""Where the engine keeps what it can rebuild. No record is ever stored there."""

import hashlib
import os
from functools import cache
from pathlib import Path

import platformdirs


def cache_folder(subject: str) -> Path:
    """Return the cache's folder for a subject. `CELLTRAIL_CACHE` moves the whole cache."""
    root = os.environ.get("CELLTRAIL_CACHE") or platformdirs.user_cache_dir("celltrail", False)
    return Path(root, subject)


@cache
def code_digest(package: Path) -> str:
    """Return a name that changes with a package's code, so that nothing stale is reused."""
    digest = hashlib.sha256()
    for module in sorted(package.glob("*.py")):
        digest.update(module.read_bytes())
    return digest.hexdigest()[:16]
