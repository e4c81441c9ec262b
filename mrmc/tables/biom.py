"""BIOM tables: version 1 (JSON) and version 2 (HDF5)."""

import io
import json
from typing import IO, Any

import numpy as np

from mrmc.machine import require_memory
from mrmc.tables.table import Table


def read_json(file: IO[bytes], source: str) -> Table:
    biom = json.load(file)
    samples, features = ([entry["id"] for entry in biom[side]] for side in ("columns", "rows"))
    if biom["matrix_type"] == "dense":
        values = np.array(biom["data"], np.float64).T
    else:
        values = _zeros(samples, features, source)
        feature, sample, count = np.array(biom["data"], np.float64).reshape(-1, 3).T
        values[sample.astype(int), feature.astype(int)] = count
    metadata = [entry.get("metadata") or {} for entry in biom["columns"]]
    names = dict.fromkeys(name for facts in metadata for name in facts)
    annotations = {name: [_text(facts.get(name)) for facts in metadata] for name in names}
    return Table(values, samples, features, annotations, community=True, source=source)


def read_hdf5(file: IO[bytes], source: str) -> Table:
    import h5py

    with h5py.File(io.BytesIO(file.read())) as biom:
        samples, features = (list(map(_text, biom[side]["ids"][:])) for side in ("sample", "observation"))
        matrix, values = biom["sample/matrix"], _zeros(samples, features, source)
        sample = np.repeat(np.arange(len(samples)), np.diff(matrix["indptr"][:]))
        values[sample, matrix["indices"][:]] = matrix["data"][:]
        facts = biom.get("sample/metadata", {}).items()
        annotations = {name.replace("@@SLASH@@", "/"): list(map(_text, texts[:])) for name, texts in facts}
    return Table(values, samples, features, annotations, community=True, source=source)


def _zeros(samples: list[str], features: list[str], source: str) -> np.ndarray:
    require_memory(8 * len(samples) * len(features), f"Reading {source}", "Filter out rare features first.")
    return np.zeros((len(samples), len(features)))


def _text(value: Any) -> str:
    return value.decode() if isinstance(value, bytes) else "" if value is None else str(value)
