"""The stable names under which models and their parts are saved."""

from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T", bound=type)

CLASS_OF_TAG: dict[str, type] = {}


def saved_as(tag: str) -> Callable[[T], T]:
    """Mark a dataclass as one that `save_model` stores under `tag`.

    The tag and the fields' names are the file format, so the class itself may be renamed or moved.
    Every constant that gives its arrays their meaning must be one of its fields: retuning a
    default then leaves saved files as they were. Changing the tag or the fields needs a new format
    version, and a migration like that of format 1.
    """

    def mark(kind: T) -> T:
        CLASS_OF_TAG[tag] = kind
        return kind

    return mark
