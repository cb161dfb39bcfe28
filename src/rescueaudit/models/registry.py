"""The names that a study can use for models and weights. Importing this does not import torch."""

ARCHITECTURES = {
    "yolo11n": "rescueaudit.models.yolo11n",
    "lmf-yolo": "rescueaudit.models.lmf_yolo",
}
"""The module of each architecture. It defines `build(classes: int) -> DetectionModel`."""

PUBLISHED_WEIGHTS = {"yolo11n.pt": "https://huggingface.co/Ultralytics/YOLO11/resolve/main/yolo11n.pt"}
