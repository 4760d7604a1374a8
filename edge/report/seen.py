"""The report's part on what was seen."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from datetime import date, timedelta
from html import escape

from edge.report.chart import COLOURS, bars, colour, legend
from edge.report.markup import box, table, table_of_cells, tag
from edge.report.sightings import Sightings, events_of
from edge.sinks.history.days import COLUMNS, day_rows, days_of
from edge.sinks.history.seen import Seen, added_up

OTHERS, MOST_ROWS, MOST_DAYS, MOST_DAY_ROWS = "all others", 200, 92, 500


def seen_parts(sightings: Sequence[Sightings]) -> Iterator[str]:
    """A camera's runs are added up, as its service may have started many times."""
    cameras: dict[tuple[str, ...], list[Sightings]] = {}
    for each in sightings:
        context, folder = each.run.context, each.run.path.resolve().parent
        model, framing = context.get("model"), context.get("framing")
        file = model.get("file") if isinstance(model, dict) else None
        # A source is named by its host alone, which the channels of a recorder share.
        key = tuple(map(str, (context.get("source") or "", context.get("camera"), folder, file, framing)))
        cameras.setdefault(key, []).append(each)
    for (source, *_), its in cameras.items():
        events = events_of(its)
        seen, more = added_up(events), f" and {len(its) - 1} more" * (len(its) > 1)
        yield tag("h2", "What was seen" + f": {its[0].run.path}{more}" * (len(cameras) > 1))
        total = sum(seen.by_class().values())
        notes = dict.fromkeys(each.note for each in its if each.note)
        unit = "event" if seen.states() or not events else "object"
        told = f"{total:,} {unit}{'s' * (total != 1)}{f' from {source}' * bool(source)}."
        yield tag("p", " ".join([told, *notes]))
        yield from _counts(seen, f"{unit}s") if total else ()
        yield from _states(seen)
        yield from _crossings(seen)
        if rows := list(day_rows(days_of(events))):
            cells = [["" if cell is None else str(cell) for cell in row] for row in rows[-MOST_DAY_ROWS:]]
            yield tag("h3", "Totals by day")
            yield table([[*COLUMNS[:-1], "mean stay, s"], *cells])


def _leading(ranked: Collection[str]) -> dict[str, str]:
    """The name under which each class is drawn, given the commonest first. There are few colours."""
    own = len(COLOURS) - (len(ranked) > len(COLOURS))
    return {name: name if rank < own else OTHERS for rank, name in enumerate(ranked)}


def _counts(seen: Seen, unit: str) -> Iterator[str]:
    totals = seen.by_class()
    shown = _leading(totals)

    def series(slot: Callable[[str], str], slots: Sequence[str]) -> dict[str, list[int]]:
        counts: dict[str, Counter[str]] = {name: Counter() for name in shown.values()}
        for label, name in shown.items():
            for hour, count in seen.hours[label].items():
                counts[name][slot(hour)] += count
        return {name: [its[each] for each in slots] for name, its in counts.items()}

    rows = [["class", unit, "busiest hour"]]
    for label, total in list(totals.items())[:MOST_ROWS]:
        busiest = seen.hours[label].most_common(1)[0][0]
        rows.append([label, f"{total:,}", busiest and f"{busiest.replace('T', ' ')}:00"])
    yield table(rows)
    days = sorted({hour[:10] for hours in seen.hours.values() for hour in hours if hour})
    if not days:
        yield tag("p", "The log's times cannot be read, so there are no counts by hour.")
        return
    hours = [f"{hour:02}" for hour in range(24)]
    by_hour = series(lambda hour: hour[11:], hours)
    span = days[0] if len(days) == 1 else f"{len(days)} days"
    charts = [bars(f"{unit} by hour", f"hour of the day, {span}", hours, list(by_hour.values()))]
    if days[1:]:
        slots = _calendar(days)
        by_day = list(series(lambda hour: hour[:10], slots).values())
        charts.append(
            bars(f"{unit} by day", f"{slots[0]} to {slots[-1]}", [day[5:] for day in slots], by_day)
        )
    yield box("charts", [f"<div>{chart}{legend(list(by_hour))}</div>" for chart in charts])
    busy = [
        [f"{hour}:00", *map("{:,}".format, its)] for hour, *its in zip(hours, *by_hour.values()) if any(its)
    ]
    yield f"<details>{tag('summary', 'The counts by hour')}{table([['hour', *by_hour], *busy])}</details>"


def _calendar(days: Sequence[str]) -> list[str]:
    """With the days between, unless they are many, as when a clock started in 1970."""
    try:
        first, last = map(date.fromisoformat, (days[0], days[-1]))
    except ValueError:
        return list(days)
    count = (last - first).days + 1
    return list(days) if count > MOST_DAYS else [str(first + timedelta(n)) for n in range(count)]


def _states(seen: Seen) -> Iterator[str]:
    if not (lasting := [state for state in seen.states() if state["seconds"]]):
        return
    by_region: dict[str, dict[str, float]] = {}
    for state in lasting:
        by_region.setdefault(state["region"] or "whole frame", {})[state["label"]] = state["seconds"]
    # In the colours of the charts above, as far as they have them.
    shown = _leading(dict.fromkeys([*seen.by_class(), *(state["label"] for state in lasting)]))
    names, longest_s = list(dict.fromkeys(shown.values())), max(state["seconds"] for state in lasting)
    rows = [[tag("th", title) for title in ("state", "time", f"0 to {_duration(longest_s)}")]]
    for region, states in by_region.items():
        if len(by_region) > 1 or region != "whole frame":
            rows.append([f'<th colspan="3">{escape(region)}</th>'])
        for label, seconds in list(states.items())[:MOST_ROWS]:
            style = f"width:{100 * seconds / longest_s:.1f}%;background:{colour(names.index(shown[label]))}"
            bar = f'<div style="width:min(30vw,20rem)"><div style="{style};height:.8em"></div></div>'
            rows.append([tag("td", label), tag("td", _duration(seconds)), f"<td>{bar}</td>"])
    yield tag("h3", "Time in each state")
    yield table_of_cells(rows)


def _duration(seconds: float) -> str:
    if seconds < 59.95:
        return f"{seconds:.1f} s"
    minutes, rest_s = divmod(round(seconds), 60)
    if minutes < 60:
        return f"{minutes} min {rest_s} s"
    return f"{minutes // 60} h {minutes % 60} min" if minutes < 600 else f"{seconds / 3600:,.1f} h"


def _crossings(seen: Seen) -> Iterator[str]:
    rows = [
        [line, way, label, f"{count:,}"]
        for line, ways in sorted(seen.crossings.items())
        for way, counts in sorted(ways.items())
        for label, count in counts.most_common()
    ]
    if rows:
        yield tag("h3", "Crossings")
        yield table([["line", "direction", "class", "crossings"], *rows])
