"""The `train` and `models` sections."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationInfo,
    field_validator,
    model_validator,
)

from rescueaudit.models.registry import ARCHITECTURES, PUBLISHED_WEIGHTS
from rescueaudit.settings.section import Fraction, Name, Section, did_you_mean, from_study_folder

NO_WEIGHTS = "none"


class AugmentSettings(Section):
    """Random changes to training images."""

    hue: Fraction = 0.015
    """Largest shift of hue, as a share of the colour circle."""
    saturation: Fraction = 0.4
    """Largest relative change of saturation."""
    value: Fraction = 0.3
    """Largest relative change of brightness."""
    degrees: Annotated[float, Field(ge=0, le=180)] = 5.0
    """Largest rotation."""
    translate: Fraction = 0.1
    """Largest shift, as a share of the image."""
    scale: Annotated[float, Field(ge=0, lt=1)] = 0.35
    """Largest relative change of size."""
    shear: Annotated[float, Field(ge=0, le=45)] = 2.0
    """Largest shear, in degrees."""
    flip: Fraction = 0.5
    """Probability of a horizontal flip."""
    mosaic: Fraction = 0.5
    """Probability of a mosaic of four images."""
    mixup: Fraction = 0.0
    """Probability of blending two images."""
    mosaic_free_share: Fraction = 0.075
    """The last share of the epochs, trained without mosaic and MixUp: 15 of 200."""


class TrainSettings(Section):
    """How every model is trained."""

    epochs: PositiveInt = 200
    """Length of the schedule."""
    image_size: Annotated[int, Field(ge=64, le=4096, multiple_of=32)] = 640
    """Side of the square network input, in pixels."""
    batch: PositiveInt = 8
    """Images per forward pass."""
    weights: str = "yolo11n.pt"
    """Initial weights: a published name, which is downloaded, a .pt or .safetensors file, or none."""
    patience: NonNegativeInt = 0
    """Stop after this many epochs without a better validation AP. 0 runs the full schedule."""
    optimizer: Literal["AdamW", "SGD"] = "AdamW"
    """The optimiser."""
    learning_rate: PositiveFloat = 0.001
    """Initial learning rate."""
    final_rate_share: Fraction = 0.01
    """The cosine schedule's last learning rate, as a share of the first."""
    momentum: Annotated[float, Field(gt=0, lt=1)] = 0.937
    """SGD's momentum, or AdamW's first beta."""
    weight_decay: NonNegativeFloat = 0.0005
    """Decay of all weights but biases and normalisation scales."""
    nominal_batch: PositiveInt = 64
    """Gradients accumulate to this many images per step. Set it to `batch` to step on every batch."""
    warmup_epochs: NonNegativeFloat = 3.0
    """Epochs over which the learning rate and the accumulation ramp up."""
    warmup_bias_rate: NonNegativeFloat = 0.1
    """The learning rate from which biases ramp down during warm-up."""
    augment: AugmentSettings = AugmentSettings()
    device: Literal["auto", "cpu", "cuda"] = "auto"
    """Where to train and predict. `auto` takes CUDA if it is there."""
    precision: Literal["auto", "fp32", "bf16", "fp16"] = "auto"
    """Arithmetic of training. `auto` takes bf16 where it is native, else fp16 on CUDA and fp32 on CPU."""
    threads: PositiveInt | Literal["auto"] = "auto"
    """CPU threads per run. `auto` shares the cores among the runs."""

    @field_validator("weights", mode="before")
    @classmethod
    def _locate_weights(cls, weights: Any, info: ValidationInfo) -> Any:
        if weights is None or str(weights).lower() == NO_WEIGHTS:
            return NO_WEIGHTS
        path = from_study_folder(Path(str(weights)), info)
        return weights if weights in list(PUBLISHED_WEIGHTS) and not path.is_file() else str(path)

    @property
    def mosaic_epochs(self) -> int:
        """The epochs before the mosaic-free phase."""
        return self.epochs - round(self.epochs * self.augment.mosaic_free_share)


class ModelEntry(TrainSettings):
    """A model to train, with the study's `train` settings and its own changes to them."""

    name: Name
    """What tables and folders call it."""
    architecture: str
    """The network, if it differs from `name`."""

    @model_validator(mode="before")
    @classmethod
    def _named_after_architecture(cls, data: Any) -> Any:
        return {"architecture": data["name"], **data} if isinstance(data, dict) and "name" in data else data

    @field_validator("architecture")
    @classmethod
    def _known(cls, architecture: str) -> str:
        if architecture not in ARCHITECTURES:
            raise ValueError(
                f"unknown model `{architecture}`. {did_you_mean(architecture, list(ARCHITECTURES))}"
            )
        return architecture
