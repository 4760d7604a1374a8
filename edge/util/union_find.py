"""Connected components, from the pairs that link items."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

Item = TypeVar("Item")


def union_find(links: Iterable[Sequence[Item]]) -> Callable[[Item], Item]:
    """Gives the function from an item to the one that stands for all that these pairs connect it with."""
    parents: dict[Item, Item] = {}

    def root(item: Item) -> Item:
        while item in parents:
            parents[item] = parents.get(parents[item], parents[item])
            item = parents[item]
        return item

    for first, second in links:
        if root(first) != root(second):
            parents[root(second)] = root(first)
    return root
