"""AFC-Det, and every row of its paper's Tables 4 to 6.

The paper gives no widths or depths. Those here are the ones that come nearest to the sizes of all rows.
"""

from torch import nn

from rescueaudit.models.afc_blocks import (
    AnchoredPyramid,
    BasicBlock,
    FeaturePyramid,
    LSBlockS,
    MutualPrompting,
    StarBlock,
)
from rescueaudit.models.graph import Graph, Pick
from rescueaudit.models.parts import Concat, Conv

VARIANTS = {
    "afc-det": {"inputs": "rgb-ir"},
    "afc-baseline": {"inputs": "rgb-ir", "blocks": ("basic", "basic"), "prompted": (), "hrag": False},
    "afc-c": {"inputs": "rgb-ir", "blocks": ("basic", "basic"), "hrag": False},
    "afc-h": {"inputs": "rgb-ir", "blocks": ("basic", "basic"), "prompted": ()},
    "afc-b": {"inputs": "rgb-ir", "prompted": (), "hrag": False},
    "afc-cb": {"inputs": "rgb-ir", "hrag": False},
    "afc-ch": {"inputs": "rgb-ir", "blocks": ("basic", "basic")},
    "afc-bh": {"inputs": "rgb-ir", "prompted": ()},
    "afc-star-basic": {"inputs": "rgb-ir", "blocks": ("star", "basic")},
    "afc-basic-ls": {"inputs": "rgb-ir", "blocks": ("basic", "ls")},
    "afc-expanded": {"inputs": "rgb-ir", "expansion": 2},
    "afc-residual": {"inputs": "rgb-ir", "residual": True},
    "afc-residual-expanded": {"inputs": "rgb-ir", "expansion": 2, "residual": True},
    "afc-c-mid": {"inputs": "rgb-ir", "blocks": ("basic", "basic"), "prompted": (4, 5), "hrag": False},
    "afc-c-late": {"inputs": "rgb-ir", "blocks": ("basic", "basic"), "prompted": (5,), "hrag": False},
}

_WIDTHS = {1: 32, 2: 64, 3: 64, 4: 96, 5: 144}
_DEPTHS = {3: 1, 4: 2, 5: 2}
_PYRAMID_WIDTH = 80


def build(
    classes: int,
    blocks: tuple[str, str] = ("star", "ls"),
    prompted: tuple[int, ...] = (3, 4, 5),
    hrag: bool = True,
    expansion: int = 1,
    residual: bool = False,
) -> Graph:
    """`blocks` are the visible and the infrared stream's, and CMP follows each `prompted` level.

    `expansion` and `residual` choose the variant of every LSBlockS.
    """

    def stage(kind: str, level: int) -> nn.Module:
        source, width, depth = _WIDTHS[level - 1], _WIDTHS[level], _DEPTHS[level]
        if kind == "ls":  # which cannot downsample
            refined = (LSBlockS(width, expansion, residual) for _ in range(depth))
            return nn.Sequential(Conv(source, width, 3, 2), *refined)
        block = {"star": StarBlock, "basic": BasicBlock}[kind]
        return nn.Sequential(block(source, width, 2), *(block(width, width) for _ in range(depth - 1)))

    graph = Graph()
    streams = [
        graph.add(nn.Sequential(Conv(channels, _WIDTHS[1], 3, 2), Conv(_WIDTHS[1], _WIDTHS[2], 3, 2)), source)
        for channels, source in zip((3, 1), graph.streams(), strict=True)
    ]
    bases = []
    for level in _DEPTHS:
        streams = [graph.add(stage(kind, level), end) for kind, end in zip(blocks, streams, strict=True)]
        if level in prompted:
            both = graph.add(MutualPrompting(_WIDTHS[level]), streams)
            streams = [graph.add(Pick(index), both) for index in range(2)]
        bases.append(graph.add(nn.Sequential(Concat(), Conv(2 * _WIDTHS[level], _PYRAMID_WIDTH)), streams))
    pyramid = graph.add(
        AnchoredPyramid(_PYRAMID_WIDTH, expansion, residual) if hrag else FeaturePyramid(_PYRAMID_WIDTH),
        bases,
    )
    return graph.detect(
        [graph.add(Pick(index), pyramid) for index in range(3)], [_PYRAMID_WIDTH] * 3, classes
    )
