"""What the rescue tables and figures are made from, and the names that they share."""

from dataclasses import dataclass

from rescueaudit.evaluation.rescue_comparison import Key, RescueComparison

_ERROR_NAMES = {
    "classification": "Classification",
    "localization": "Localization",
    "both": "Class and place",
    "duplicate": "Duplicate",
    "background": "Background",
    "missed": "Missed",
    "false_positives": "All false positives",
    "false_negatives": "All false negatives",
}


@dataclass(frozen=True)
class RescueResults:
    comparison: RescueComparison
    provenance: str

    @property
    def error_names(self) -> dict[str, str]:
        """The types of error that can occur: with one class, none is of the class."""
        impossible = ("classification", "both") if len(self.comparison.classes) < 2 else ()
        return {kind: name for kind, name in _ERROR_NAMES.items() if kind not in impossible}

    @property
    def recall_names(self) -> dict[Key, str]:
        settings = self.comparison.settings
        return {
            **{
                ("false_alarms", rate): f"Recall at {amount(rate, 'false alarm')} per image, %"
                for rate in settings.false_alarms
            },
            **{
                ("budget", rate): f"Recall at {amount(rate, 'alert')} reviewed per image, %"
                for rate in settings.review_budgets
            },
        }


def amount(count: float, noun: str) -> str:
    """Such as "1 alert", "0.5 alerts" or "2,578 boxes"."""
    plural = "" if count == 1 else "es" if noun.endswith(("s", "x")) else "s"
    return f"{count:,.10g} {noun}{plural}"
