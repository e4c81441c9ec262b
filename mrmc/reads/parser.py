"""FASTA and FASTQ, as batches of reads or as an error that says where and why."""

import codecs
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np

from mrmc.errors import DataError
from mrmc.machine import require_memory
from mrmc.reads import scanner
from mrmc.reads.scanner import Verdict
from mrmc.texts import SLACK, Texts

MOST_READS_PER_BATCH = 1 << 16
# Twice the longest human chromosome.
LONGEST_RECORD = 500_000_000


class EmptyFileError(DataError):
    """A file has no records."""


class Batch(NamedTuple):
    """Consecutive reads of one file."""

    records: Texts  # as written, with LF line ends
    headers: Texts  # without the mark
    ids: Texts  # each header's first word
    sequences: Texts  # cleaned, end to end
    sizes: np.ndarray  # how many reads each record stands for

    def names(self) -> list[str]:
        """The ids without their `;size=`."""
        return [re.sub(r";size=\d+", "", name).rstrip(";") for name in self.ids.decoded()]


def parse(blocks: Iterable[bytes], source: str) -> Iterator[Batch]:
    """Parse a file that arrives in blocks cut anywhere. `source` names it in errors."""
    text, mark, records, lines, wanted = bytearray(), 0, 0, 0, 0
    for block in chain(_with_plain_newlines(blocks), [None]):
        text += b"\n" if block is None else block
        if block is not None and len(text) < wanted:
            continue
        if not mark:
            if text.startswith(codecs.BOM_UTF8):
                del text[: len(codecs.BOM_UTF8)]
            mark = _format_mark(text, source) if len(text) > 3 or block is None else 0
        while mark:
            batch, used, verdict, place = _scan(text, mark, is_last=block is None)
            records += batch.ids.size
            if verdict > Verdict.INCOMPLETE or (verdict == Verdict.INCOMPLETE and block is None):
                line = lines + text.count(b"\n", 0, place) + 1
                raise DataError(f"{source}, record {records + 1}, line {line}: {_cause(verdict, text, place, mark)}")
            lines += int(np.count_nonzero(batch.records.data[:used] == scanner.NEWLINE))
            text = text[used:-SLACK]
            if batch.ids.size:
                yield batch
            if batch.ids.size < MOST_READS_PER_BATCH:
                break
        if len(text) > LONGEST_RECORD:
            raise DataError(
                f"{source}, record {records + 1}, line {lines + 1}: the record is longer than the limit of "
                f"{LONGEST_RECORD:,} bytes. Split it, or check that the file has not lost its line ends."
            )
        # Doubling keeps a record that spans many blocks from being scanned many times.
        wanted = min(2 * len(text), LONGEST_RECORD + 1)
        require_memory(3 * wanted, f"Reading record {records + 1} of {source}", "Split that record.")
    if not records:
        raise EmptyFileError(f"{source} holds no reads: it is empty. Leave it out, or check how it was made.")


def _with_plain_newlines(blocks: Iterable[bytes]) -> Iterator[bytes]:
    after_return = False
    for block in filter(None, blocks):
        if after_return:
            block = block.removeprefix(b"\n")
        after_return = block.endswith(b"\r")
        yield block.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in block else block


def _format_mark(text: bytearray, source: str) -> int:
    """The character that starts each record; 0 while there is only white space."""
    first = re.search(rb"\S[^\n]{0,39}", text)
    if first is None:
        return 0
    if first[0][0] not in b">@" or b"\0" in first[0]:
        advice = "It looks like UTF-16 or binary: give plain text." if b"\0" in first[0] else "Is it a file of reads?"
        raise DataError(
            f"{source} is not FASTA or FASTQ, which start with '>' or '@'. It starts with {_shown(first[0])}. {advice}"
        )
    return first[0][0]


def _scan(text: bytearray, mark: int, is_last: bool) -> tuple[Batch, int, int, int]:
    stop = text.rfind(b"\n") + 1
    text += bytes(SLACK)
    data = np.frombuffer(text, np.uint8)
    bases = np.empty_like(data)
    table = np.empty((scanner.FIELDS, min(stop // 2 + 1, MOST_READS_PER_BATCH)), np.int64)
    count, used, verdict, place = scanner.scan(data, stop, mark, is_last, bases, table)
    start, end, header_stop, id_start, id_stop, length, size = table[:, :count].copy()
    batch = Batch(
        records=Texts(data, start, end - start),
        headers=Texts(data, start + 1, header_stop - start - 1),
        ids=Texts(data, id_start, id_stop - id_start),
        sequences=Texts.end_to_end(bases, length),
        sizes=size,
    )
    return batch, used, verdict, place


def _cause(verdict: int, text: bytearray, place: int, mark: int) -> str:
    rest = text[place : text.find(b"\n", place)]
    match verdict:
        case Verdict.INCOMPLETE:
            return "the file ends inside this record. It was cut short: copy or download it again."
        case Verdict.NO_HEADER:
            return f"expected a header that starts with '@', found {_shown(rest)}. The record before it may be damaged."
        case Verdict.BAD_SIZE:
            return f"in {_shown(rest, 200)}, ;size= must be a whole number from 1 to 10^12. Correct or remove it."
        case Verdict.BAD_QUALITY:
            return "the quality line and the sequence differ in length. Repair or remove this record."
    if rest[0] == mark and text[place - 1] == scanner.NEWLINE:
        return f"the header {_shown(rest)} comes before the '+' line of this record. Repair or remove the record."
    if rest[0] in b">@" or rest.startswith(codecs.BOM_UTF8):
        return (
            f"the header {_shown(rest)} is glued to a sequence. Files joined with cat do this when one lacks "
            "its last newline, or has another format: give them to mrmc separately."
        )
    if rest[:1].upper() in b"EFIJLOPQZ*":
        return f"{_shown(rest[:1])} is not a DNA or RNA letter. This looks like protein; mrmc reads nucleotides."
    return f"{_shown(rest, 1)} is not a DNA or RNA letter. Remove it, or check that the file holds reads."


def _shown(text: bytes | bytearray, most: int = 40) -> str:
    return repr(text.decode(errors="replace")[:most])
