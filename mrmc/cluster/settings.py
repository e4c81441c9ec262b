"""The parameters of read clustering: checked once, with the defaults filled in. This module loads quickly."""

from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING, Any

from mrmc.errors import UsageError
from mrmc.measures.settings import Aligning, MeasureSettings, Sketching
from mrmc.methods.settings import Method
from mrmc.parameters import Number, one_of, share

if TYPE_CHECKING:
    from mrmc.measures.measure import Measure
    from mrmc.texts import Texts

STRANDS = ("both", "plus")

Thresholds = Number | Iterable[Number]


@dataclass(frozen=True)
class ClusterSettings:
    thresholds: tuple[Fraction, ...]
    measure: MeasureSettings
    both_strands: bool
    method: Method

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
    ) -> "ClusterSettings":
        """None means the default. The other keywords are those of `Sketching.of`."""
        sketching = {name: value for name, value in sketching.items() if value is not None}
        measure: MeasureSettings
        if cutoff is None:
            if sketching:
                raise UsageError(f"{min(sketching)} applies only to sketches. Give a cutoff too, or leave it out.")
            measure = Aligning(share("0.5" if coverage is None else coverage, "coverage", Fraction(0)))
            thresholds = "0.97" if identity is None else identity
        elif identity is None and coverage is None:
            measure, thresholds = Sketching.of(**sketching), cutoff
        else:
            raise UsageError("cutoff compares sketches; identity and coverage compare bases. Choose one way.")
        return cls(
            _thresholds(thresholds, measure.threshold_name, measure.lowest_threshold),
            measure,
            one_of(STRANDS, strand or measure.default_strand, "strand") == "both",
            Method.of(method, link, tree),
        )

    def keywords(self) -> dict[str, Any]:
        """Plain values from which `of` makes these settings again."""
        return {
            self.measure.threshold_name: [float(threshold) for threshold in self.thresholds],
            **self.measure.keywords(),
            "strand": "both" if self.both_strands else "plus",
            **self.method.keywords(),
        }

    def measure_on(self, sequences: "Texts") -> "Measure":
        """The sequences are distinct and in rank order."""
        from mrmc.measures.choose import measure_for

        return measure_for(sequences, self.measure, min(self.thresholds), self.both_strands)

    def describe(self) -> str:
        levels = ", ".join(f"{100 * float(threshold):g}%" for threshold in self.thresholds)
        strands = "both strands" if self.both_strands else "the given strand"
        how = f"{self.method.describe()} at {levels} {self.measure.describe()}"
        return f"Distinct sequences were clustered {how}, on {strands}."

    def explain(self, length: int) -> list[str]:
        """What the thresholds mean for reads of this length."""
        return [note for each in self.thresholds for note in self.measure.explain(each, length, self.both_strands)]


def _thresholds(values: Thresholds, name: str, lowest: Fraction) -> tuple[Fraction, ...]:
    listed = values.split(",") if isinstance(values, str) else values if isinstance(values, Iterable) else [values]
    if not (thresholds := tuple(dict.fromkeys(share(value, name, lowest) for value in listed))):
        raise UsageError(f"{name} needs at least one value.")
    return thresholds
