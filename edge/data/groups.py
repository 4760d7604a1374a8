"""Joining photos that are not independent into groups."""

from __future__ import annotations

from edge.data import Part
from edge.data.merge import each_photo
from edge.util.union_find import union_find


def with_augmented_grouped(parts: dict[str, Part]) -> dict[str, Part]:
    """Roboflow's augmented versions of a photo are one group, along with any that one of them was in."""
    pairs = ((photo.group, _original(photo.path.name)) for part in parts.values() for photo in part.photos)
    root = union_find(filter(all, pairs))
    return each_photo(parts, lambda p: p._replace(group=root(p.group or _original(p.path.name))))


def is_users_group(group: str) -> bool:
    """One that the user made, unlike that of a photo's augmented versions."""
    return bool(group) and not group.endswith(".rf.")


def _original(name: str) -> str:
    """The names of a photo's augmented versions agree before `.rf.`. Empty for any other name."""
    return "".join(name.partition(".rf.")[:2]) if ".rf." in name else ""
