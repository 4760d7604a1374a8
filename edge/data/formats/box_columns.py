"""The columns of a table that hold boxes."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from edge.data import LabelledBox
from edge.data.formats import NOT_READ, Entry, with_shapes
from edge.data.formats.cells import is_drawn, is_number, number_in, title_of
from edge.data.formats.shapes import centred, sized

# The titles of each form's four columns. Any of them may have a prefix, as in bbox_x and Roi.X1.
FORMS: dict[str, Callable[..., LabelledBox]] = {
    "xmin|minx|left|xtl ymin|miny|top|ytl xmax|maxx|right|xbr ymax|maxy|bottom|ybr": LabelledBox,
    "x0 y0 x1 y1": LabelledBox,
    "x1 y1 x2 y2": LabelledBox,
    "xc|cx|xcent(?:er|re)|cent(?:er|re)x yc|cy|ycent(?:er|re)|cent(?:er|re)y w|width h|height": centred,
    "x|x1|xmin|left y|y1|ymin|top w|width h|height": sized,
}
PREFIX = "(?:bbox|box|bb|roi|rect)"
COORDINATE = re.compile(rf"{PREFIX}?(?:[xy](?:min|max|\d|cent(?:er|re)))|{PREFIX}[xy]")


class BoxColumns(NamedTuple):
    # All that say where something is, and so give no class. With `make`, the first four are a box's.
    places: Sequence[int]
    make: Callable[..., LabelledBox] | None = None

    def added_to(self, entry: Entry, cells: list[str], label: str) -> Entry:
        """A row with neither a class nor a box lists a background."""
        if not (make := self.make):
            return entry._replace(drawn=True, fault=NOT_READ)
        values = [cells[index] for index in self.places]
        marks, size = [values[:4]] * any([*values[:4], *entry.labels]), values[4:] or (0, 0)
        return with_shapes(entry, marks, lambda edges: make(label, *map(number_in, edges)), size)


def box_columns(header: list[str], rows: Sequence[list[str]], file: int) -> BoxColumns | None:
    """None if the table says nothing of where in a picture anything is."""
    titles = [title_of(cell) for cell in header]
    columns = {i: [cell for cell in cells if cell] for i, cells in enumerate(zip(*rows[:1000])) if i != file}
    # A column of only 0 and 1 marks a class, which may well be called left or x1.
    varied = [i for i, cells in columns.items() if {*map(number_in, filter(is_number, cells))} - {0, 1}]
    varied = [i for i in varied if 2 * sum(map(is_number, columns[i])) > len(columns[i])]

    def titled(form: str, prefix: str = "", taken: Sequence[int] = ()) -> list[int]:
        """Beside w or bbox_width, the bare width is the picture's."""
        order = sorted({*columns} - {*taken}, key=lambda i: titles[i] in ("width", "height"))
        found = [[i for i in order if re.fullmatch(f"{prefix}(?:{t})", titles[i])] for t in form.split()]
        return [each[0] for each in found] if all(found) else []

    placed = {i for i in varied if COORDINATE.fullmatch(titles[i])}
    for form, make in FORMS.items():
        edges, is_turned = titled(form, f"{PREFIX}?"), {*titled("angle|rotation|theta")} & {*varied}
        if {*edges} & {*varied} and not (placed - {*edges} or is_turned):
            return BoxColumns(edges + titled("w|width h|height", "(?:image|img)?", edges), make)
        placed.update({*edges} & {*varied} if is_turned else ())
    if not any(titles) and (file, len(titles), varied[:4]) == (0, 6, [1, 2, 3, 4]):
        return BoxColumns(varied[:4], LabelledBox)  # Keras RetinaNet's.
    repeats = len({row[file] for row in rows}) < len(rows)
    if (len(varied) >= 4 and (repeats or not any(titles))) or (repeats and titled("x y")):
        placed.update(varied)
    of_masks = {i: bool(re.search("^$|mask|label", title)) for i, title in enumerate(titles)}
    placed.update(i for i, cells in columns.items() if any(is_drawn(cell, of_masks[i]) for cell in cells))
    return BoxColumns(sorted(placed)) if placed else None
