"""Each stay's likeliest POIs, with their chances and the reasons."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..arrays import Floats, Ints
from .factors import GROUPS, Context
from .visits import UNKNOWN

if TYPE_CHECKING:
    from .network import Network

SHOWN = 5
_CHUNK = 1024


class Rankings(NamedTuple):
    """The best candidates of some stays. A stay with no plausible POI has only `UNKNOWN`."""

    poi: Ints  # (stays, shown)
    chance: Floats  # (stays, shown)
    added: Floats  # (stays, shown, groups), to the log-odds, beside the mean of those shown


def rank(
    context: Context,
    network: "Network | None",
    which: Ints,
    threads: int,
    report: Callable[[float], None] = lambda share: None,
) -> Rankings:
    """Rank by the network, or without one by the prior alone."""

    def one(part: Ints) -> Rankings:
        lineup = context.lineup(part)
        if network:
            chance, place, added = network.judge(network.batch(context, part, lineup), part, SHOWN)
        else:
            place = np.tile(np.arange(SHOWN), (len(part), 1))
            chance = np.exp(lineup.prior[:, :SHOWN].sum(axis=2, dtype=float))
            added = np.zeros((*place.shape, len(GROUPS)))
        poi = np.take_along_axis(lineup.poi, place, 1)
        prior, is_real = np.take_along_axis(lineup.prior, place[..., None], 1), poi[..., None] >= 0
        added[..., : prior.shape[2]] += prior - prior.mean(axis=1, keepdims=True, where=is_real)
        return Rankings(
            np.where(lineup.is_plausible[:, None], poi, UNKNOWN), chance, added.astype(np.float32)
        )

    parts = [
        Rankings(
            np.zeros((0, SHOWN), np.int32),
            np.zeros((0, SHOWN)),
            np.zeros((0, SHOWN, len(GROUPS)), np.float32),
        )
    ]
    pool = ThreadPoolExecutor(threads or os.cpu_count())
    try:
        for part in pool.map(one, (which[n : n + _CHUNK] for n in range(0, len(which), _CHUNK))):
            parts.append(part)
            report(min(_CHUNK * (len(parts) - 1) / len(which), 1))
    finally:
        pool.shutdown(cancel_futures=True)
    return Rankings(*map(np.concatenate, zip(*parts, strict=True)))
