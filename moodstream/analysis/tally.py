"""What is counted of some posts' verdicts on a term."""

from dataclasses import dataclass

from moodstream.records.results import DECIMALS


@dataclass(slots=True)
class Tally:
    labels: dict[str, int]
    scored: int = 0  # a model without a positive and a negative class gives no score
    total: float = 0

    def add(self, other: "Tally") -> None:
        for label, count in other.labels.items():
            self.labels[label] = self.labels.get(label, 0) + count
        self.scored += other.scored
        self.total += other.total

    @property
    def posts(self) -> int:
        return sum(self.labels.values())

    @property
    def mean_score(self) -> float | None:
        # Rounded first, so that the order of the sum cannot show.
        return round(round(self.total, DECIMALS) / self.scored, DECIMALS) if self.scored else None
