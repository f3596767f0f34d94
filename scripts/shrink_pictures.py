"""Copy the screenshots of one folder to another, with a palette that makes them small."""

import sys
from pathlib import Path

from PIL import Image

WIDEST = 1400  # pixels


def shrink(source: Path, folder: Path) -> None:
    """Write one picture."""
    with Image.open(source) as opened:
        picture = opened.convert("RGB")
    picture.thumbnail((WIDEST, WIDEST), Image.Resampling.LANCZOS)
    few = picture.quantize(method=Image.Quantize.FASTOCTREE, dither=Image.Dither.NONE)
    few.save(folder / source.name, optimize=True)


if __name__ == "__main__":
    for path in Path(sys.argv[1]).glob("*.png"):
        shrink(path, Path(sys.argv[2]))
