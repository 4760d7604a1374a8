"""Several sets of photos as one, by class name."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from edge.core.errors import UserError
from edge.data import Part, Sample
from edge.data.names import class_key
from edge.util.files import as_given

ROLE_ORDER = ("train", "val", "test")


def merged(sets: Sequence[dict[str, Part]]) -> dict[str, Part]:
    """Groups of one name stay one, as two tables may well name the same patient."""
    spelling = spellings(list(map(classes_of, sets)))
    kept: dict[Path, tuple[str, Sample, str]] = {}
    # A file that is given twice counts once, and is not trained on if either set holds it out.
    for role in reversed(ROLE_ORDER):
        for part in (parts[role] for parts in sets if role in parts):
            for photo in part.photos:
                label = spelling[photo.target]
                mine = role, photo._replace(target=label), part.origin
                _, first, origin = kept.setdefault(photo.path.resolve(), mine)
                if sorted(box.label for box in first.boxes) != sorted(box.label for box in photo.boxes):
                    raise UserError(
                        f"{as_given(photo.path)} has other boxes in {origin} than in {part.origin}. "
                        "Put all its boxes into one set, and leave it out of the other."
                    )
                if first.target != label:
                    raise UserError(
                        f"{photo.path} is {first.target} in {origin}, and {label} in {part.origin}. "
                        "Give it one class, or leave one of them out."
                    )
    by_role = {role: [each for each in kept.values() if each[0] == role] for role in ROLE_ORDER}
    return {
        role: Part([photo for _, photo, _ in rows], " and ".join(dict.fromkeys(row[2] for row in rows)))
        for role, rows in by_role.items()
        if rows
    }


def each_photo(parts: dict[str, Part], change: Callable[[Sample], Sample | None]) -> dict[str, Part]:
    """A photo for which `change` gives None is left out."""
    return {role: Part([*filter(None, map(change, its))], origin) for role, (its, origin) in parts.items()}


def by_rarest_class(parts: dict[str, Part], shown: Callable[[Sample], Iterable[str]]) -> dict[str, Part]:
    """Gives each picture the rarest class that it shows as its target, by which it is stratified."""
    counts = Counter(name for part in parts.values() for photo in part.photos for name in shown(photo))
    rank = {name: (count, name) for name, count in counts.items()}
    return each_photo(parts, lambda p: p._replace(target=min(shown(p), key=rank.__getitem__, default="")))


def classes_of(parts: dict[str, Part]) -> set[str]:
    return {photo.target for part in parts.values() for photo in part.photos}


def spellings(sets: Sequence[set[str]]) -> dict[str, str]:
    """Each name's first spelling. Names that one set tells apart, such as the letters A and a, stay apart."""
    first: dict[str, str] = {}
    apart = set()
    for names in sets:
        own: dict[str, str] = {}
        for name in sorted(names):
            first.setdefault(class_key(name), name)
            if own.setdefault(class_key(name), name) != name:
                apart.add(class_key(name))
    return {n: n if class_key(n) in apart else first[class_key(n)] for names in sets for n in names}
