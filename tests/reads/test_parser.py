import bz2
import gzip
import lzma
import random

import pytest
import zstandard
from support import shared

from mrmc import DataError
from mrmc.reads import parser
from mrmc.reads.files import name_samples, read_batches

READS = [("a", "ACGTTGCA" * 9, 1), ("b;size=12;", "GGNRYC", 12), ("c", "", 1), ("ü", "TTTT", 1)]
FASTA = "".join(f">{name} x>y\tz\n{letters}\n" for name, letters, _ in READS)
FASTQ = "".join(f"@{name} x\n{letters}\n+\n{'@' * len(letters)}\n" for name, letters, _ in READS)


def listed(batches):
    return [row for b in batches for row in zip(b.ids.decoded(), b.sequences.decoded(), b.sizes.tolist(), strict=True)]


def parsed(text, block=1 << 20):
    data = text.encode() if isinstance(text, str) else text
    return listed(parser.parse((data[i : i + block] for i in range(0, len(data), block)), "reads.fa"))


SPELLINGS = {
    "clean": lambda text: text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "bom": lambda text: "\ufeff" + text,
    "blank lines": lambda text: "\n \n" + text.replace("\n", "\n\n"),
    "no last newline": lambda text: text[:-1],
    "trailing blanks": lambda text: text.replace("\n", " \t\n"),
    "lower-case rna": lambda text: text.replace("ACGTTGCA", "acguugca"),
    "wrapped": lambda text: text.replace("TTGCA", "TTGCA\n").replace("@" * 7, "@" * 7 + "\n"),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("text", [FASTA, FASTQ], ids=["fasta", "fastq"])
@pytest.mark.parametrize("block", [1, 2, 7, 1000])
def test_every_spelling_gives_the_same_reads_wherever_blocks_are_cut(text, spelling, block):
    assert parsed(SPELLINGS[spelling](text), block) == READS


def test_gaps_are_dropped_and_a_size_may_follow_a_blank():
    assert parsed("> a ;size=3 more\n..AC-G T.\n") == [("a", "ACGT", 3)]


def test_more_reads_than_a_batch_holds():
    assert parsed(">a\nC\n" * 70_000 + ">b\nG") == [("a", "C", 1)] * 70_000 + [("b", "G", 1)]


@pytest.mark.parametrize("compress", [bytes, gzip.compress, bz2.compress, lzma.compress, zstandard.compress])
def test_compression_is_told_by_content_and_a_cut_file_is_refused(tmp_path, compress):
    whole = compress(FASTQ.encode()) * 2
    (path := tmp_path / "reads.fasta.xz").write_bytes(whole)
    assert listed(read_batches(path)) == READS * 2
    for missing in (2, 5, 40):
        path.write_bytes(whole[:-missing])
        with pytest.raises(DataError, match=r"reads\.fasta\.xz.*cut short"):
            listed(read_batches(path))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("\n\n", "is empty"),
        ("otu\tcount\nx\t3\n", "not FASTA or FASTQ"),
        (FASTA.encode("utf-16"), "UTF-16"),
        (">a\nAC\n>b\nACGT>c\nAC\n", "record 2, line 4: the header '>c' is glued"),
        (">a\nMKVLE\n", "record 1, line 2: 'L' .* protein"),
        (">a\nAC1T\n", "record 1, line 2: '1' is not"),
        (">a\nA\n>b;size=0\nA\n", "record 2, line 3: .*;size="),
        (">a;size=1.5\nA\n", "record 1, line 1: .*;size="),
        (">a;size=99999999999999999999\nA\n", "record 1, line 1: .*;size="),
        ("@a\nAC\n+\nII\n@b\nAC\n", "record 2, line 5: the file ends inside"),
        ("@a\nAC\n+\nIII\n", "record 1, line 4: the quality line"),
        ("@a\nACGT\n+\nIII\n@b\nAC\n+\nII\n", "record 1, line 4: the quality line"),
        ("@a\nAC\n@b\nAC\n+\nII\n", "record 1, line 3: the header '@b' comes before"),
        ("@a\nAC\n+\nII\nII\n", "record 2, line 5: expected a header"),
    ],
)
@pytest.mark.parametrize("block", [3, 1000])
def test_errors_name_file_place_and_cause(text, message, block):
    with pytest.raises(DataError, match=f"reads.fa.*{message}"):
        parsed(text, block)


def test_damaged_text_gives_one_answer_wherever_blocks_are_cut():
    def answer(data, block):
        try:
            return parsed(data, block)
        except DataError as error:
            return "not FASTA" if "not FASTA" in str(error) else str(error)

    rng, refused = random.Random(0), 0
    for _ in range(600):
        data = bytearray(rng.choice([FASTA, FASTQ]).encode())
        for _ in range(rng.randint(1, 3)):
            place = rng.randrange(len(data))
            data[place : place + rng.randint(0, 9)] = rng.choice(
                [b"", b"\n", b"\r", b">", b"@", b"+", b" ", b"\xff", b";size="]
            )
        whole = answer(bytes(data), 10_000)
        assert answer(bytes(data), rng.randint(1, 40)) == whole, data
        refused += isinstance(whole, str)
    assert 100 < refused < 500


PUBLIC_EXAMPLES = {
    "example.fasta.gz": (3, 75),
    "example.fastq.bgz": (3, 75),
    "example.fastq.gz": (3, 75),
    "example_dos.fastq.gz": (3, 75),
    "tricky.fastq.gz": (4, 144),
    "wrapping_as_sanger.fastq.gz": (3, 410),
    "wrapping_original_sanger.fastq.gz": (3, 410),
    "longreads_original_sanger.fastq.gz": (10, 3665),
    "zero_length.fastq.gz": (5, 280),
    "misc_dna_original_sanger.fastq.gz": (4, 153),
    "misc_rna_original_sanger.fastq.gz": (4, 153),
    "sanger_full_range_original_sanger.fastq.gz": (2, 188),
    "illumina_full_range_original_illumina.fastq.gz": (2, 126),
    "solexa_example.fastq.gz": (5, 125),
    "dups.fasta.gz": (5, 24),
    "f002.fasta.gz": (3, 1517),
}


def test_every_public_example_is_read_but_the_protein():
    files = {path.name: path for path in shared("formats").iterdir()}
    with pytest.raises(DataError, match="protein"):
        listed(read_batches(files.pop("aster.pro.gz")))
    found = {name: [letters for _, letters, _ in listed(read_batches(path))] for name, path in files.items()}
    assert {name: (len(reads), len("".join(reads))) for name, reads in found.items()} == PUBLIC_EXAMPLES


def test_sample_names(tmp_path):
    paths = [tmp_path / name for name in ("gut-A.1.FASTQ.gz", "001.fa", "x.y", "001.fq")]
    for path in paths:
        path.touch()
    assert list(name_samples(paths[:3])) == ["gut-A.1", "001", "x.y"]
    with pytest.raises(DataError, match="both be the sample '001'"):
        name_samples(paths)
    (tmp_path / "link").symlink_to(paths[0])
    with pytest.raises(DataError, match="same file"):
        name_samples([paths[0], tmp_path / "link"])
