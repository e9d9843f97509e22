"""Users' values as the numbers that the interpreter reads, and the errors for those that do not fit."""

import math
from collections.abc import Sequence
from typing import Any

from xrl_rules.errors import InputError, UnsupportedError, did_you_mean
from xrl_rules.ir.features import Feature, FeatureType
from xrl_rules.ir.values import EXACT_INTEGERS, OTHER, PLAIN, UNFIT, is_misleading_position, number_for
from xrl_rules.language.printer import domain_text

Observation = Any  # a mapping by name, or a sequence in declared order

MOST_PLAIN_CELLS = 1024  # a larger matrix is taken for a greyscale image
_VIEWABLE = set("?bBhHiIlLqQfd")


def encode(feature: Feature, value: Any) -> float:
    """The number that the interpreter reads for a user's value of this feature. See `number_for`."""
    if type(value) in PLAIN and not feature.members and abs(value) <= EXACT_INTEGERS:
        return float(value)
    return number_for(value, feature.members, feature.kind is FeatureType.FLOAT32)


def refusal(feature: Feature, value: Any, place: str = "") -> InputError:
    """The error for a value that the interpreter refused: why it cannot be read, and what to do about it."""
    number = encode(feature, value)
    value = value.item() if getattr(value, "ndim", None) == 0 else value
    declared = f"its declared domain, {domain_text(feature)}"
    if math.isnan(number):
        cause = f"is missing, which is outside {declared}"
        remedy = "fill it in, or declare it 'or missing' (from_sklearn: missing=True; xrl: --missing)"
    elif is_misleading_position(value, feature.members):
        cause = f"is {value}, which could be the member '{value}' or the position of '{feature.members[value]}'"
        remedy = "give the member's name as text"
    elif number == UNFIT and math.isfinite(number_for(value, feature.members, float32=False)):
        cause = f"is {value}, an integer that can be rounded to either of two float32 values"
        remedy = "round it to float32 yourself"
    else:
        cause = f"is {repr(value)[:60]}, which is outside {declared}"
        remedy = "correct the value, or widen the declaration and prove the policy again"
        if feature.kind is FeatureType.ENUM:
            remedy = did_you_mean(str(value), feature.members) or remedy
        elif isinstance(value, str | bytes):
            remedy = "give a number or a bool, not text"
    return InputError(f"{place}feature '{feature.name}' {cause}; {remedy}")


def absence(name: str, given: Any, place: str) -> InputError:
    """The error for a feature that is not among the names `given`. `place` says where it was looked for."""
    hint = did_you_mean(name, map(str, given)).replace("did you mean", "is it")
    return InputError(f"{place} has no value for the feature '{name}'" + (f"; {hint}" if hint else ""))


def refuse_image(what: str, shape: Any) -> None:
    """Raise `UnsupportedError` if an observation of this shape is an image. `what` names it in the message."""
    if len(shape) > 2 or (len(shape) == 2 and shape[0] * shape[1] > MOST_PLAIN_CELLS):
        raise UnsupportedError(
            f"{what} is an image of shape {shape}, and rules on pixels explain nothing; give named features instead"
        )


def no_action(place: str = "") -> InputError:
    """The error for a tick that had to give an action and gave none."""
    return InputError(f"{place}no rule gives an action for this input; give the policy a 'default'")


def wrong_length(features: Sequence[Feature], length: int, what: str) -> InputError:
    """The error for a row that has too many or too few values. `what` names it in the message."""
    names = ", ".join(feature.name for feature in features[:6])
    if len(features) > 6:
        names += ", ..."
    return InputError(f"{what} has {length} values, but the policy has {len(features)} features: {names}")


class Row:
    """One observation, converted a feature at a time as the interpreter asks. It remembers what was read."""

    __slots__ = ("by_name", "features", "observation", "read")

    def __init__(self, features: Sequence[Feature], observation: Observation) -> None:
        self.features = features
        self.observation = observation
        self.read: dict[int, float] = {}
        if (values := plain_values(observation, len(features))) is not None:
            self.by_name = False
            self.observation = values
            return
        self.by_name = hasattr(observation, "keys") and 0 not in observation  # a pandas row may have numbers for names
        if self.by_name:
            return
        sized = hasattr(observation, "__len__") and hasattr(observation, "__getitem__")
        if not sized or isinstance(observation, str | bytes) or getattr(observation, "ndim", 1) != 1:
            raise InputError("an observation is a mapping by name, or one row of values in declared order")
        if len(observation) != len(features):
            raise wrong_length(features, len(observation), "the observation")
        self.observation = getattr(observation, "iloc", observation)  # by position, not by pandas' labels

    def given(self, at: int) -> Any:
        """The value of the feature at this position, as the user gave it."""
        if not self.by_name:
            return self.observation[at]
        name = self.features[at].name
        try:
            return self.observation[name]
        except KeyError:
            raise absence(name, self.observation.keys(), "the observation") from None

    def __getitem__(self, at: int) -> float:
        feature = self.features[at]
        try:
            value = self.observation[feature.name if self.by_name else at]
        except KeyError:
            value = self.given(at)  # it raises the error that names the feature
        is_encoded = value.__class__ is float and not feature.members  # the usual case is worth saving a call
        number = self.read[at] = value if is_encoded else encode(feature, value)
        return number


def plain_values(observation: Observation, width: int) -> Any:
    """The observation as something to index by position, if it is a list, a tuple or a NumPy row of this width.

    Of a NumPy row it gives a view, from which Python's own numbers come fastest. For anything else it gives None.
    """
    kind = observation.__class__
    if kind is list or kind is tuple:
        return observation if len(observation) == width else None
    if kind.__name__ == "ndarray" and observation.ndim == 1 and len(observation) == width:
        try:
            view = observation.data
        except ValueError:  # dates have no view
            return None
        return view if view.format in _VIEWABLE else None
    return None


def encoded_formats(features: Sequence[Feature]) -> set[str]:
    """The formats of a view in which every number stands for itself, so that the interpreter can read it directly."""
    if any(OTHER in feature.members for feature in features):
        return set()
    if any(feature.has_misleading_positions for feature in features):
        return set("fd")
    if any(feature.kind is FeatureType.FLOAT32 for feature in features):
        return _VIEWABLE - set("lLqQ")  # a 64-bit integer may round to either of two float32 values
    return _VIEWABLE
