"""A result as text, as JSON and as the log's cells."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import Any

from edge.core.counts import DWELL_S, ENTERED, Counts, Line, Region, Zones, counted, totals
from edge.pipeline.result import Result


def caption(result: Result) -> str:
    if result.regions:
        return ", ".join(f"{count} {value}" for value, count in region_counts(result).items())
    if (counts := result.counts) is None:
        return result.prediction.caption()
    zones = [zone_caption(counts, zone) for zone in counts.zones.all]
    names = f" ({counted(named)})" if (named := counts.names and counts.names_inside(None)) else ""
    return " | ".join([counted(counts.inside[None]) + names, *zones])


def zone_caption(counts: Counts, zone: Line | Region) -> str:
    if isinstance(zone, Region):
        dwell = f", for {counts.longest_s[zone.name]:.0f} s" * bool(counts.longest_s[zone.name])
        return f"{zone.name}: {sum(counts.inside[zone.name].values())}{dwell}"
    ways = (f"{sum(counts.total(zone.name, way).values())} {way}" for way in zone.directions)
    return f"{zone.name}: {', '.join(ways)}"


def as_json(counts: Counts | None) -> dict[str, Any]:
    """As the summary, the page and the Python interface give them."""
    if counts is None:
        return {"counts": {}, "inside": {}, "regions": {}, "crossings": {}}
    regions = {
        name: {
            "inside": counts.inside[name],
            "longest_s": round(counts.longest_s[name], 2),
            ENTERED: counts.total(name, ENTERED),
            DWELL_S: {label: round(seconds, 2) for label, seconds in counts.total(name, DWELL_S).items()},
        }
        for name, _ in counts.zones.regions
    }
    crossings = {
        line.name: {way: counts.total(line.name, way) for way in line.directions}
        for line in counts.zones.lines
    }
    return {
        "counts": counts.total(None, ENTERED),
        "inside": counts.inside[None],
        "regions": regions,
        "crossings": crossings,
    }


def cells(zones: Zones, counts: Counts | None) -> dict[str, Any]:
    """The columns do not depend on the classes, which a new model may change."""
    named = as_json(counts)
    numbers = {"objects": counts and sum(counts.inside[None].values())}
    for name, _ in zones.regions:
        numbers[f"region:{name}"] = counts and sum(counts.inside[name].values())
    for line in zones.lines:
        for way in line.directions:
            numbers[f"line:{line.name}:{way}"] = counts and int(sum(counts.total(line.name, way).values()))
    keys = ["inside", "counts", *["regions"] * bool(zones.regions), *["crossings"] * bool(zones.lines)]
    by_class = {key: counts and _packed(named[key]) for key in keys}
    return {"objects": None, "inside": None, **numbers, **by_class}


def region_counts(result: Result) -> dict[str, int]:
    """How many regions have each value."""
    return totals(value for item in result.items for value in item.prediction.values().values())


def region_facts(result: Result) -> dict[str, Any]:
    regions = {
        name: {**item.prediction.facts(), "unknown": item.prediction.unknown}
        for name, item in result.regions.items()
    }
    return {"counts": region_counts(result), "regions": regions}


def region_cells(regions: Sequence[Region], result: Result | None) -> dict[str, Any]:
    """For a model that judges each region alone."""
    named: dict[str, Any] = dict.fromkeys(["totals", "counts", *(f"region:{name}" for name, _ in regions)])
    if result and result.regions:
        named.update(totals=caption(result), counts=_packed(region_counts(result)))
        for name, item in result.regions.items():
            named[f"region:{name}"] = item.prediction.said()
            named.update({f"region:{name}:{m.name}": float(m.value) for m in item.prediction.measures()})
    return named


def printed(result: Result) -> tuple[dict[str, Any], str]:
    """The JSON and the lines that `predict` prints."""
    if each := {name: item.prediction.printed() for name, item in result.regions.items()}:
        lines = [f"{name}\t{text}" for name, (_, text) in each.items()]
        regions = {name: facts for name, (facts, _) in each.items()}
        return {"counts": region_counts(result), "regions": regions}, "\n".join([*lines, caption(result)])
    facts, text = result.prediction.printed()
    if (counts := result.counts) and all(found.tracker_id is None for found in counts.objects):
        for detection, found in zip(facts["detections"], counts.objects):
            detection.update(name=found.name, name_score=found.name_score)
            detection.update({"face": found.face} if found.face else {})
        if names := counts.names_inside(None):
            facts["names"], text = names, caption(result)
    if counts and counts.zones.regions:
        inside = {name: {"inside": counts.inside[name]} for name, _ in counts.zones.regions}
        return {**facts, "regions": inside}, caption(result)
    return facts, text


def _packed(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def summary_lines(named: Mapping[str, Any]) -> list[tuple[str, str]]:
    """Each one's title and text, from the pipeline's summary."""
    if "inside" not in named:
        return [("regions", counted(named["counts"]))]
    lines = [("objects seen", counted(named["counts"]))]
    lines += [("names", counted(named["names"]))] if "names" in named else []
    for name, region in named["regions"].items():
        entered, dwell_s = (sum(region[measure].values()) for measure in (ENTERED, DWELL_S))
        mean = f", for {dwell_s / entered:.1f} s on average" if entered and dwell_s else ""
        lines.append((name, f"{counted(region[ENTERED])} entered{mean}; {counted(region['inside'])} inside"))
    for name, ways in named["crossings"].items():
        lines += [(f"{name}, {way}", counted(its)) for way, its in ways.items()]
    return lines
