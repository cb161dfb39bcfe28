"""Each block against the paper's equations, written out with plain functions on the block's own weights."""

import pytest
import torch
from torch.nn import functional as fn

from rescueaudit.models import afc_blocks
from rescueaudit.models.deyolo import CheckerboardConv


def randomised(block):
    torch.manual_seed(0)
    for name, tensor in block.state_dict().items():
        if tensor.is_floating_point():
            tensor.uniform_(*((0.5, 1.5) if "running_var" in name else (-0.5, 0.5)))
    return block.double().eval()


def feature(width, side=8):
    return 20 * torch.randn(2, width, side, side, dtype=torch.float64)


def conv(x, layer, kernel, depthwise=False, stride=1):
    assert layer.weight.shape[1:] == (1 if depthwise else x.shape[1], kernel, kernel)
    return fn.conv2d(x, layer.weight, layer.bias, stride, kernel // 2, groups=x.shape[1] if depthwise else 1)


def normed(x, unit, kernel, depthwise=False, stride=1):
    bn, x = unit.bn, conv(x, unit.conv, kernel, depthwise, stride)
    return fn.batch_norm(x, bn.running_mean, bn.running_var, bn.weight, bn.bias, eps=bn.eps)


def doubled(x):
    return x.repeat_interleave(2, 2).repeat_interleave(2, 3)


@pytest.mark.parametrize(("width", "stride"), [(4, 1), (6, 2)])
def test_star_block_follows_equations_1_to_3(width, stride):
    block, x = randomised(afc_blocks.StarBlock(4, width, stride)), feature(4)
    gathered = normed(x, block.gather, 7, True, stride)
    gate = conv(gathered, block.f1, 1)
    assert gate.max() > 6  # or ReLU6 would pass for ReLU
    z = gate.clamp(0, 6) * conv(gathered, block.f2, 1)
    shortcut = x if stride == 1 else normed(fn.avg_pool2d(x, 2), block.shortcut[1], 1)
    assert torch.allclose(block(x), fn.silu(conv(normed(z, block.g, 1), block.spread, 7, True) + shortcut))


@pytest.mark.parametrize(("expansion", "residual"), [(1, False), (2, False), (1, True)])
def test_ls_block_follows_equations_4_to_6(expansion, residual):
    block, x = randomised(afc_blocks.LSBlockS(4, expansion, residual)), feature(4)
    large, small = block.perception, block.aggregation
    w = conv(fn.silu(normed(fn.silu(normed(x, large[0], 1)), large[1], 5, True)), large[2], 1).sigmoid()
    y = fn.silu(normed(fn.silu(normed(fn.silu(normed(x, small[0], 1)), small[1], 3, True)), small[2], 1))
    assert large[1].conv.out_channels == small[1].conv.out_channels == 4 * expansion
    assert torch.allclose(block(x), x + y * w + y * residual)


def test_mutual_prompting_follows_equations_7_to_11():
    block, visible, infrared = randomised(afc_blocks.MutualPrompting(4)), feature(4), feature(4)
    separable = conv(conv(infrared, block.separable[0], 7, True), block.separable[1], 1)
    to_visible = normed(separable, block.saliency, 1).sigmoid()
    to_infrared = normed(visible - conv(visible, block.smooth, 3, True), block.structure, 1).sigmoid()
    prompted = block([visible, infrared])
    assert torch.allclose(prompted[0], visible * (1 + to_visible))
    assert torch.allclose(prompted[1], infrared * (1 + to_infrared))


def test_the_anchored_pyramid_gathers_into_p3_and_feeds_back():
    block = randomised(afc_blocks.AnchoredPyramid(4))
    p3, p4, p5 = feature(4, 8), feature(4, 4), feature(4, 2)
    hub = fn.silu(normed(torch.cat([p3, doubled(p4), doubled(doubled(p5))], 1), block.hub, 1))
    middle = p4 + fn.silu(normed(hub, block.down4, 3, stride=2))
    deep = p5 + fn.silu(normed(middle, block.down5, 3, stride=2))
    for found, refine, level in zip(block([p3, p4, p5]), block.refine, (hub, middle, deep), strict=True):
        assert isinstance(refine, afc_blocks.LSBlockS)
        assert torch.allclose(found, refine(level))


def test_the_baselines_pyramid_passes_nothing_upward():
    block = randomised(afc_blocks.FeaturePyramid(4))
    p3, p4, p5 = feature(4, 8), feature(4, 4), feature(4, 2)
    first, second = block([p3, p4, p5]), block([p3 + 1, p4, p5])
    assert [torch.equal(*pair) for pair in zip(first, second, strict=True)] == [False, True, True]
    assert not torch.equal(first[0], block([p3, p4, p5 + 1])[0])


@pytest.mark.parametrize("axis", [2, 3])
def test_deyolos_focus_keeps_each_square_in_place_and_in_its_colour(axis):
    class Adding(torch.nn.Module):
        def forward(self, x):
            return x + 100

    block, x = CheckerboardConv(1, axis), torch.rand(1, 1, 4, 6)
    block.colours = torch.nn.ModuleList([torch.nn.Identity(), Adding()])
    assert torch.equal(block(x), x + 100 * ((torch.arange(4)[:, None] + torch.arange(6)) % 2))
