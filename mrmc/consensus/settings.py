"""The options of a consensus run, with their defaults. The command line loads this, so it stays light."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from mrmc.errors import UsageError

Plugin = str | Callable[..., Any]

ALGORITHMS = ("kmeans", "som", "pam", "hierarchical")
LINKAGES = ("average", "complete", "single")
CHOICES = {
    "transform": ("auto", "none", "log2", "hellinger", "clr", "proportions"),
    "center": ("mean", "median", "none"),
    "distance": ("euclidean", "correlation", "braycurtis"),
    "resample": ("samples", "features", "both"),
    "final": (*LINKAGES, "pam"),
}
LARGEST_K = 100


@dataclass(frozen=True)
class Settings:
    """Each field is the option of that name in docs/consensus.md."""

    k: str | int | Iterable[int] = "2-6"
    algorithm: Plugin | Sequence[Plugin] = "kmeans"
    linkage: str | Sequence[str] = "average"
    distance: str = "euclidean"
    final: str = "average"
    subsamples: int = 300
    fraction: float = 0.8
    resample: str = "samples"
    transform: str = "auto"
    floor: float | None = None
    ceiling: float | None = None
    center: str = "mean"
    scale: bool = False
    batch: str | None = None
    preprocess: Plugin | Sequence[Plugin] = ()
    keep_outliers: bool = False
    pca: bool | None = None
    pca_fraction: float = 0.85
    eigenvalue_weight: float = 0.25
    null: bool = True
    markers: int = 100
    seed: int = 1

    def __post_init__(self) -> None:
        object.__setattr__(self, "k", _parse_k(self.k))
        for name, choices in CHOICES.items():
            _check_choice(name, getattr(self, name), choices)
        for linkage in self.linkages:
            _check_choice("linkage", linkage, LINKAGES)
        for algorithm in self.algorithms:
            if isinstance(algorithm, str) and ":" not in algorithm:
                _check_choice("algorithm", algorithm, (*ALGORITHMS, "FILE.py:FUNCTION"))
        if not self.algorithms or not self.linkages:
            raise UsageError("Choose at least one algorithm and one linkage.")
        for name in ("fraction", "pca_fraction", "eigenvalue_weight"):
            if not 0 < getattr(self, name) <= 1:
                raise UsageError(f"{name.replace('_', '-')} must be above 0 and at most 1, not {getattr(self, name)}.")
        for name, least in (("subsamples", 1), ("markers", 0), ("seed", 0)):
            if getattr(self, name) < least:
                raise UsageError(f"{name} must be at least {least}, not {getattr(self, name)}.")
        if self.floor is not None and self.ceiling is not None and self.floor >= self.ceiling:
            raise UsageError(f"The floor ({self.floor:g}) must be below the ceiling ({self.ceiling:g}).")
        if self.distance == "braycurtis" and (self.scale or self.batch or self.transform == "clr"):
            raise UsageError("Bray-Curtis needs values of 0 or more, so it cannot go with --scale, --batch or CLR.")
        if self.null and self.fraction == 1:
            raise UsageError("With fraction 1 every resample is the same. Lower it, or add --no-null.")

    @property
    def ks(self) -> tuple[int, ...]:
        return _parse_k(self.k)

    @property
    def algorithms(self) -> list[Plugin]:
        return _listed(self.algorithm)

    @property
    def linkages(self) -> list[str]:
        return _listed(self.linkage)

    @property
    def steps(self) -> list[Plugin]:
        return _listed(self.preprocess)


def _listed(value: Any) -> list[Any]:
    if isinstance(value, str):
        value = [word.strip() for word in value.split(",") if word.strip()]
    return [value] if callable(value) else list(dict.fromkeys(value))


def _check_choice(name: str, value: str, choices: Collection[str]) -> None:
    if value not in choices:
        raise UsageError(f"{name} must be one of {', '.join(choices)}, not {value!r}.")


def _parse_k(k: Any) -> tuple[int, ...]:
    if isinstance(k, str):
        parts = [re.fullmatch(r"\s*(\d+)\s*(?:-\s*(\d+)\s*)?", part) for part in k.split(",")]
        spans = [(int(part[1]), int(part[2] or part[1])) if part else (0, 0) for part in parts]
    else:
        spans = [(int(one), int(one)) for one in (k if isinstance(k, Iterable) else [k])]
    if not spans or not all(2 <= low <= high <= LARGEST_K for low, high in spans):
        raise UsageError(f"k must be a range or list of numbers from 2 to {LARGEST_K}, such as 2-6 or 2,4,8, not {k}.")
    return tuple(sorted({one for low, high in spans for one in range(low, high + 1)}))
