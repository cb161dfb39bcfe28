"""Augmented training batches. Each is a function of the seed, the epoch and its position alone."""

import math
import random
from collections.abc import Callable
from typing import Any

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch.utils.data import Dataset

from rescueaudit.evaluation.boxes import Truth
from rescueaudit.models.parts import (
    Compose,
    Instances,
    MixUp,
    Mosaic,
    RandomFlip,
    RandomHSV,
    RandomPerspective,
)
from rescueaudit.settings.training import ModelEntry


class TrainingImages:
    """Labelled images in the shape that Ultralytics' augmentations expect of a dataset."""

    cache = "ram"  # lets a mosaic draw from all images, not only the recent ones

    def __init__(self, truth: Truth, load: Callable[[int], NDArray[np.uint8]]) -> None:
        self._truth, self._load = truth, load
        self._rows: list[list[int]] = [[] for _ in truth.images]
        for row in np.flatnonzero(~truth.crowd):
            self._rows[truth.image[row]].append(int(row))

    def __len__(self) -> int:
        return len(self._rows)

    def get_image_and_label(self, index: int) -> dict[str, Any]:
        record, rows = self._truth.images[index], self._rows[index]
        corners = self._truth.xywh[rows] / ([record["width"], record["height"]] * 2)
        corners[:, 2:] += corners[:, :2]
        image = self._load(index)
        no_outlines = np.zeros((0, 0, 2), dtype=np.float32)
        return {
            "img": image,
            "im_file": record["file_name"],
            "ori_shape": (record["height"], record["width"]),
            "resized_shape": image.shape[:2],
            "cls": self._truth.category[rows].astype(np.float32)[:, None],
            "instances": Instances(
                corners.astype(np.float32), no_outlines, bbox_format="xyxy", normalized=True
            ),
        }


class EpochBatches(Dataset[dict[str, torch.Tensor]]):
    """One epoch's batches: `pixels` (N, H, W, channels) bytes, and the labels that the loss takes."""

    def __init__(self, images: TrainingImages, settings: ModelEntry, seed: int, epoch: int) -> None:
        self._images, self._settings, self._key = images, settings, (seed, epoch)
        self._order = np.random.default_rng(self._key).permutation(len(images))
        augment, size = settings.augment, settings.image_size
        mixing = epoch < settings.mosaic_epochs
        warp = RandomPerspective(
            augment.degrees, augment.translate, augment.scale, augment.shear, size=(size, size)
        )
        place = Compose([Mosaic(images, imgsz=size, p=augment.mosaic * mixing), warp])
        mixup = MixUp(images, pre_transform=place, p=augment.mixup * mixing)
        self._geometry = Compose([place, mixup, RandomFlip(augment.flip)])
        self._colour = RandomHSV(augment.hue, augment.saturation, augment.value)

    def __len__(self) -> int:
        return math.ceil(len(self._images) / self._settings.batch)

    def __getitem__(self, position: int) -> dict[str, torch.Tensor]:
        batch, size = self._settings.batch, self._settings.image_size
        indices = self._order[position * batch : (position + 1) * batch]
        # Ultralytics draws from the two global generators.
        seeds = np.random.SeedSequence(self._key, spawn_key=(position,)).generate_state(2)
        random.seed(int(seeds[0]))
        np.random.seed(seeds[1])
        pixels, classes, boxes = [], [], []
        for index in indices:
            sample = self._geometry(self._images.get_image_and_label(index))
            pixels.append(self._recolour(_contiguous(sample["img"])))
            sample["instances"].convert_bbox("xywh")
            boxes.append(sample["instances"].bboxes / size)
            classes.append(sample["cls"])
        return {
            "pixels": torch.from_numpy(np.stack(pixels)),
            "cls": torch.from_numpy(np.concatenate(classes)),
            "bboxes": torch.from_numpy(np.concatenate(boxes)).float(),
            "batch_idx": torch.from_numpy(np.repeat(np.arange(len(boxes)), [len(b) for b in boxes])).float(),
        }

    def _recolour(self, image: NDArray[np.uint8]) -> NDArray[np.uint8]:
        """Jitter the visible channels in place. Infrared is a temperature, and has no colour."""
        if self._settings.inputs == "ir":
            # Draw all the same, so that at one seed every model sees the same geometry.
            self._colour({"img": image[:1, :1].copy()})
            return image
        # The jitter takes BGR. Its hue shift is symmetric, so RGB gives the same distribution.
        if self._settings.inputs == "rgb":
            return self._colour({"img": image})["img"]
        visible = self._colour({"img": cv2.cvtColor(image, cv2.COLOR_RGBA2RGB)})["img"]
        cv2.mixChannels([visible], [image], (0, 0, 1, 1, 2, 2))
        return image


def _contiguous(image: NDArray[np.uint8]) -> NDArray[Any]:
    """Copy out a mirrored view. OpenCV does so many times faster than NumPy."""
    return image if image.flags.c_contiguous else cv2.flip(image[:, ::-1], 1)
