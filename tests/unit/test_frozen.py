"""`@frozen` behaves as `@dataclass(frozen=True)` does."""

import dataclasses

import pytest

from ansible_collections.sharedpolicy.aws.plugins.module_utils._frozen import frozen


@pytest.fixture(params=[frozen, dataclasses.dataclass(frozen=True)], ids=["ours", "standard"])
def point(request):
    @request.param
    class Point:
        x: int
        y: int = 0
        tags: tuple = dataclasses.field(default_factory=tuple)

        def __post_init__(self):
            if self.x < 0:
                raise ValueError(self.x)

    return Point


def test_fields_defaults_and_equality(point):
    assert vars(point(1, tags=("a",))) == dataclasses.asdict(point(1, 0, ("a",))) == {"x": 1, "y": 0, "tags": ("a",)}
    assert len({point(1), point(x=1), dataclasses.replace(point(1), y=2)}) == 2
    assert point(1) != (1, 0, ())


@pytest.mark.parametrize(("positional", "named"), [((), {}), ((1, 2, (), 4), {}), ((1,), {"x": 1}), ((1,), {"z": 1})])
def test_wrong_arguments(point, positional, named):
    with pytest.raises(TypeError):
        point(*positional, **named)


def test_it_is_checked_and_cannot_change(point):
    with pytest.raises(ValueError, match="-1"):
        point(-1)
    with pytest.raises(dataclasses.FrozenInstanceError):
        point(1).x = 2
