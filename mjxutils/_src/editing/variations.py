"""The ways in which `randomize_model` can vary a field: `Scale`, `Shift` and `Resample`."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from mjxutils.types import ArrayT, Elements, Values


@dataclasses.dataclass(frozen=True)
class Variation:
    """A uniform distribution, and the entries of a field that it applies to.

    The subclasses say how a sample is combined with the old value, and describe the attributes.
    """

    low: Values
    high: Values
    _: dataclasses.KW_ONLY
    names: Elements | None = None
    columns: int | Sequence[int] | None = None
    shared: bool = False
    log: bool = False

    def combine(self, old: ArrayT, drawn: ArrayT) -> ArrayT:
        """Returns the new values, given the old ones and a sample that broadcasts to them."""
        raise NotImplementedError("use Scale, Shift or Resample")


class Scale(Variation):
    """Tells `randomize_model` to multiply a field by a random factor.

    The new value is `old * uniform(low, high)`. If both bounds are plain numbers, all the columns
    of an element share one factor, so a vector keeps its direction.

    Attributes:
        low: The lower bound of the factor: a number, or one for each column. It may be traced.
        high: The upper bound, in the same form.
        names: The elements to vary: names, ids or patterns such as `"*_hip"`. By default, all but
            the world body, free joints and elements that do not use the field.
        columns: The columns to vary. By default, all of a vector such as `body_ipos`, and the
            first of a parameter list such as `geom_friction`, or as many as there are bounds.
        shared: Whether all the elements of one model get the same factor.
        log: Whether to sample log-uniformly, for a range that spans orders of magnitude.

    Example:
        >>> thighs = mxu.Scale(0.8, 1.2, names="thigh_*")  # for body_mass: ±20 %
    """

    def combine(self, old: ArrayT, drawn: ArrayT) -> ArrayT:
        """Returns the old values times the sample."""
        return old * drawn


class Shift(Variation):
    """Tells `randomize_model` to add a random offset to a field.

    The new value is `old + uniform(low, high)`, in the field's units. Each column gets its own
    offset.

    Attributes:
        low: The lower bound of the offset: a number, or one for each column. It may be traced.
        high: The upper bound, in the same form.
        names: The elements to vary: names, ids or patterns such as `"*_hip"`. By default, all but
            the world body, free joints and elements that do not use the field.
        columns: The columns to vary. By default, all of a vector such as `body_ipos`, and the
            first of a parameter list such as `geom_friction`, or as many as there are bounds.
        shared: Whether all the elements of one model get the same offset.
        log: Whether to sample log-uniformly, for a range that spans orders of magnitude.

    Example:
        >>> payload = mxu.Shift(0.0, 2.0, names="torso")  # for body_mass: up to 2 kg more
    """

    def combine(self, old: ArrayT, drawn: ArrayT) -> ArrayT:
        """Returns the old values plus the sample."""
        return old + drawn


class Resample(Variation):
    """Tells `randomize_model` to replace a field's values with random ones.

    The new value is `uniform(low, high)`, in the field's units. Each column gets its own value.

    Attributes:
        low: The lower bound of the value: a number, or one for each column. It may be traced.
        high: The upper bound, in the same form.
        names: The elements to vary: names, ids or patterns such as `"*_hip"`. By default, all but
            the world body, free joints and elements that do not use the field.
        columns: The columns to vary. By default, all of a vector such as `body_ipos`, and the
            first of a parameter list such as `geom_friction`, or as many as there are bounds.
        shared: Whether all the elements of one model get the same value.
        log: Whether to sample log-uniformly, for a range that spans orders of magnitude.

    Example:
        >>> damping = mxu.Resample(0.01, 10.0, log=True)  # for dof_damping
    """

    def combine(self, old: ArrayT, drawn: ArrayT) -> ArrayT:
        """Returns the sample, broadcast to the shape of the old values."""
        return drawn + np.zeros(old.shape, old.dtype)
