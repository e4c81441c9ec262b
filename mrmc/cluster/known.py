"""OTUs that exist before a run: those of an earlier result, or given sequences."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from mrmc.cluster.result import LEFT_OUT, Reason
from mrmc.cluster.settings import ClusterSettings
from mrmc.errors import DataError, UsageError
from mrmc.inputs import AnyPath
from mrmc.measures.settings import Aligning, MeasureSettings
from mrmc.output.cells import unguarded
from mrmc.output.folder import RUN_RECORD, read_run_record
from mrmc.reads.files import read_batches
from mrmc.reads.pool import Records
from mrmc.texts import SLACK, Texts

# A reference is often the whole gene, of which a read covers one region.
REFERENCE_COVERAGE = 0.1
# What must not change between batches, if an OTU is to keep its meaning.
MEASURE = ("identity", "cutoff", "coverage", "strand", "kmer", "numhash", "div", "seed", "estimator", "denoise")


@dataclass(frozen=True)
class Known:
    measure: MeasureSettings  # for comparing reads with these sequences
    names: list[str] = field(default_factory=list)
    sequences: Texts = field(default_factory=lambda: Texts.of([]))
    records: Records | None = None  # of the earlier result
    columns: list[np.ndarray] = field(default_factory=list)  # label, similarity, strand, reason and length of each
    keywords: dict[str, Any] = field(default_factory=dict)  # add_to or reference, whichever gave them
    inputs: dict[str, str] = field(default_factory=dict)  # the files of the earlier samples
    given_names: frozenset[str] = frozenset()  # those that came from a reference

    @property
    def coverage(self) -> float | None:
        return self.measure.keywords().get("coverage")

    def facts(self, names: Iterable[str]) -> dict[str, Any]:
        """For the run.json of a result that has these OTUs."""
        given = [name for name in names if name in self.given_names]
        return self.keywords and self.keywords | {"known_coverage": self.coverage, "given_names": given}

    @property
    def labels(self) -> np.ndarray:
        return self.columns[0]

    @property
    def reasons(self) -> np.ndarray:
        return self.columns[3]

    def references(self) -> "Known":
        """Of an earlier result, just the sequences that it was given: its own are to be found again."""
        given = [i for i, name in enumerate(self.names) if name in self.given_names]
        names = [self.names[i] for i in given]
        return Known(self.measure, names, self.sequences.take(np.array(given, int)), given_names=frozenset(names))

    def describe(self) -> list[str]:
        sources = (Path(source).name for source in self.keywords.values())
        return [f"Reads were first matched to the sequences of {name}, which keep their names." for name in sources]

    @property
    def sample_names(self) -> list[str]:
        return self.records.sample_names if self.records else []

    def check_samples(self, names: Iterable[str]) -> None:
        if shared := sorted(set(names) & set(self.sample_names)):
            raise DataError(f"{self.keywords['add_to']} already has a sample {shared[0]!r}. Give only new samples.")

    def joined(self, new: Records, columns: list[np.ndarray]) -> tuple[Records, list[np.ndarray]]:
        if not (old := self.records):
            return new, columns
        self.check_samples(new.sample_names)
        records = Records(
            old.sample_names + new.sample_names,
            Texts.concatenate([old.ids, new.ids]),
            np.append(old.sample, np.where(new.sample < 0, new.sample, new.sample + len(old.sample_names))),
            np.append(old.size, new.size),
        )
        return records, [np.append(*pair) for pair in zip(self.columns, columns, strict=True)]


def inherited(add_to: AnyPath | None, command: str, given: dict[str, Any]) -> dict[str, Any]:
    """The parameters in `given`, with those of the earlier result's measure for any that are None."""
    if add_to is None:
        return given
    record = run_record_of(add_to)
    if record["command"] != command:
        raise UsageError(f"{add_to} is a result of `mrmc {record['command']}`, so `mrmc {command}` cannot add to it.")
    earlier = {name: value for name, value in record["parameters"].items() if name in MEASURE and name in given}
    earlier |= {name: earlier[name][0] for name in ("identity", "cutoff") if name in earlier}
    merged = given | {name: value for name, value in earlier.items() if given[name] is None}
    before, now = (
        ClusterSettings.of(**{name: values.get(name) for name in MEASURE[:-1]}).keywords()
        | {"denoise": values.get("denoise")}
        for values in (earlier, merged)
    )
    if changed := [name for name in before if before[name] != now.get(name)]:
        raise UsageError(f"{add_to} was made with {changed[0]} {before[changed[0]]}. Leave that option out to keep it.")
    return merged


