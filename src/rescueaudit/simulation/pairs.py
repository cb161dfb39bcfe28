"""Rendered RGB-IR pairs, in which some people show in only one of the two images."""

from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from rescueaudit.settings.dataset import SceneSettings
from rescueaudit.simulation.scenes import (
    Corners,
    Pixels,
    cluttered_ground,
    draw_person,
    expose,
    free_places,
    unrelated_name,
    write_labels,
)

SHOWN_IN = {"both": 0.4, "visible": 0.3, "infrared": 0.3}
"""Shares of the people. In shadow one shows by heat alone; on warm ground, by colour alone."""
_AMBIENT, _BODY, _SUNLIT_ROCK = 7200.0, 500.0, 450.0


def render_pairs(settings: SceneSettings, folder: Path) -> None:
    """Write `rgb/`, `labels/`, and `ir/` as 16-bit counts that span a narrow range, as a sensor's do."""
    rng = np.random.default_rng(settings.seed)
    for part in ("rgb", "ir", "labels"):
        (folder / part).mkdir(parents=True)
    (folder / "labels" / "classes.txt").write_text("person\n")
    for _ in range(settings.scenes):
        stem = unrelated_name(rng)
        visible, infrared, boxes, _ = render_pair(rng, settings.size)
        Image.fromarray(visible).save(folder / "rgb" / f"{stem}.jpg", quality=92)
        Image.fromarray(infrared).save(folder / "ir" / f"{stem}.png")
        write_labels(folder / "labels" / f"{stem}.txt", boxes, settings.size)


def render_pair(rng: np.random.Generator, size: int) -> tuple[Pixels, NDArray[np.uint16], Corners, list[str]]:
    """The two images, every person's box, and where each shows."""
    visible = cluttered_ground(rng, size, size)
    heat = _AMBIENT + 1.5 * visible.mean(axis=2)
    for _ in range(rng.integers(2, 6)):
        centre, axes = rng.integers(size, size=2), np.ceil(size * rng.uniform(0.008, 0.035, 2)).astype(int)
        warmth = float(heat.mean() + _SUNLIT_ROCK * rng.uniform(0.5, 1))
        cv2.ellipse(heat, centre.tolist(), axes.tolist(), rng.uniform(0, 180), 0, 360, (warmth,), -1)
    boxes: list[NDArray] = []
    kinds = []
    for centre, length in free_places(rng, size, size, 0, boxes):
        kinds.append(str(rng.choice(list(SHOWN_IN), p=list(SHOWN_IN.values()))))
        painted = visible.copy()
        boxes.append(draw_person(rng, painted, centre, length))
        if kinds[-1] != "visible":
            heat += _BODY * rng.uniform(0.6, 1) * (np.abs(painted.astype(int) - visible).sum(axis=2) > 20)
        if kinds[-1] != "infrared":
            visible = painted
    heat = cv2.GaussianBlur(heat, (0, 0), size / 256) + rng.normal(0, 6, heat.shape)
    return expose(rng, visible), heat.astype(np.uint16), np.array(boxes, dtype=np.float64), kinds
