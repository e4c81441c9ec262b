"""A parser, a preprocessing step and an algorithm of your own. See docs/consensus-python.md."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from mrmc.tables.table import Table


def read_long(path: Path) -> pd.DataFrame:
    """Parser: a CSV file with one measurement on each line, in the columns sample, feature and value."""
    lines = pd.read_csv(path, dtype={"sample": str, "feature": str}, keep_default_na=False, na_values={"value": ""})
    return lines.pivot(index="feature", columns="sample", values="value")


def ranks(table: Table) -> Table:
    """Preprocessing step: replace each sample's values by their ranks."""
    return replace(table, values=pd.DataFrame(table.values).rank(axis=1).to_numpy())


def ward(values: np.ndarray, k: int, random: np.random.Generator) -> np.ndarray:
    """Algorithm: Ward's linkage. It needs no random numbers."""
    from scipy.cluster.hierarchy import fcluster, linkage

    return fcluster(linkage(values, "ward"), k, "maxclust")
