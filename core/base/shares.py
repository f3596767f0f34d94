"""Data in shares that are worked on apart, so that one machine and a cluster run the same code."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import Any, Generic, NamedTuple, Self, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .arrays import Floats, Ints
from .progress import Report

Share = TypeVar("Share")
Made = TypeVar("Made")


def add(one: Any, other: Any) -> Any:
    """Put two results together: by their method `joined`, by key, by place, as sets or by `+`."""
    if hasattr(one, "joined"):
        return one.joined(other)
    if isinstance(one, pd.Series):
        return one.add(other, fill_value=0)
    if isinstance(one, dict):
        return one | other | {key: add(one[key], other[key]) for key in one.keys() & other.keys()}
    if isinstance(one, tuple):
        return getattr(one, "_make", tuple)(map(add, one, other))
    return one | other if isinstance(one, set) else one + other


class Shares(ABC, Generic[Share]):
    """`work` is given one share, and then that share of any `others`, which came of the same.

    It may be sent to another machine with all that it refers to, so it must refer to no shares.
    """

    is_here = False  # whether there is only one, in this process

    @abstractmethod
    def map(
        self, work: Callable[..., Made], *others: "Shares[Any]", keep: bool = True
    ) -> "Shares[Made]":
        """Return what becomes of each. Unless it is to `keep` that, a cluster makes it anew."""

    @abstractmethod
    def total(
        self,
        work: Callable[..., Made],
        *others: "Shares[Any]",
        join: Callable[[Any, Any], Any] = add,
        report: Report | None = None,
    ) -> Made:
        """Join what becomes of each, in any order. A cluster reports the share that is done."""


class OneShare(Shares[Share]):
    """All the data."""

    is_here = True

    def __init__(self, share: Share) -> None:
        self.share = share

    def map(self, work: Callable[..., Made], *others: Any, keep: bool = True) -> "OneShare[Made]":
        """Return what becomes of it."""
        return OneShare(self.total(work, *others))

    def total(
        self, work: Callable[..., Made], *others: Any, join: object = add, report: object = None
    ) -> Made:
        """Return what becomes of it."""
        return work(self.share, *(other.share for other in others))


class Cluster(ABC):
    """Where shares lie that one machine could not hold."""

    @property
    @abstractmethod
    def cores(self) -> int:
        """How many shares can be worked on at once."""

    @abstractmethod
    def spread(self, items: list[Share]) -> Shares[Share]:
        """Make a share of each of some small items, such as the names of files."""

    @abstractmethod
    def deal(
        self, shares: Shares[Any], pieces: Callable[..., Iterable[tuple[int, Made]]], count: int
    ) -> Shares[list[Made]]:
        """Make `count` new shares. `pieces` cuts an old one up, and numbers each piece's new one.

        A new share has its pieces in the order of the old ones.
        """


class Distribution(NamedTuple):
    """How often each value occurs, which unlike a median adds up over shares."""

    value: NDArray[Any]  # in rising order
    times: Ints

    @classmethod
    def of(cls, values: Floats | Ints) -> Self:
        """Count values. They should repeat, or be rounded until they do."""
        return cls(*np.unique(values, return_counts=True))

    def joined(self, other: Self) -> Self:
        """Return that of the values of both."""
        value, into = np.unique(np.r_[self.value, other.value], return_inverse=True)
        times = np.bincount(into, np.r_[self.times, other.times]).astype(np.int64)
        return type(self)(value, times)

    @property
    def size(self) -> int:
        """How many values there are."""
        return int(self.times.sum())

    def mean(self) -> float:
        """Return the mean of one or more values."""
        return float(self.value @ self.times / self.size)

    def ranked(self, rank: int) -> float:
        """Return the value that would have this place if all were sorted, from 0."""
        return float(self.value[np.searchsorted(np.cumsum(self.times), rank, "right")])

    def quantile(self, share: float) -> float:
        """Return what numpy would, of one or more values."""
        rank, further = divmod(share * (self.size - 1), 1)
        low, high = self.ranked(int(rank)), self.ranked(int(rank) + (further > 0))
        return low + further * (high - low)
