"""`@frozen` is `@dataclass(frozen=True)`, and much quicker to define.

Python compiles six methods for each frozen dataclass. A task loads about ninety such classes, which took a fifth of the
time of a short play (docs/performance.md). These classes share one set of methods instead.
"""

from __future__ import annotations

import dataclasses
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from typing_extensions import dataclass_transform
else:

    def dataclass_transform(**_options: Any) -> Any:
        return lambda function: function


Class = TypeVar("Class", bound=type)


@dataclass_transform(frozen_default=True, field_specifiers=(dataclasses.field,))
def frozen(cls: Class) -> Class:
    """`dataclasses.replace`, `fields` and `asdict` work on it as usual."""
    # Without a docstring, dataclass would work out a signature for one.
    cls.__doc__ = cls.__doc__ or cls.__name__
    fields = dataclasses.fields(dataclasses.dataclass(cls, init=False, repr=False, eq=False))
    names = tuple(each.name for each in fields)
    defaults = {each.name: each.default for each in fields}
    factories = {each.name: each.default_factory for each in fields if callable(each.default_factory)}
    required = [name for name in names if defaults[name] is dataclasses.MISSING and name not in factories]
    post_init = getattr(cls, "__post_init__", None)

    def initialise(self: Any, /, *positional: Any, **named: Any) -> None:
        values = self.__dict__
        values.update(defaults)
        values.update(zip(names, positional))
        values.update(named)
        for name, make in factories.items():
            if values[name] is dataclasses.MISSING:
                values[name] = make()
        is_given_twice = named and not named.keys().isdisjoint(names[: len(positional)])
        lacks_one = any(name not in named for name in required[len(positional) :])
        if lacks_one or is_given_twice or max(len(values), len(positional)) > len(names):
            raise TypeError(f"{cls.__name__} takes {', '.join(names)}, each once.")
        if post_init:
            post_init(self)

    def values_of(self: Any) -> tuple[Any, ...]:
        return tuple(self.__dict__[name] for name in names)

    def set_attribute(self: Any, name: str, value: object) -> None:
        """A plain subclass can still have attributes of its own."""
        if type(self) is cls or name in names:
            raise dataclasses.FrozenInstanceError(f"cannot change the field {name!r}")
        self.__dict__[name] = value

    methods = {
        "__init__": initialise,
        "__eq__": lambda self, other: type(self) is type(other) and values_of(self) == values_of(other),
        "__hash__": lambda self: hash(values_of(self)),
        "__repr__": lambda self: f"{cls.__name__}{values_of(self)!r}",
        "__setattr__": set_attribute,
    }
    for name, method in methods.items():
        setattr(cls, name, method)
    return cls
