"""Whatever takes reads takes them in every form, and refuses the same faults."""

import bz2
import gzip
import lzma
import os
import random
import re
import textwrap
import threading

import pytest
import zstandard
from support import read_tsv

import mrmc

GENES = ["".join(random.Random(seed).choices("ACGT", k=120)) for seed in range(3)]
LINEAGES = ["Bacteria;Firmicutes", "Bacteria;Chloroflexi", "Archaea;Euryarchaeota"]
# The last read is poor, so that amplicon must know how qualities are written.
READS = [(f"r{i} {LINEAGES[i % 3]}", GENES[i % 3], "I#"[i == 6] * 120) for i in range(7)]


def fastq(change=str, quality=str):
    return "".join(f"@{name}\n{change(read)}\n+\n{quality(scores)}\n" for name, read, scores in READS).encode()


def wrapped(line):
    return "\n".join(textwrap.wrap(line, 50))


CLEAN = fastq()
FORMS = {
    "as Windows saves it": b"\xef\xbb\xbf\r\n" + CLEAN.replace(b"\n", b"\r\n").rstrip(),
    "CR and blank lines": CLEAN.replace(b"\n", b"\r\r"),
    "wrapped lower-case RNA": fastq(lambda read: wrapped(read.lower().replace("t", "u")), wrapped),
    "Phred+64": fastq(quality=lambda scores: "".join(chr(ord(score) + 31) for score in scores)),
    "two gzip members": gzip.compress(CLEAN[:300]) + gzip.compress(CLEAN[300:]),
    "bzip2": bz2.compress(CLEAN),
    "xz": lzma.compress(CLEAN),
    "zstd": zstandard.compress(CLEAN),
}
FASTA = "".join(f">{name}\n{read}\n" for name, read, _ in READS).encode()
FAULTS = {
    "cut short or damaged": gzip.compress(CLEAN)[:-9],
    "record 7, .*cut short": CLEAN[:-9],
    "record 1, .*glued": FASTA.replace(b"\n>r1", b">r1"),
    "record 8, .*protein": FASTA + b">p\nMKVLE\n",
    "record 2, .*;size=": FASTA.replace(b">r1", b">r1;size=0"),
    "record 3, .*;size=": FASTA.replace(b">r2", b">r2;size=1.5"),
    "not FASTA or FASTQ": b"otu\tcount\nx\t3\n",
    "empty": b"",
}
USES = {
    "amplicon": lambda path, out: mrmc.process_amplicons(path, out, formats="none", report=False),
    "bin": lambda path, out: mrmc.bin_reads(path, out, report=False),
    "shotgun": lambda path, out: mrmc.simulate_shotgun(path, out, reads=9, length=50),
    "amplicons": lambda path, out: mrmc.simulate_amplicons(out, path, reads=9),
    "reference": lambda path, out: mrmc.cluster_reads("clean.fastq", out, reference=path, report=False),
    "taxonomy": lambda path, out: mrmc.process_amplicons("clean.fastq", out, taxonomy=path, formats=(), report=False),
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "clean.fastq").write_bytes(CLEAN)


def piped(path, content):
    os.mkfifo(path)
    threading.Thread(target=path.write_bytes, args=[content], daemon=True).start()
    return path


def outcome(use, path, out):
    USES[use](path, out)
    return {file.name: file.read_bytes() for file in [*out.glob("*.tsv"), *out.glob("*.fasta")]}


@pytest.mark.parametrize("use", USES)
def test_every_form_gives_the_clean_result(tmp_path, use):
    (path := tmp_path / "reads.txt").write_bytes(CLEAN)
    clean = outcome(use, path, tmp_path / "clean")
    assert len(clean) >= 2
    for form, content in FORMS.items():
        path.write_bytes(content)
        assert outcome(use, path, tmp_path / form) == clean, form
    path.unlink()
    assert outcome(use, piped(path, gzip.compress(CLEAN)), tmp_path / "pipe") == clean

    path.unlink()
    path.write_bytes(FASTA)
    plain = outcome(use, path, tmp_path / "fasta")
    path.write_bytes(re.sub(rb"(?m)^([ACGT]{9})", rb"..\1--", FASTA))
    assert outcome(use, path, tmp_path / "aligned") == plain


@pytest.mark.parametrize("use", USES)
def test_every_fault_is_named_and_leaves_no_result(tmp_path, use):
    for message, content in FAULTS.items():
        (tmp_path / "reads.fq").write_bytes(content)
        with pytest.raises(mrmc.DataError, match=f"reads.fq.*{message}"):
            USES[use]("reads.fq", "out")
        assert sorted(file.name for file in tmp_path.iterdir()) == ["clean.fastq", "reads.fq"]
    with pytest.raises(mrmc.DataError, match=r"absent\.fq does not exist"):
        USES[use]("absent.fq", "out")


@pytest.mark.parametrize("use", ["amplicon", "bin", "shotgun"])
def test_a_file_given_twice(use):
    os.link("clean.fastq", "other.fastq")
    for second in ("clean.fastq", "other.fastq"):
        with pytest.raises(mrmc.DataError, match="same file"):
            USES[use](["clean.fastq", second], "out")


@pytest.mark.parametrize("use", ["amplicon", "bin"])
def test_odd_records_are_all_accounted_for(tmp_path, use):
    ids = ["x" * 9000, "ü>1", "same", "same", "iupac", "empty", "sized"]
    reads = [*[GENES[0]] * 4, GENES[1] + "RYN", "", GENES[2]]
    text = "".join(
        f">{name}\tmore{' ;size=5' * (name == 'sized')}\n{read}\n" for name, read in zip(ids, reads, strict=True)
    )
    (tmp_path / "odd.fa").write_text(text, encoding="utf-8")
    USES[use]("odd.fa", "out")
    rows = read_tsv("out/clusters.tsv")
    assert [(row["read_id"], int(row["size"])) for row in rows] == list(zip(ids, [1] * 6 + [5], strict=True))
    assert all(bool(row["cluster"]) != bool(row["reason"]) for row in rows)
