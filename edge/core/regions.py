"""A frame's regions, each judged as a picture of its own."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from edge.core.counts import Region
from edge.core.results import Prediction, Result


def totals(values: Iterable[str | None]) -> dict[str, int]:
    """How often each value occurs, in an order that does not change with the counts."""
    return dict(sorted(Counter(filter(None, values)).items()))


class ByRegion(Prediction):
    """The frame's prediction. Each of its results has the region's name, and the crop as its picture."""

    def __init__(self, results: Mapping[Region, Result]) -> None:
        self.results = results
        self.advice = next(filter(None, (each.prediction.advice for each in results.values())), None)

    def counts(self) -> dict[str, int]:
        return totals(value for each in self.results.values() for value in each.prediction.values().values())

    def values(self) -> dict[str, str]:
        """None, as its events are those of its regions."""
        return {}

    def caption(self) -> str:
        return ", ".join(f"{count} {value}" for value, count in self.counts().items())

    def facts(self) -> dict[str, Any]:
        regions = {
            region.name: {**each.prediction.facts(), "unknown": each.prediction.unknown}
            for region, each in self.results.items()
        }
        return {"counts": self.counts(), "regions": regions}

    def printed(self) -> tuple[dict[str, Any], str]:
        printed = {region.name: each.prediction.printed() for region, each in self.results.items()}
        lines = [f"{name}\t{text}" for name, (_, text) in printed.items()]
        regions = {name: facts for name, (facts, _) in printed.items()}
        return {"counts": self.counts(), "regions": regions}, "\n".join([*lines, self.caption()])


def by_region(result: Result) -> Mapping[Region, Result]:
    """Empty if the frame was judged whole."""
    return result.prediction.results if isinstance(result.prediction, ByRegion) else {}


def parts(result: Result) -> list[Result]:
    """The results that the model itself gave: one for each region, or else the frame's."""
    return list(by_region(result).values()) or [result]


def said(prediction: Prediction) -> str:
    """Its values alone, where a caption would be too long."""
    return ", ".join(prediction.values().values())
