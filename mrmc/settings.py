"""The parameters of read clustering: checked once, with the defaults filled in."""

from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from itertools import count
from typing import Any

from mrmc.errors import UsageError

METHODS = ("greedy", "hierarchical", "opti")
LINKS = ("single", "average", "complete")
ESTIMATORS = ("positions", "set")
STRANDS = ("both", "plus")
LOWEST_IDENTITY = Fraction("0.6")
THRESHOLD_STEPS = 10_000
MOST_HASHES = 10_000

Number = float | str | Fraction
Thresholds = Number | Iterable[Number]


@dataclass(frozen=True)
class Sketching:
    kmer: int
    numhash: int
    div: int
    seed: int
    estimator: str

    @classmethod
    def of(
        cls, kmer: int = 15, numhash: int = 50, div: int | None = None, seed: int = 0, estimator: str = "positions"
    ) -> "Sketching":
        if not 1 <= kmer <= 31:
            raise UsageError(f"kmer must be from 1 to 31, not {kmer}.")
        if not 1 <= numhash <= MOST_HASHES:
            raise UsageError(f"numhash must be from 1 to {MOST_HASHES:,}, not {numhash}.")
        smallest = next(filter(is_prime, count(4**kmer + 1)))
        if div is not None and not (smallest <= div < 2**63 and is_prime(div)):
            raise UsageError(f"div must be a prime above 4^{kmer} and below 2^63, such as {smallest}; {div} is not.")
        return cls(int(kmer), int(numhash), int(div or smallest), int(seed), one_of(ESTIMATORS, estimator, "estimator"))


@dataclass(frozen=True)
class Settings:
    """`sketching` is None when the thresholds are identities."""

    thresholds: tuple[Fraction, ...]
    sketching: Sketching | None
    coverage: Fraction
    both_strands: bool
    method: str
    link: str
    tree: bool

    @classmethod
    def of(
        cls,
        identity: Thresholds | None = None,
        cutoff: Thresholds | None = None,
        method: str | None = None,
        link: str | None = None,
        strand: str | None = None,
        coverage: Number | None = None,
        tree: bool | None = None,
        **sketching: Any,
    ) -> "Settings":
        """None means the default. The other keywords are those of `Sketching.of`."""
        sketching = {name: value for name, value in sketching.items() if value is not None}
        if cutoff is not None and (identity is not None or coverage is not None):
            raise UsageError("cutoff compares sketches; identity and coverage compare letters. Choose one way.")
        if cutoff is None and sketching:
            raise UsageError(f"{next(iter(sketching))} applies only to sketches. Give a cutoff too, or leave it out.")
        method = one_of(METHODS, method or ("hierarchical" if link or tree else "greedy"), "method")
        if (link or tree) and method != "hierarchical":
            raise UsageError(f"{'link' if link else 'tree'} applies only to the method hierarchical, not to {method}.")
        if cutoff is None:
            thresholds = _thresholds("0.97" if identity is None else identity, "identity", LOWEST_IDENTITY)
        else:
            thresholds = _thresholds(cutoff, "cutoff", Fraction(1, THRESHOLD_STEPS))
        return cls(
            thresholds,
            None if cutoff is None else Sketching.of(**sketching),
            share("0.5" if coverage is None else coverage, "coverage", Fraction(0)),
            one_of(STRANDS, strand or ("both" if cutoff is None else "plus"), "strand") == "both",
            method,
            one_of(LINKS, link or "average", "link"),
            # Only a tree makes single linkage list every close pair.
            method == "hierarchical" and link != "single" if tree is None else tree,
        )

    def keywords(self) -> dict[str, Any]:
        """Plain values from which `of` makes these settings again."""
        thresholds = [float(threshold) for threshold in self.thresholds]
        measure = (
            {"cutoff": thresholds, **vars(self.sketching)}
            if self.sketching
            else {"identity": thresholds, "coverage": float(self.coverage)}
        )
        link = {"link": self.link, "tree": self.tree} if self.method == "hierarchical" else {}
        return {**measure, "strand": "both" if self.both_strands else "plus", "method": self.method, **link}


def share(value: Number, name: str, lowest: Fraction) -> Fraction:
    """0.97, 97 and "97%" are all exactly 97/100."""
    text = f"{value:.12g}" if isinstance(value, float) else str(value).strip()
    try:
        number = Fraction(text.removesuffix("%"))
    except (ValueError, ZeroDivisionError):
        raise UsageError(f"{name} must be a number such as 0.97 or 97%, not {text!r}.") from None
    if text.endswith("%") or number >= 2:
        number /= 100
    if not lowest <= number <= 1 or (number * THRESHOLD_STEPS).denominator != 1:
        raise UsageError(f"{name} must be from {float(lowest):g} to 1, with at most four decimals; {text} is not.")
    return number


def one_of(choices: tuple[str, ...], value: str, name: str) -> str:
    if value not in choices:
        raise UsageError(f"{name} must be one of {', '.join(choices)}; {value!r} is not.")
    return value


def is_prime(number: int) -> bool:
    """Miller and Rabin's test, with bases that make it certain below 2^64."""
    bases = (2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37)
    if number <= bases[-1]:
        return number in bases
    twos = ((number - 1) & (1 - number)).bit_length() - 1
    odd = (number - 1) >> twos
    return all(
        pow(base, odd, number) == 1 or any(pow(base, odd << i, number) == number - 1 for i in range(twos))
        for base in bases
    )


def _thresholds(values: Thresholds, name: str, lowest: Fraction) -> tuple[Fraction, ...]:
    listed = values.split(",") if isinstance(values, str) else values if isinstance(values, Iterable) else [values]
    if not (thresholds := tuple(dict.fromkeys(share(value, name, lowest) for value in listed))):
        raise UsageError(f"{name} needs at least one value.")
    return thresholds
