"""The `locate` section."""

from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from rescueaudit.settings.section import Fraction, Section, StudyPath

_Degrees = Annotated[float, Field(ge=0, le=10)]


class FlightSettings(Section):
    """Simulated flights over hills, each around one person. Errors are standard deviations per axis."""

    flights: Annotated[int, Field(ge=1, le=10000)] = 7
    """Flights, each of two or three sequences."""
    seed: NonNegativeInt = 0
    """Seed of the terrain, the flights and their errors."""
    gnss_noise_m: NonNegativeFloat = 0.5
    """Horizontal position error that changes with each frame."""
    gnss_bias_m: NonNegativeFloat = 1.0
    """Horizontal position error that stays for a whole flight."""
    altitude_noise_m: NonNegativeFloat = 0.3
    """Altitude error that changes with each frame."""
    altitude_bias_m: NonNegativeFloat = 1.5
    """Altitude error that stays for a whole flight."""
    attitude_noise_deg: _Degrees = 0.5
    """Error in yaw, pitch and roll that changes with each frame."""
    yaw_bias_deg: _Degrees = 2.0
    """Compass error that stays for a whole flight."""
    tilt_bias_deg: _Degrees = 0.5
    """Error in pitch and roll that stays for a whole flight."""
    box_noise_px: NonNegativeFloat = 3.0
    """Error in the position of each box."""
    outlier_share: Fraction = 0.05
    """Chance that a box lies on something else, 5 to 20 m from the person."""
    dem_error_m: NonNegativeFloat = 2.0
    """Height error of each sample of the DEM."""


class EstimatorSettings(Section):
    """Constants of ray casting, GCR-HRCO and its baselines. Where the paper gives one, it is the default."""

    max_range_m: Annotated[float, Field(gt=0, le=20000)] = 5000.0
    """Length of ray that is searched for the ground."""
    step_m: Annotated[float, Field(ge=0.01, le=100)] = 1.0
    """Step of that search; at most half a cell of the DEM."""
    bisections: Annotated[int, Field(ge=1, le=60)] = 30
    """Halvings of the step that met the ground."""
    min_depression_deg: Annotated[float, Field(ge=-90, lt=90)] = 1.0
    """A ray that points less far below the horizon gives no fix. The paper gives no value."""
    sequence_gap_s: PositiveFloat = 3.5
    """A longer pause between a target's valid rays starts a new sequence."""
    min_rays: Annotated[int, Field(ge=2)] = 3
    """With fewer rays, a fit gives way to the median of the intersections."""
    iterations: PositiveInt = 8
    """Most reweighting steps."""
    tolerance_m: PositiveFloat = 1e-4
    """A shorter step ends the reweighting."""
    huber_delta_m: PositiveFloat = 3.0
    """Residual beyond which a ray loses weight."""
    tikhonov: PositiveFloat = 1e-6
    """Strength of the pull toward the median of the intersections."""
    max_shift_m: PositiveFloat = 25.0
    """Farthest that GCR-HRCO moves horizontally from that median."""
    median: Literal["coordinate", "geometric"] = "coordinate"
    """The paper's "spatial median": of each coordinate, or the point of least total distance."""
    platform_error_deg: _Degrees = 1.0
    """Attitude uncertainty in a ray's weight. The paper gives no value."""
    box_error_px: NonNegativeFloat = 2.0
    """Box uncertainty in a ray's weight. The paper gives no value."""
    ransac_threshold_m: PositiveFloat = 3.0
    """Largest residual of an inlier in the RANSAC baseline. The paper gives no value."""
    ransac_trials: PositiveInt = 200
    """Most pairs of rays that the RANSAC baseline tries. The paper gives no value."""
    disagreement_m: PositiveFloat = 10.0
    """Distance between an estimate and its rays or intersections that raises a warning flag."""


class LocateSettings(Section):
    """Flights with known targets: simulated, or four files."""

    simulate: FlightSettings | None = None
    """Flights to simulate. Their tables and figures are labelled as simulated."""
    frames: StudyPath | None = None
    """CSV of each photo's position, attitude and camera."""
    dem: StudyPath | None = None
    """Elevation model, as GeoTIFF or `.hgt`."""
    detections: StudyPath | None = None
    """CSV of boxes or pixels."""
    truth: StudyPath | None = None
    """CSV of the targets' surveyed positions."""
    estimator: EstimatorSettings = EstimatorSettings()
    """Constants of the methods."""

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        missing = [name for name in ("frames", "dem", "detections", "truth") if getattr(self, name) is None]
        if self.simulate is not None and len(missing) < 4:
            raise ValueError("give `simulate` or the files `frames`, `dem`, `detections`, `truth`, not both")
        if self.simulate is None and missing:
            raise ValueError(f"give `{'`, `'.join(missing)}`, or `simulate: {{}}` in place of all four files")
        return self