def read_known(add_to: AnyPath | None, reference: AnyPath | None, settings: ClusterSettings, coverage: Any) -> Known:
    """`coverage` is the user's own choice, or None."""
    if add_to and reference:
        raise UsageError("Give add_to or reference, not both. An earlier result keeps the references that it matched.")
    if (add_to or reference) and len(settings.thresholds) > 1:
        raise UsageError("add_to and reference take one threshold.")
    if add_to:
        return read_result(Path(add_to), settings.measure)
    if not reference:
        return Known(settings.measure)
    measure = settings.measure if coverage is not None else _with_coverage(settings.measure, REFERENCE_COVERAGE)
    names, sequences = read_fasta(reference)
    return Known(measure, names, sequences, keywords={"reference": str(reference)}, given_names=frozenset(names))


def _with_coverage(measure: MeasureSettings, coverage: float | None) -> MeasureSettings:
    return Aligning(Fraction(str(coverage))) if isinstance(measure, Aligning) and coverage is not None else measure


def run_record_of(folder: AnyPath) -> dict[str, Any]:
    record = read_run_record(folder)
    if not record or not {"command", "parameters"} <= record.keys():
        raise DataError(f"{folder} is not an mrmc result: it has no readable {RUN_RECORD}. Check the path.")
    return record


def read_fasta(path: AnyPath) -> tuple[list[str], Texts]:
    names, lengths, bases = [], [], bytearray()  # which grows in place: a reference may fill much of the memory
    for batch in read_batches(path):
        names += batch.names()
        lengths.append(batch.sequences.lengths.copy())
        bases += batch.sequences.compact().data[:-SLACK].data
    bases += bytes(SLACK)
    sequences = Texts.end_to_end(np.frombuffer(bases, np.uint8), np.concatenate(lengths))
    if repeated := [name for name, times in Counter(names).items() if times > 1 or not name]:
        raise DataError(f"{path}: the name {repeated[0]!r} is empty or repeated. Give each sequence its own.")
    if not sequences.lengths.all():
        raise DataError(f"{path}: {names[sequences.lengths.argmin()]} has no sequence. Remove it.")
    return names, sequences


def read_result(folder: Path, measure: MeasureSettings) -> Known:
    import pandas as pd

    record, (names, sequences) = run_record_of(folder), read_fasta(folder / "representatives.fasta")
    damaged = f"{folder / 'clusters.tsv'} does not agree with the rest of that result. Was it edited? Make it again."

    def positions(cells: pd.Series, choices: list[str]) -> np.ndarray:
        codes, values = pd.factorize(cells)
        place = {name: i for i, name in enumerate(choices)} | {"": LEFT_OUT}
        return np.array([place[unguarded(name)] for name in values])[codes]

    try:
        rows = pd.read_csv(
            folder / "clusters.tsv", sep="\t", dtype=object, na_filter=False, encoding_errors="surrogateescape"
        )
        samples = list(record["samples"])
        ids = Texts.of(map(unguarded, rows["read_id"].tolist()))
        records = Records(samples, ids, positions(rows["sample"], samples), rows["size"].to_numpy(np.int64))
        columns = [
            positions(rows["cluster"], names),
            pd.to_numeric(rows.iloc[:, 4]).to_numpy(float),
            (rows["strand"] == "-").to_numpy() if "strand" in rows else np.zeros(len(rows), bool),
            positions(rows["reason"], [reason.text for reason in Reason]).clip(0).astype(np.int8),
            np.zeros(len(rows), np.int64),
        ]
    except (KeyError, ValueError) as error:
        raise DataError(damaged) from error
    if records.size.sum() != record["reads_in"]:
        raise DataError(damaged)
    measure = _with_coverage(measure, record.get("known_coverage"))
    return Known(
        measure,
        names,
        sequences,
        records,
        columns,
        {"add_to": str(folder)},
        record.get("inputs", {}),
        frozenset(record.get("given_names", ())),
    )
