"""Pack the plugin for QGIS's "Install from ZIP" into the folder that the argument names."""

import configparser
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
# With pyproject.toml, the plugin's folder is also what pip installs the engine from.
CONTENTS = (
    *("metadata.txt", "LICENSE", "README.md", "pyproject.toml", "__init__.py", "plugin.py"),
    *("py.typed", "__init__.pyi", "CHANGELOG.md", "docs/**/*.*"),
    *("core/**/*.py", "models/**/*.py", "ui/**/*.py", "resources/**/*.*"),
)
LIMIT_BYTES = 25_000_000  # of the QGIS plugin repository


def build(folder: Path) -> Path:
    """Write the zip, and return its path."""
    metadata = configparser.ConfigParser()
    metadata.read(ROOT / "metadata.txt", encoding="utf-8")
    path = folder / f"celltrail-{metadata['general']['version']}.zip"
    folder.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for file in sorted(file for pattern in CONTENTS for file in ROOT.glob(pattern)):
            archive.write(file, "celltrail" / file.relative_to(ROOT))
    if path.stat().st_size > LIMIT_BYTES:
        sys.exit(f"{path} is larger than the plugin repository allows.")
    return path


if __name__ == "__main__":
    print(build(Path(sys.argv[1])))
