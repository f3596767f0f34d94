"""Translating turn restrictions, which name ways, into the runs of links that they forbid."""

from collections.abc import Iterator, Sequence

import numpy as np

from .links import Links
from .turns import Moves
from .ways import Restriction

Run = tuple[int, ...]
"""Links in the order driven."""


def forbidden_runs(links: Links, moves: Moves, restrictions: Sequence[Restriction]) -> set[Run]:
    """Return the runs that no route may contain. Restrictions off the map forbid nothing."""
    by_source = np.argsort(links.source_id, kind="stable")
    sorted_ids = links.source_id[by_source]

    def following(link: int) -> list[int]:
        return list(moves.to[moves.start[link] : moves.start[link + 1]].tolist())

    def completed(run: Run, ways: Sequence[bytes]) -> Iterator[Run]:
        """Continue a run, which is now on `ways[0]`, until it enters the last of `ways`."""
        if len(ways) == 1:
            yield run
            return
        for link in following(run[-1]):
            if links.source_id[link] == ways[1]:
                yield from completed((*run, link), ways[1:])
            elif len(run) > 1 and links.source_id[link] == ways[0] and _goes_on(links, run, link):
                yield from completed((*run, link), ways)

    forbidden: set[Run] = set()
    allowed: dict[Run, set[int]] = {}
    for restriction in restrictions:
        ways = [way.encode() for way in restriction.ways]
        first, end = (np.searchsorted(sorted_ids, ways[0], side) for side in ("left", "right"))
        for link in by_source[first:end].tolist():
            if restriction.node not in (None, links.to_node[link]):
                continue
            for run in completed((link,), ways):
                if len(ways) == 2 and ways[0] == ways[1] and _goes_on(links, run[:1], run[1]):
                    continue  # from a way to itself means the U-turn
                if not restriction.only:
                    forbidden.add(run)
                    continue
                for length in range(1, len(run)):
                    allowed.setdefault(run[:length], set()).add(run[length])
    for run, ways_on in allowed.items():
        forbidden.update((*run, link) for link in following(run[-1]) if link not in ways_on)
    return forbidden


def _goes_on(links: Links, run: Run, link: int) -> bool:
    return link != links.twin[run[-1]] and link not in run
