"""Which items of two cells are the same item."""

from collections import defaultdict, deque
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from harness.records import ItemValue
from harness.store.rows import StoredItem


@dataclass(frozen=True)
class Aligned:
    """One score's values on the items that both sides have a value for."""

    items: list[StoredItem]  # as the new side has them
    old: list[ItemValue]
    new: list[ItemValue]

    def design(self) -> dict[str, Any]:
        """The `clusters` and `subsets` arguments of the statistics."""
        clusters, subsets = [item.cluster for item in self.items], [item.subset for item in self.items]
        return {"clusters": clusters if any(clusters) else None, "subsets": subsets if any(subsets) else None}

    def take(self, places: list[int]) -> "Aligned":
        return Aligned(*([column[place] for place in places] for column in (self.items, self.old, self.new)))


class ItemPairs:
    """Items pair when id and content agree. The rest pair by content alone, as when rows were renumbered."""

    def __init__(self, old: Mapping[str, StoredItem], new: Mapping[str, StoredItem]) -> None:
        self._new = new
        self.old_id = {
            key: key for key, item in new.items() if key in old and old[key].content == item.content
        }
        waiting: dict[str, deque[str]] = defaultdict(deque)
        for key, item in old.items():
            if key not in self.old_id:
                waiting[item.content].append(key)
        self.renumbered = 0
        for key, item in new.items():
            if key not in self.old_id and waiting[item.content]:
                self.old_id[key] = waiting[item.content].popleft()
                self.renumbered += 1

        spare_old, spare_new = old.keys() - self.old_id.values(), new.keys() - self.old_id.keys()
        self.edited = len(spare_old & spare_new)
        self.only_old, self.only_new = len(spare_old) - self.edited, len(spare_new) - self.edited

    def __len__(self) -> int:
        return len(self.old_id)

    def align(self, old: Mapping[str, ItemValue], new: Mapping[str, ItemValue]) -> Aligned:
        keys = [key for key, before in self.old_id.items() if key in new and before in old]
        return Aligned(
            [self._new[key] for key in keys],
            [old[self.old_id[key]] for key in keys],
            [new[key] for key in keys],
        )
