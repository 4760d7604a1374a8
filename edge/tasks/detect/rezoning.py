"""Carrying totals over a change of the lines and regions, so that none is lost."""

from __future__ import annotations

from edge.core.counts import PlaceTotals, Totals, Zones, place_of


def new_names(before: Zones, after: Zones) -> dict[str | None, str | None]:
    """For the whole frame and each zone that keeps its place: its name afterwards."""
    names: dict[str | None, str | None] = {None: None}
    for old, new in ((before.lines, after.lines), (before.regions, after.regions)):
        added = {zone.xyxy: zone.name for zone in new if zone not in old}
        for zone in old:
            if zone in new or zone.xyxy in added:
                names[zone.name] = zone.name if zone in new else added.pop(zone.xyxy)
    return names


def rezoned(totals: Totals, retired: PlaceTotals, before: Zones, after: Zones) -> tuple[Totals, PlaceTotals]:
    """The totals of the zones `after`, and those of all other places."""
    names, places = new_names(before, after), {zone.name: place_of(zone) for zone in before.all}
    returning = {place_of(zone): zone.name for zone in after.all}
    kept: Totals = {(returning[key[0]], *key[1:]): n for key, n in retired.items() if key[0] in returning}
    retired = {key: n for key, n in retired.items() if key[0] not in returning}
    for (zone, measure, label), total in totals.items():
        if zone in names:
            key = names[zone], measure, label
            kept[key] = max(total, kept.get(key, 0))
        elif zone:
            retired[places[zone], measure, label] = total
    return kept, retired
