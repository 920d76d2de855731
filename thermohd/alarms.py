"""Which classes are normal, and which raise a stand-alone board's alarm."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

from thermohd.data.dataset import format_list
from thermohd.golden.errors import ThermoHDError, require_choice
from thermohd.golden.model.model import Label, Model
from thermohd.readers.names import is_normal

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class AlarmRule:
    """The user's choice of which classes raise the alarm.

    The user names the `normal` classes, or the classes that raise the `alarm`. If they name
    neither, classes with names such as `ok` and `healthy` are taken to be normal.
    """

    normal: Sequence[Label] | None = None
    alarm: Sequence[Label] | None = None

    def __post_init__(self) -> None:
        if self.normal is not None and self.alarm is not None:
            raise ThermoHDError("give --normal or --alarm, not both: each implies the other")

    def normal_among(self, labels: Sequence[Label]) -> tuple[Label, ...] | None:
        """Return the normal classes, or None if neither the user nor the class names give any."""
        if self.normal is not None:
            return _matching_labels(self.normal, labels, "a normal class")
        if self.alarm is not None:
            alarms = _matching_labels(self.alarm, labels, "a class that raises the alarm")
            return tuple(label for label in labels if label not in alarms)
        return tuple(label for label in labels if is_normal(str(label))) or None

    def apply_to(self, model: Model) -> Model:
        """Return `model` with this rule. If the user named no class, a model keeps its own rule.

        The exception is a rule that release 0.3.0 guessed, which is replaced if it raises the alarm
        for a class such as `ok`.
        """
        normal, training = self.normal_among(model.labels), dict(model.training)
        guessed = training.pop("alarms_guessed", False)
        if self.normal is None and self.alarm is None and model.has_alarm_rule:
            if not (guessed and set(normal or ()) & set(model.alarms)):
                return model
            log.warning(
                "The model would raise the alarm for %s, so that is changed",
                format_list(normal or ()),
            )
        if normal is None:
            return model
        alarms = tuple(label for label in model.labels if label not in normal)
        return replace(model, alarms=alarms, has_alarm_rule=True, training=training)


def require_alarm_rule(model: Model) -> None:
    """Refuse to put a model on a stand-alone board if nobody has said which classes are normal."""
    if not model.has_alarm_rule:
        raise ThermoHDError(
            "a stand-alone board has to know which classes raise its alarm: name the normal ones "
            f"among {format_list(model.labels)} with --normal, or the others with --alarm"
        )


def _matching_labels(
    given: Sequence[Label], labels: Sequence[Label], role: str
) -> tuple[Label, ...]:
    """Return the `labels` that the user has `given`, and refuse any other name.

    Names are compared as text, since the command line gives numbers as text.
    """
    names = [given] if isinstance(given, str | int | float) else given
    by_text = {str(label): label for label in labels}
    for name in names:
        require_choice(role, str(name), by_text)
    return tuple(by_text[str(name)] for name in names)
