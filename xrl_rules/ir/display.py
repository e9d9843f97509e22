"""How the model's objects show in a notebook. The layer that can draw them registers the views."""

from functools import singledispatch


@singledispatch
def views(value: object) -> dict[str, str]:
    """The value as text, by media type."""
    return {}


class Displayed:
    __slots__ = ()

    def _repr_mimebundle_(self, include: object = None, exclude: object = None) -> dict[str, str]:
        return views(self)
