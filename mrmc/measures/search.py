"""Exact searches among indexed sequences, for any measure. A query sees only sequences ranked before it."""

import threading
from typing import NamedTuple

import numpy as np

from mrmc.errors import DataError
from mrmc.machine import require_memory
from mrmc.measures.measure import TOO_FAR, Measure, Ratio, distance, enter, focus, gather
from mrmc.measures.postings import (
    ARENA_USED,
    BUCKETS_USED,
    LEAST,
    SLOT,
    SLOTS,
    STRAND,
    Postings,
    Scratch,
    first_at_least,
)
from mrmc.measures.sketch import TILE
from mrmc.native.jit import inner, kernel, outlined
from mrmc.reads.distinct import grown

TARGET, MISSES, TOTAL, FLIPPED = range(4)  # columns of a table of hits
NOBODY = -1
FEWEST_BUCKETS, MOST_BUCKETS = 1 << 16, 1 << 26
MOST_TOKENS = 1 << 30
TOKENS_PER_STEP = 1 << 20
ADVICE = "Use the method greedy, a cutoff, or --engine mapreduce."


class Links(NamedTuple):
    """Pairs within a bound. Query i has counts[i] of them, and the targets of all lie end to end."""

    counts: np.ndarray
    targets: np.ndarray
    misses: np.ndarray
    totals: np.ndarray


def no_hits(count: int) -> np.ndarray:
    return np.full((count, 4), NOBODY, np.int32)


