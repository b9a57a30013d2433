"""Stand-ins for the classes of release 0.1.0, which turn into live ones as they are unpickled."""

from typing import Any

from sklearn.base import BaseEstimator

from .format_1 import OLD_CLASSES, OLD_TRANSFORMERS, retag, upgrade
from .tags import assemble, tag_of

_OLD_TRANSFORMER_NAMES = {old.tag: name for name, old in OLD_TRANSFORMERS.items()}


def stand_in(class_name: str) -> type:
    """A class for `pickle` to build in place of the one that had this name."""

    class StandIn:
        def __init__(self, *args: object, **kwargs: object) -> None:  # pickle never calls it.
            raise TypeError(f"this {class_name} only opens old pickles: import it from fastex")

        def __setstate__(self, fields: dict[str, Any]) -> None:
            _migrate_transformers_in(fields, seen=set())
            _migrate(self, class_name, fields)

    return StandIn


def _migrate(target: object, class_name: str, fields: dict[str, Any]) -> None:
    """Make `target` the live form of an old object, in place, since others may refer to it."""
    live = assemble(upgrade(retag(class_name, fields)))
    old = OLD_CLASSES[class_name]
    migrated = {*old.parameters.split(), *old.attributes.split()}
    others = {name: value for name, value in fields.items() if name not in migrated}

    vars(target).clear()
    vars(target).update(others | vars(live))
    target.__class__ = type(live)


def _migrate_transformers_in(value: object, seen: set[int]) -> None:
    """Migrate those whose module has not moved, which `pickle` has built with no stand-in."""
    if id(value) in seen:
        return
    seen.add(id(value))
    if isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            _migrate_transformers_in(item, seen)
    elif isinstance(value, BaseEstimator):  # Another library's pipeline may hold them too.
        _migrate_transformers_in(vars(value), seen)
        class_name = _OLD_TRANSFORMER_NAMES.get(tag_of(value) or "")
        if class_name and "channel" not in vars(value):  # Every later transformer has one.
            _migrate(value, class_name, dict(vars(value)))
