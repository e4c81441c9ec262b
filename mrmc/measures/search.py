"""Exact searches among indexed sequences, for any measure. A query sees only sequences ranked before it.

`_improve` finds a query's best hit by filter and verify, with branch and bound: each hit tightens the bound for
the slots that remain, as in top-k search (Yang, Yu and Kitsuregawa 2010, "Fast algorithms for top-k approximate
string matching"). For a query of 200 bases at 97%, the bound starts at 6 edits:

1. Try the previous query's hit, say slot 40. It has 3 edits.
2. Ties go to the earlier slot, so filter slots 0 to 40 for at most 3 edits. Align the candidate with the lowest
   lower bound first: slot 12 has 2. The others are then aligned only as far as they could still win.
3. Filter the later slots for fewer than 2 edits. With so tight a bound, only the rarest seeds are looked up.

An index of under MANY_SLOTS is filtered in one go. Where the first close centroid wins, and not the closest
(`joins_closest` is false), the bound stays and a hit ends the range of slots.
"""

import threading
from typing import NamedTuple

import numpy as np

from mrmc.errors import DataError
from mrmc.machine import require_memory
from mrmc.measures.measure import TOO_FAR, Measure, Ratio, checked, distance, enter, focus, gather, prefilter
from mrmc.measures.postings import (
    ALL_TOKENS,
    ARENA_USED,
    BUCKETS_USED,
    EXACT_TOTAL,
    LEAST,
    SLOT,
    SLOTS,
    STRAND,
    TILE,
    Postings,
    Scratch,
    first_at_least,
    nominate,
)
from mrmc.native.jit import inner, kernel
from mrmc.native.words import signed, unsigned
from mrmc.reads.distinct import grown

TARGET, EDITS, TOTAL, MINUS_STRAND = range(4)  # columns of a table of hits
NOBODY = -1
MOST_FIRST_BUCKETS, MOST_BUCKETS = 1 << 21, 1 << 26
MOST_TOKENS = 1 << 30
TOKENS_PER_STEP = 1 << 20
MANY_SLOTS = 2048
FIXED_POINT_SCALE = 1 << 20  # units per edit; more than any total, so one unit less excludes only ties
ADVICE = "The method greedy and a lower threshold index fewer. Or use `mrmc cluster` with --cutoff or --engine tez."


class ClosePairs(NamedTuple):
    """Pairs within a bound. Query i has counts[i] of them, and the targets of all lie end to end."""

    counts: np.ndarray
    targets: np.ndarray
    edits: np.ndarray
    totals: np.ndarray


def no_hits(count: int) -> np.ndarray:
    return np.full((count, 4), NOBODY, np.int32)


