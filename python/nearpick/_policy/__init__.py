"""A Policy, and its way into the library: as JSON, through the native document's reader."""

import json
import math
import numbers
import re
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from datetime import timedelta
from typing import Literal

from .. import _check, _core
from .._errors import ConfigError
from .._limits import Limits, compile_limits
from .._owner import Owner, Predicate
from .live import Affinity, Ejection, Reconnect
from .part import Duration, Part, seconds_text
from .pickers import AnyPicker, Weighted
from .stages import AnyStage, Filter

_WEIGHTED = Weighted()


@dataclass(frozen=True)
class SlowStart(Part):
    """Scales a new endpoint's weight by max(min_weight, (age / window) ** (1 / aggression)).

    Attributes:
        window: Zero is off.
        max_warm_overload: No warm endpoint gets more than 1 + this times the larger of its share
            with no ramp and an even share. None means 1.
        curve: With "fadeIn", as in Skipper, the fraction is the part of the requests for which the
            endpoint is a candidate.
        uncapped: As in Envoy, the ramp is followed whatever it does to the warm endpoints.
    """

    window: Duration
    _: KW_ONLY
    aggression: float = 1
    min_weight: float = 0.1
    max_warm_overload: float | None = None
    curve: Literal["weight", "fadeIn"] = "weight"
    uncapped: bool = False


@dataclass(frozen=True, kw_only=True)
class LoadWeights(Part):
    """Scales the weights inside each pool by load reports, so that utilization evens out.

    An endpoint's capacity is rate / (utilization + error_penalty * error_rate / rate), as in gRPC.

    Attributes:
        blackout: Reports count once they have come for this long.
        expiry: And until the last is this old.
        max_ratio: An endpoint counts as at most this many times its pool's median, and at least
            the inverse. 0 is no bound.
        unreported: What an endpoint with no report that counts is taken to be like.
    """

    error_penalty: float = 1
    blackout: Duration = "10s"
    expiry: Duration = "180s"
    max_ratio: float = 4
    unreported: Literal["mean", "median"] = "mean"


@dataclass(frozen=True)
class Policy(Part):
    """Ordered stages, a slow start and a picker. Earlier stages decide first.

    Attributes:
        max_in_flight: `acquire` passes over an endpoint with this many requests. 0 is no limit.
        limits: On this policy and on its Plans. No part of the native document.
        warnings: Every Plan repeats them, as it does the `notes`.
    """

    stages: Sequence[AnyStage] = ()
    slow_start: SlowStart | None = None
    picker: AnyPicker = _WEIGHTED
    affinity: Affinity | None = None
    ejection: Ejection | None = None
    max_in_flight: int = 0
    reconnect: Reconnect | None = None
    limits: Limits | None = None
    _: KW_ONLY
    load_weights: LoadWeights | None = None
    warnings: Sequence[str] = ()
    notes: Sequence[str] = ()


PolicyLike = Policy | Mapping[str, object]


def _plain(place: str, value: object, filters: dict[str, tuple[str, Predicate]]) -> object:
    """`value` in JSON's types. Each Filter is entered in `filters`, and written by its key."""
    if isinstance(value, Part):
        return _plain(place, value._spelling(), filters)
    if isinstance(value, Filter):
        key = f"{value.name}#{len(filters)}"
        filters[key] = (value.name, value.keep)
        return {"custom": key}
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, str):
        return _check.text(place, value)
    if isinstance(value, timedelta):
        return seconds_text(value.total_seconds())
    if isinstance(value, numbers.Real):
        if not math.isfinite(number := _check.real(place, value)):
            raise _check.refusal(place, value, "a finite number")
        return int(value) if isinstance(value, numbers.Integral) else number
    if isinstance(value, Mapping):
        return {
            _check.text(place, key): _plain(f"{place}.{key}", item, filters)
            for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        return [_plain(f"{place}[{i}]", item, filters) for i, item in enumerate(value)]
    if isinstance(value, type) and issubclass(value, Part):
        raise _check.refusal(place, value, f"an instance: {value.__name__}(...)")
    if callable(value):
        raise _check.refusal(place, value, "a stage; wrap a predicate in nearpick.Filter")
    raise _check.refusal(place, value, "a part of a Policy, or a value that JSON has")


def _inherited(limits: Limits) -> Limits:
    """A low bound on files must not refuse the JSON that a policy passes through here."""
    usual = Limits()
    return replace(
        limits,
        max_input_bytes=max(limits.max_input_bytes, usual.max_input_bytes),
        max_depth=max(limits.max_depth, usual.max_depth),
    )


def compile_policy(
    policy: PolicyLike | None, otherwise: Limits | None = None, owner: Owner | None = None
) -> _core.Policy:
    """`otherwise` are the limits of the files, for a policy that has none of its own."""
    if policy is None:
        policy = Policy()
    if not isinstance(policy, Policy | Mapping):
        raise _check.refusal("policy", policy, "a nearpick.Policy or a dict")
    own = policy.limits if isinstance(policy, Policy) else None
    limits = compile_limits(_inherited(otherwise) if own is None and otherwise else own)
    if isinstance(policy, Policy):
        policy = replace(policy, limits=None)
    filters: dict[str, tuple[str, Predicate]] = {}
    try:
        text = json.dumps(_plain("policy", policy, filters))
    except RecursionError:
        raise ConfigError("policy: it is nested too deeply, or contains itself") from None
    if owner is not None:
        filters = {key: (name, owner.lend(keep)) for key, (name, keep) in filters.items()}
    try:
        return _core.Policy(text, filters, limits)
    except ConfigError as error:
        # The line is one of `text`, which the caller never saw; the path alone is the place.
        message = re.sub(r"^policy:1: (?=[\w.\[\]]+: )", "policy.", error.message)
        raise ConfigError(message.replace("policy:1: ", "policy: ", 1)) from None
