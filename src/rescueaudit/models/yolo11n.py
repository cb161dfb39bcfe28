"""Stock YOLO11n."""

from importlib.resources import files

import yaml

from rescueaudit.models.parts import DetectionModel


def build(classes: int) -> DetectionModel:
    # Read from the package itself: given a name, Ultralytics prefers a file in the working folder.
    layers = yaml.safe_load((files("ultralytics") / "cfg/models/11/yolo11.yaml").read_bytes())
    return DetectionModel({**layers, "scale": "n"}, nc=classes, verbose=False)
