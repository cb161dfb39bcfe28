"""A detector in one file. In a study:

models: [yolo11n, {name: small, architecture: small_network.py}]
"""

from torch import nn

from rescueaudit.models.graph import Graph
from rescueaudit.models.parts import C2f, Conv


def build(classes):
    graph = Graph()
    graph.add(nn.Sequential(Conv(3, 16, 3, 2), Conv(16, 32, 3, 2)))
    widths = (64, 128, 256)
    levels = [graph.add(nn.Sequential(Conv(width // 2, width, 3, 2), C2f(width, width))) for width in widths]
    return graph.detect(levels, widths, classes)
