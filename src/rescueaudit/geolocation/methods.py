"""The localization methods by name: the paper's comparison, its ablation, and `self-calibrating`."""

from dataclasses import dataclass

from rescueaudit.errors import InputError
from rescueaudit.geolocation import estimators
from rescueaudit.geolocation.bundle import Bundle
from rescueaudit.geolocation.geodesy import Floats
from rescueaudit.settings.locate import EstimatorSettings
from rescueaudit.settings.section import did_you_mean


@dataclass(frozen=True)
class Method:
    """One that places each target from its own rays alone."""

    label: str
    estimator: estimators.Estimator
    fits_rays: bool = False
    """Whether it triangulates, and so needs several rays from different places."""
    whole_flight: bool = False
    """Whether, in a comparison, it sees the flight's rays or only one sequence's: the paper's G."""

    def fit_enu(self, bundle: Bundle, settings: EstimatorSettings) -> Floats:
        """The target (3,) in the bundle's frame, before it is put on the ground."""
        if self.fits_rays and len(bundle.rays) < settings.min_rays:
            return estimators.intersection_median(bundle, settings)
        return self.estimator(bundle, settings)


PAPER_METHODS = {
    "single-frame": Method("Single-frame DEM raycasting", estimators.single_frame),
    "mean": Method("Short-sequence intersection mean", estimators.intersection_mean),
    "median": Method("Short-sequence intersection median", estimators.intersection_median),
    "least-squares": Method("Ordinary multi-ray least squares", estimators.least_squares, fits_rays=True),
    "ransac": Method("RANSAC multi-ray fitting", estimators.ransac, fits_rays=True),
    "huber": Method("Huber M-estimator", estimators.huber_m_estimator, fits_rays=True),
    "gcr-hrco": Method("GCR-HRCO", estimators.huber_ray_consistency, fits_rays=True, whole_flight=True),
}
SELF_CALIBRATING = DEFAULT_METHOD = "self-calibrating"
METHODS = {name: method.label for name, method in PAPER_METHODS.items()} | {
    SELF_CALIBRATING: "Self-calibrating joint fit"
}
"""Every method's label by its name."""

_BY_R_AND_H = {
    "R0H0": estimators.intersection_mean,
    "R0H1": estimators.intersection_huber,
    "R1H0": estimators.ray_consistency,
    "R1H1": estimators.huber_ray_consistency,
}
ABLATION = {
    name: Method(name, _BY_R_AND_H[name[2:]], fits_rays="R1" in name, whole_flight="G1" in name)
    for name in ("G0R0H0", "G1R0H0", "G0R1H0", "G0R0H1", "G1R1H0", "G1R0H1", "G0R1H1", "G1R1H1")
}


def find_method(name: str) -> Method | None:
    """None for `self-calibrating`, which fits a whole flight."""
    if name.lower() not in METHODS:
        raise InputError(f"There is no method `{name}`. {did_you_mean(name, list(METHODS))}")
    return PAPER_METHODS.get(name.lower())