class Index:
    """A growing set of a measure's sequences. Add them in rank order; search from many threads between additions."""

    compared = 0  # pairs that have passed the filter in this process, for reports on how work was spread

    def __init__(self, measure: Measure, bound: Ratio, wanted: np.ndarray = ALL_TOKENS) -> None:
        self.measure, self.bound, self._wanted = measure, bound, wanted
        tokens = measure.token_counts(np.arange(measure.size))
        self._most_tokens = int(tokens.max(initial=0))
        self._tokens = 0
        self._local = threading.local()
        self._clear(min(MOST_FIRST_BUCKETS, 1 + int(tokens.sum()) // 2))

    @property
    def members(self) -> np.ndarray:
        return self._postings.members[: self._postings.usage[SLOTS]]

    def add(self, sequences: np.ndarray) -> None:
        self._make_room(sequences)
        for part in np.array_split(sequences, 1 + self.measure.token_counts(sequences).sum() // TOKENS_PER_STEP):
            self._make_room(part)  # the buckets may have filled
            _add(self.measure, self._postings, self._scratch(), part)
            self._tokens += self.measure.token_counts(part).sum()

    def improve(self, queries: np.ndarray, hits: np.ndarray, since: int = 0) -> None:
        """Replace each query's hit by the best in slot `since` or later, where that is better. Targets are slots."""
        self._count(_improve(self.measure, self._postings, self._scratch(), queries, hits, since, self.bound, False))

    def admit(self, queries: np.ndarray) -> np.ndarray:
        """Add each query in turn, unless it has a hit among those just added. Returns the hits."""
        self._make_room(queries)
        known, hits = len(self.members), no_hits(len(queries))
        self._count(_improve(self.measure, self._postings, self._scratch(), queries, hits, known, self.bound, True))
        self._tokens += self.measure.token_counts(self.members[known:]).sum()
        return hits

    def close_pairs(self, queries: np.ndarray, groups: np.ndarray, stops: np.ndarray | None = None) -> ClosePairs:
        """For each query, one close pair per other group that has any. A group's number is one of its members.

        With `stops`, each query sees the slots before its own stop, and sequences may have been added in any order.
        """
        stops = np.searchsorted(self.members, queries.astype(np.int32)) if stops is None else stops
        if not hasattr(self._local, "reached"):
            self._local.reached = np.zeros(self.measure.size, np.int64)
        counts, pairs, compared = _close_pairs(
            self.measure, self._postings, self._scratch(), queries, stops, self.bound, groups, self._local.reached
        )
        self._count(compared)
        return ClosePairs(counts, *pairs[: counts.sum()].T.copy())

    def _count(self, compared: int) -> None:
        Index.compared += compared

    def _scratch(self) -> Scratch:
        if not hasattr(self._local, "scratch"):
            self._local.scratch = Scratch.sized(self._most_tokens, self.measure.size, self.measure.work_bytes())
        return self._local.scratch

    def _clear(self, buckets: int) -> None:
        lists, members = np.zeros((buckets, 3), np.uint32), np.empty(self.measure.size, np.int32)
        usage = np.zeros(3, np.int64)
        self._postings = Postings(lists, np.empty(0, np.int32), members, np.empty(0, np.uint8), usage, self._wanted)

    def _make_room(self, sequences: np.ndarray) -> None:
        tokens = self._tokens + self.measure.token_counts(sequences).sum()
        usage, members, buckets = self._postings.usage, self.members, len(self._postings.lists)
        if tokens > MOST_TOKENS:
            raise DataError(f"More than a billion bases would have to be indexed. {ADVICE}")
        if 4 * tokens > len(self._postings.arena):
            require_memory(12 * tokens, "The index of the sequences", ADVICE)
        if is_full := buckets < MOST_BUCKETS and usage[BUCKETS_USED] > 0.6 * buckets:
            self._clear(min(MOST_BUCKETS, 8 * buckets))
        # Lists double, and leave their old places unused: at worst four entries per token.
        arena = grown(self._postings.arena, self._postings.usage[ARENA_USED], 4 * tokens)
        self._postings = self._postings._replace(arena=arena, tiles=self._tiles_for(len(members) + len(sequences)))
        if is_full:
            _add(self.measure, self._postings, self._scratch(), members.astype(np.int64))

    def _tiles_for(self, slots: int) -> np.ndarray:
        tiles, needed = self._postings.tiles, self._tile_bytes(slots)
        if needed <= len(tiles):
            return tiles
        require_memory(needed, "The index of the sequences", ADVICE)
        larger = np.zeros(max(needed, 2 * len(tiles)), np.uint8)  # untouched room costs no memory
        used = tiles[: self._tile_bytes(len(self.members))]
        larger[: len(used)] = used
        return larger

    def _tile_bytes(self, slots: int) -> int:
        return -(-slots // TILE) * TILE * self.measure.tile_bytes()


@kernel
def _add(measure: Measure, index: Postings, scratch: Scratch, sequences: np.ndarray) -> None:
    for sequence in sequences:
        _append(measure, index, scratch, sequence)


@inner
def _append(measure: Measure, index: Postings, scratch: Scratch, sequence: int) -> None:
    slot = index.usage[SLOTS]
    index.members[slot] = sequence
    enter(measure, index, scratch, sequence, slot)
    index.usage[SLOTS] += 1


@kernel
def _improve(
    measure: Measure,
    index: Postings,
    scratch: Scratch,
    queries: np.ndarray,
    hits: np.ndarray,
    since: int,
    bound: Ratio,
    admit: bool,
) -> int:
    compared = 0
    for i, query in enumerate(queries):
        hit, stop = hits[i], first_at_least(index.members, 0, index.usage[SLOTS], query)
        focus(measure, scratch, query)
        # Neighbours in rank are often neighbours in sequence, and a hit in hand makes the filter sharper.
        may_guess = i > 0 and hit[TARGET] == NOBODY and hits[i - 1, TARGET] != NOBODY
        start = since
        while start < stop and (measure.joins_closest or hit[TARGET] == NOBODY or start < hit[TARGET]):
            if may_guess:
                found, may_guess = nominate(scratch, 0, hits[i - 1, TARGET], hits[i - 1, MINUS_STRAND], 0), False
            else:
                end = _window_end(measure, hit, since, start, stop)
                found = gather(measure, index, scratch, query, (start, end), _to_beat(measure, bound, hit, start))
                start = end
            _take_best(measure, index, scratch, query, found, bound, hit)
            compared += found
        if admit and hit[TARGET] == NOBODY:
            _append(measure, index, scratch, query)
    return compared


@inner
def _window_end(measure: Measure, hit: np.ndarray, since: int, start: int, stop: int) -> int:
    """Slots after a hit must do better than tie, so where they are many it pays to search them separately."""
    if not measure.joins_closest:
        return stop if hit[TARGET] == NOBODY else signed(hit[TARGET])
    if stop - start < MANY_SLOTS or start > since or NOBODY < hit[TARGET] < start:
        return stop
    return start + (stop - start) // 8 if hit[TARGET] == NOBODY else hit[TARGET] + 1


@inner
def _take_best(
    measure: Measure, index: Postings, scratch: Scratch, query: int, found: int, bound: Ratio, hit: np.ndarray
) -> None:
    """Keep the closest candidate, or the first. Ties go to the better rank, then to the plus strand."""
    candidates, likeliest, filtered = scratch.candidates, 0, 0
    for row in range(found):
        likeliest = row if candidates[row, LEAST] < candidates[likeliest, LEAST] else likeliest
    for turn in range(found):
        row = likeliest if turn == 0 else turn - (turn <= likeliest)
        if row >= filtered and (turn or likeliest == 0):  # a prefilter takes its rows in order
            filtered = prefilter(measure, index, scratch, query, (row, found), _to_beat(measure, bound, hit, signed(0)))
        slot, strand = signed(candidates[row, SLOT]), signed(candidates[row, STRAND])
        lead = 1 if hit[TARGET] == NOBODY else 2 * (hit[TARGET] - slot) + hit[MINUS_STRAND] - strand
        if lead > 0 or (lead < 0 and measure.joins_closest):
            edits, total = _distance_of(measure, index, scratch, query, row, _to_beat(measure, bound, hit, slot))
            if edits != TOO_FAR and (lead > 0 or edits * hit[TOTAL] < hit[EDITS] * total):
                hit[TARGET], hit[EDITS], hit[TOTAL], hit[MINUS_STRAND] = slot, edits, total, strand


@inner
def _distance_of(measure: Measure, index: Postings, scratch: Scratch, query: int, row: int, bound: Ratio) -> Ratio:
    """Of the candidate in this row."""
    candidate = scratch.candidates[unsigned(row)]
    target, least = signed(index.members[unsigned(candidate[SLOT])]), signed(candidate[LEAST])
    if candidate[EXACT_TOTAL]:
        return checked(least, signed(candidate[EXACT_TOTAL]), bound)
    return distance(measure, scratch, query, target, signed(candidate[STRAND]), least, bound)


@inner
def _to_beat(measure: Measure, bound: Ratio, hit: np.ndarray, slot: int) -> Ratio:
    """The bound for `slot` and later ones. A slot after the hit must be strictly closer than the hit."""
    if not measure.joins_closest or hit[TARGET] == NOBODY:
        return bound
    return max(0, hit[EDITS] * FIXED_POINT_SCALE - (slot > hit[TARGET])), hit[TOTAL] * FIXED_POINT_SCALE


@kernel
def _close_pairs(
    measure: Measure,
    index: Postings,
    scratch: Scratch,
    queries: np.ndarray,
    stops: np.ndarray,
    bound: Ratio,
    groups: np.ndarray,
    reached: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, int]:
    """`reached` holds, for a group, 1 + the row of its pair with the current query; it is left as zeros."""
    counts, pairs, used = np.zeros(len(queries), np.int64), np.empty((0, 3), np.int32), 0
    compared = 0
    for i, query in enumerate(queries):
        focus(measure, scratch, query)
        found = gather(measure, index, scratch, query, (signed(0), stops[i]), bound)
        if used + found > len(pairs):
            pairs, old = np.empty((2 * (used + found), 3), np.int32), pairs
            for row in range(used):
                for column in range(3):
                    pairs[row, column] = old[row, column]
        counts[i] = _verify(measure, index, scratch, query, found, bound, groups, reached, pairs[used:])
        used += counts[i]
        compared += found
    return counts, pairs, compared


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
    count, filtered, candidates = 0, 0, scratch.candidates
    for row in range(found):
        target = signed(index.members[candidates[row, SLOT]])
        group = groups[target]
        earlier = reached[group] - 1
        # The same target comes again if its other strand may be closer.
        if group == groups[query] or (earlier >= 0 and pairs[earlier, TARGET] != target):
            continue
        if row >= filtered:
            filtered = prefilter(measure, index, scratch, query, (row, found), bound)
        edits, total = _distance_of(measure, index, scratch, query, row, bound)
        if edits != TOO_FAR and earlier >= 0:
            pairs[earlier, EDITS] = min(edits, pairs[earlier, EDITS])
        elif edits != TOO_FAR:
            pairs[count, TARGET], pairs[count, EDITS], pairs[count, TOTAL] = target, edits, total
            count += 1
            reached[group] = count
    for row in range(count):
        reached[groups[pairs[row, TARGET]]] = 0
    return count
