"""Where torch does its work."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from ..errors import InputError

CPU = torch.device("cpu")


def find_device(name: str) -> torch.device:
    """Return the device of this name, or the fastest for `auto`."""
    found = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
    usable = [*filter(found.get, found), "cpu"]
    if name not in ("auto", *usable):
        raise InputError(f"The engine finds no {name.upper()} device here. Set device to auto.")
    return torch.device(usable[0] if name == "auto" else name)


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    """Limit torch's threads for a while. The setting belongs to the program that calls us."""
    usual = torch.get_num_threads()
    torch.set_num_threads(count or usual)
    try:
        yield
    finally:
        torch.set_num_threads(usual)
