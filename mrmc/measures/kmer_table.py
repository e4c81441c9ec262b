"""Which indexed sequences hold each short k-mer, as a table of bits, for where posting lists would be long.

The table is cut into tiles of TILE slots, so that it can grow. A tile has a row for each of the 4^k k-mers, with a
bit per slot, and then each slot's length in seeds. An ambiguous base reads as some other, which only adds k-mers.
"""

from typing import NamedTuple

import numpy as np

from mrmc.measures.postings import TILE
from mrmc.native import simd
from mrmc.native.jit import inner
from mrmc.native.words import signed, unsigned

CELL_BITS = 16
ROW_CELLS = TILE // CELL_BITS
MOST_SEEDS = np.iinfo(np.uint16).max


class KmerTable(NamedTuple):
    cells: np.ndarray
    k: int  # at most 8


def slot_bytes(k: int) -> int:
    return 4**k // 8 + 2


@inner
def add_sequence(table: KmerTable, slot: int, bases: np.ndarray, start: int, length: int) -> None:
    cell, bit = cell_of(table, slot), 1 << slot % CELL_BITS
    for position in range(start, start + length - table.k + 1):
        table.cells[unsigned(cell + row_at(table, bases, position))] |= bit
    table.cells[seed_count_of(table, slot)] = min(MOST_SEEDS, length // table.k)


@inner
def row_at(table: KmerTable, bases: np.ndarray, position: int) -> int:
    """Where in a tile the row of the k-mer at a position starts. Bits 1 and 2 of a letter tell the bases apart."""
    code = signed(simd.load_word(bases, position)) >> 1 & 0x0303030303030303
    code = (code | code >> 6) & 0x000F000F000F000F
    code = (code | code >> 12) & 0x000000FF000000FF
    return ((code | code >> 24) & (1 << 2 * table.k) - 1) * ROW_CELLS


@inner
def cell_of(table: KmerTable, slot: int) -> int:
    """The cell that has a slot's bit in the first row of its tile."""
    return _tile_start(table, slot) + slot % TILE // CELL_BITS


@inner
def seed_count_of(table: KmerTable, slot: int) -> int:
    """The cell that says how many seeds would fit end to end in a slot's sequence."""
    return _tile_start(table, slot) + (ROW_CELLS << 2 * table.k) + slot % TILE


@inner
def _tile_start(table: KmerTable, slot: int) -> int:
    return slot // TILE * ((ROW_CELLS << 2 * table.k) + TILE)
