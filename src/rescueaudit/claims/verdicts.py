"""The verdicts, and the rule that gives one."""

from dataclasses import dataclass

REPRODUCED, DIFFERS, INCONCLUSIVE = "reproduced", "differs", "inconclusive"
NO_VERDICT, NOT_RUN = "no verdict", "not run"
VERDICTS = (REPRODUCED, DIFFERS, INCONCLUSIVE, NO_VERDICT, NOT_RUN)

_SLACK = 1e-9  # of floating point, at a boundary


@dataclass(frozen=True)
class Outcome:
    """What a study says of one claim. Its numbers are in the paper's units."""

    verdict: str
    ours: str = ""
    tolerance: str = ""
    notes: tuple[str, ...] = ()
    """Without a verdict, every reason why, each as `kind` or `kind (detail)`."""


def compare(interval: tuple[float, float], published: float, tolerance: float) -> str:
    """Reproduced if our interval lies inside the tolerance; differs if it lies wholly outside."""
    low, high = (end - published for end in interval)
    tolerance += _SLACK
    if -tolerance <= low and high <= tolerance:
        return REPRODUCED
    return DIFFERS if high < -tolerance or low > tolerance else INCONCLUSIVE
