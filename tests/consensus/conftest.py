import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def blobs():
    """Makes a DataFrame laid out as a file is, in which sample i belongs to group i % groups."""

    def make(samples=30, groups=3, features=40, apart=2.0, seed=0):
        random = np.random.default_rng(seed)
        centres = random.normal(0, apart, (groups, features))
        values = centres[np.arange(samples) % groups] + random.normal(size=(samples, features))
        return pd.DataFrame(values.T, [f"g{i}" for i in range(features)], [f"s{i}" for i in range(samples)])

    return make
