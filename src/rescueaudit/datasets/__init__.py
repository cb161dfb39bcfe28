"""YOLO, COCO, VOC and RGB-IR datasets, read into one `Dataset`."""
