"""What a compiled schema does not enforce exactly."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class Note:
    """One keyword that was narrowed, ignored or dropped, with its JSON pointer."""

    kind: Literal["narrowed", "ignored", "dropped"]
    pointer: str
    message: str


@dataclass(frozen=True)
class Report:
    """The notes on one schema. Print it for people, or iterate over it."""

    notes: list[Note]
    is_exact: bool
    _text: str = field(repr=False)

    def __iter__(self) -> Iterator[Note]:
        return iter(self.notes)

    def __len__(self) -> int:
        return len(self.notes)

    def __str__(self) -> str:
        return self._text