class Index:
    """A growing set of a measure's sequences. Add them in rank order; search from many threads between additions."""

    def __init__(self, measure: Measure, bound: Ratio) -> None:
        self.measure, self.bound = measure, bound
        self._most_tokens = int(measure.token_counts(np.arange(measure.size)).max(initial=0))
        self._tiles = np.zeros(-(-measure.size // TILE) * TILE * measure.tile_bytes(), np.uint8)
        self._tokens = 0
        self._local = threading.local()
        self._clear(FEWEST_BUCKETS)

    @property
    def members(self) -> np.ndarray:
        return self._postings.members[: self._postings.tally[SLOTS]]

    def add(self, sequences: np.ndarray) -> None:
        self._require_room(self._tokens + (tokens := self.measure.token_counts(sequences).sum()))
        for part in np.array_split(sequences, 1 + tokens // TOKENS_PER_STEP):
            self._make_room(part)
            _add(self.measure, self._postings, part)
            self._tokens += self.measure.token_counts(part).sum()

    def add_unmatched(self, sequences: np.ndarray, since: int) -> None:
        """Add each sequence in turn, unless it is within the bound of one in slot `since` or later."""
        self._make_room(sequences)
        known = len(self.members)
        _add_unmatched(self.measure, self._postings, self._scratch(), sequences, since, self.bound)
        self._tokens += self.measure.token_counts(self.members[known:]).sum()

    def improve(self, queries: np.ndarray, hits: np.ndarray, since: int = 0) -> None:
        """Replace each query's hit by the best one in slot `since` or later, where that is better."""
        closest = self.measure.joins_closest
        _improve(self.measure, self._postings, self._scratch(), queries, since, self.bound, closest, hits)

    def links(self, queries: np.ndarray, groups: np.ndarray) -> Links:
        """For each query, one close pair per other group that has any. A group's number is one of its members."""
        if not hasattr(self._local, "reached"):
            self._local.reached = np.zeros(self.measure.size, np.int64)
        counts, pairs = _links(
            self.measure, self._postings, self._scratch(), queries, self.bound, groups, self._local.reached
        )
        return Links(counts, *pairs[: counts.sum()].T.copy())

    def _scratch(self) -> Scratch:
        if not hasattr(self._local, "scratch"):
            self._local.scratch = Scratch.sized(self._most_tokens, self.measure.size, self.measure.work_bytes())
        return self._local.scratch

    def _clear(self, buckets: int) -> None:
        lists, members = np.zeros((buckets, 2), np.uint32), np.empty(self.measure.size, np.int32)
        self._postings = Postings(lists, np.empty(0, np.int32), members, self._tiles, np.zeros(3, np.int64))

    def _require_room(self, tokens: int) -> None:
        if tokens > MOST_TOKENS:
            raise DataError(f"More than a billion bases would have to be indexed. {ADVICE}")
        require_memory(12 * tokens, "The index of the sequences", ADVICE)

    def _make_room(self, sequences: np.ndarray) -> None:
        tokens = self._tokens + self.measure.token_counts(sequences).sum()
        tally, members, buckets = self._postings.tally, self.members, len(self._postings.lists)
        if 4 * tokens > len(self._postings.arena):
            self._require_room(tokens)
        if crowded := buckets < MOST_BUCKETS and 2 * tally[BUCKETS_USED] > buckets:
            self._clear(min(MOST_BUCKETS, 8 * buckets))
        # Lists double, and leave their old places unused: at worst four entries per token.
        arena = grown(self._postings.arena, self._postings.tally[ARENA_USED], 4 * tokens)
        self._postings = self._postings._replace(arena=arena)
        if crowded:
            _add(self.measure, self._postings, members.astype(np.int64))


@kernel
def _add(measure: Measure, index: Postings, sequences: np.ndarray) -> None:
    for sequence in sequences:
        _append(measure, index, sequence)


@kernel
def _add_unmatched(
    measure: Measure, index: Postings, scratch: Scratch, sequences: np.ndarray, since: int, bound: Ratio
) -> None:
    for sequence in sequences:
        if (
            _best(measure, index, scratch, sequence, since, bound, False, _hit(NOBODY, 0, 0, 0), NOBODY)[TARGET]
            == NOBODY
        ):
            _append(measure, index, sequence)


@kernel
def _improve(
    measure: Measure,
    index: Postings,
    scratch: Scratch,
    queries: np.ndarray,
    since: int,
    bound: Ratio,
    closest: bool,
    hits: np.ndarray,
) -> None:
    guess = NOBODY
    for i, query in enumerate(queries):
        known = _hit(hits[i, TARGET], hits[i, MISSES], hits[i, TOTAL], hits[i, FLIPPED])
        best = _best(measure, index, scratch, query, since, bound, closest, known, guess)
        hits[i, TARGET], hits[i, MISSES], hits[i, TOTAL], hits[i, FLIPPED] = best
        # Neighbours in rank are often neighbours in sequence, and a good first guess makes the filter sharper.
        guess = 2 * best[TARGET] + best[FLIPPED] if known[TARGET] == NOBODY and best[TARGET] < query else NOBODY


@inner
def _append(measure: Measure, index: Postings, sequence: int) -> None:
    slot = index.tally[SLOTS]
    index.members[slot] = sequence
    enter(measure, index, sequence, slot)
    index.tally[SLOTS] += 1


Hit = tuple[int, int, int, int]


@inner
def _hit(target: int, misses: int, total: int, flipped: int) -> Hit:
    return np.int64(target), np.int64(misses), np.int64(total), np.int64(flipped)


@outlined
def _best(
    measure: Measure,
    index: Postings,
    scratch: Scratch,
    query: int,
    since: int,
    bound: Ratio,
    closest: bool,
    best: Hit,
    guess: int,
) -> Hit:
    """The closest hit, or the first. Ties go to the better rank, then to the plus strand."""
    focus(measure, scratch, query)
    if 0 <= guess < 2 * query:
        best = _better(measure, scratch, query, guess >> 1, guess & 1, 0, bound, closest, best)
    before = query if closest or best[TARGET] == NOBODY else best[TARGET]
    stop = first_at_least(index.members, 0, index.tally[SLOTS], before)
    if stop <= since:
        return best
    found = gather(measure, index, scratch, query, (since, stop), _tightened(bound, closest, best))
    candidates, likeliest = scratch.candidates, 0
    for row in range(found):
        likeliest = row if candidates[row, LEAST] < candidates[likeliest, LEAST] else likeliest
    for turn in range(found):
        row = likeliest if turn == 0 else 0 if turn == likeliest else turn
        target, strand = np.int64(index.members[candidates[row, SLOT]]), np.int64(candidates[row, STRAND])
        if 2 * target + strand != guess and (closest or not 0 <= best[TARGET] <= target):
            best = _better(
                measure, scratch, query, target, strand, np.int64(candidates[row, LEAST]), bound, closest, best
            )
    return best


@inner
def _tightened(bound: Ratio, closest: bool, best: Hit) -> Ratio:
    return (best[MISSES], best[TOTAL]) if closest and best[TARGET] != NOBODY else bound


@outlined
def _better(
    measure: Measure,
    scratch: Scratch,
    query: int,
    target: int,
    strand: int,
    least: int,
    bound: Ratio,
    closest: bool,
    best: Hit,
) -> Hit:
    misses, total = distance(measure, scratch, query, target, strand, least, _tightened(bound, closest, best))
    is_closer = best[TARGET] == NOBODY or (closest and misses * best[TOTAL] < best[MISSES] * total)
    if misses != TOO_FAR and (is_closer or 2 * target + strand < 2 * best[TARGET] + best[FLIPPED]):
        return _hit(target, misses, total, strand)
    return best


@kernel
def _links(
    measure: Measure,
    index: Postings,
    scratch: Scratch,
    queries: np.ndarray,
    bound: Ratio,
    groups: np.ndarray,
    reached: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """`reached` holds, for a group, 1 + the row of its pair with the query in hand; it is left as zeros."""
    counts, pairs, used = np.zeros(len(queries), np.int64), np.empty((0, 3), np.int32), 0
    for i, query in enumerate(queries):
        focus(measure, scratch, query)
        window = 0, first_at_least(index.members, 0, index.tally[SLOTS], query)
        found = gather(measure, index, scratch, query, window, bound)
        if used + found > len(pairs):
            pairs, fewer = np.empty((2 * (used + found), 3), np.int32), pairs
            for row in range(used):
                pairs[row, TARGET], pairs[row, MISSES], pairs[row, TOTAL] = (
                    fewer[row, TARGET],
                    fewer[row, MISSES],
                    fewer[row, TOTAL],
                )
        counts[i] = _verify(measure, index, scratch, query, found, bound, groups, reached, pairs[used:])
        used += counts[i]
    return counts, pairs


@inner
def _verify(
    measure: Measure,
    index: Postings,
    scratch: Scratch,
    query: int,
    found: int,
    bound: Ratio,
    groups: np.ndarray,
    reached: np.ndarray,
    pairs: np.ndarray,
) -> int:
    count, candidates = 0, scratch.candidates
    for row in range(found):
        target = np.int64(index.members[candidates[row, SLOT]])
        group = groups[target]
        earlier = reached[group] - 1
        # The same target comes again if its other strand may be closer.
        if group == groups[query] or (earlier >= 0 and pairs[earlier, TARGET] != target):
            continue
        misses, total = distance(
            measure, scratch, query, target, np.int64(candidates[row, STRAND]), np.int64(candidates[row, LEAST]), bound
        )
        if misses != TOO_FAR and earlier >= 0:
            pairs[earlier, MISSES] = min(misses, pairs[earlier, MISSES])
        elif misses != TOO_FAR:
            pairs[count, TARGET], pairs[count, MISSES], pairs[count, TOTAL] = target, misses, total
            count += 1
            reached[group] = count
    for row in range(count):
        reached[groups[pairs[row, TARGET]]] = 0
    return count
