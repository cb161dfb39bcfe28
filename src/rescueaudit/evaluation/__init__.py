"""COCO metrics and operating points, computed from stored predictions."""
