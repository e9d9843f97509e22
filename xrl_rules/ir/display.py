"""How the model's objects show in a notebook. The layer that can draw them registers the views."""

from functools import singledispatch


@singledispatch
def views(value: object) -> dict[str, str]:
    """What a notebook can show for a value, by media type such as "text/html". Empty until a view is registered."""
    return {}


class Displayed:
    """A base class that makes Jupyter show an object by the `views` that are registered for its type."""

    __slots__ = ()

    def _repr_mimebundle_(self, include: object = None, exclude: object = None) -> dict[str, str]:
        return views(self)
