"""Activation maps, as in AFC-Det's Figures 9 and 10."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from numpy.typing import NDArray


@dataclass(frozen=True)
class Scene:
    visible: NDArray[np.uint8]
    xywh: NDArray[np.float64]
    maps: dict[str, NDArray[np.float32]]
    """By model: values from 0 to 1 over the whole image, at any resolution."""


def activation_figure(scenes: Sequence[Scene]) -> Figure:
    """A row for each model, and for each scene the image, the map, and the one on the other."""
    models = list(scenes[0].maps)
    tallest = max(scene.visible.shape[0] / scene.visible.shape[1] for scene in scenes)
    figure = Figure(figsize=(10, 0.8 + 1.5 * tallest * len(models)))
    grid = figure.subplots(len(models), 3 * len(scenes), squeeze=False)
    for row, model in zip(grid, models, strict=True):
        row[0].set_ylabel(model)
        for panels, scene in zip(row.reshape(-1, 3), scenes, strict=True):
            extent = (0, scene.visible.shape[1], scene.visible.shape[0], 0)
            for axes in panels[::2]:
                axes.imshow(scene.visible, extent=extent)
            for x, y, width, height in scene.xywh:
                panels[0].add_patch(
                    Rectangle((x, y), width, height, fill=False, color="white", linewidth=0.6)
                )
            style = {"extent": extent, "cmap": "inferno", "vmin": 0, "vmax": 1}
            heat = panels[1].imshow(scene.maps[model], **style)
            panels[2].imshow(scene.maps[model], alpha=0.55, **style)
    for axes, title in zip(
        grid[0], ("Image and labels", "P3 activation", "Overlay") * len(scenes), strict=True
    ):
        axes.set_title(title, fontsize=8)
    for axes in grid.flat:
        axes.set(xticks=[], yticks=[], frame_on=False)
    figure.colorbar(heat, ax=grid, label="Normalised activation", shrink=0.9, aspect=12 * len(models))
    return figure
