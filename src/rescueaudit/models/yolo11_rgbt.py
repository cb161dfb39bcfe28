"""A reimplementation of YOLOv11-RGBT, from "YOLOv11-RGBT: Towards a Comprehensive Single-Stage
Multispectral Object Detection Framework".

Of its fusion strategies this is late fusion, the one with the 5.0 M parameters that AFC-Det's paper gives:
a YOLO11n backbone and neck for each modality, joined in front of one head.
"""

from typing import Any

from rescueaudit.models import yolo11n
from rescueaudit.models.graph import Graph
from rescueaudit.models.parts import Concat

VARIANTS = {"yolov11-rgbt": {"inputs": "rgb-ir", "yolo11n_backbone": True, "reimplementation": True}}

_JOINED_WIDTHS = (128, 256, 512)


def build(classes: int) -> Graph:
    graph, outputs, origins = Graph(), [], {}
    for channels, stream in zip((3, 1), graph.streams(), strict=True):
        single: Any = yolo11n.build(classes, channels)
        *layers, head = single.model
        moved = {-1: stream}
        for index, layer in enumerate(layers):
            sources = moved[-1] if layer.f == -1 else [moved[source] for source in layer.f]
            moved[-1] = moved[index] = graph.add(layer, sources)
            origins[moved[index]] = index
        outputs.append([moved[source] for source in head.f])
    vars(graph).update(yolo11n_layers=origins)  # where weight transfer finds each layer's source
    levels = [graph.add(Concat(), list(pair)) for pair in zip(*outputs, strict=True)]
    return graph.detect(levels, _JOINED_WIDTHS, classes)
