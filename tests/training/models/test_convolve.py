import pytest
import torch
from torch import nn
from torch.nn import functional as F

from training.models.convolve import Relu6, convolve


def with_gradients(function, *inputs):
    leaves = [each.detach().clone().requires_grad_() for each in inputs]
    y = function(*leaves)
    return y, *torch.autograd.grad(y, leaves, torch.linspace(-1, 1, y.numel()).view(y.shape))


@pytest.mark.parametrize("kernel", [3, 5])
@pytest.mark.parametrize("stride", [1, 2])
@pytest.mark.parametrize("size", [(1, 1), (2, 5), (7, 8)])
def test_a_depthwise_convolution_has_torchs_own_gradients(kernel, stride, size):
    conv = nn.Conv2d(8, 8, kernel, stride, kernel // 2, groups=8)
    inputs = torch.randn(2, 8, *size), conv.weight, conv.bias
    wanted = with_gradients(lambda *each: F.conv2d(*each, stride, kernel // 2, groups=8), *inputs)
    got = with_gradients(lambda x, *rest: convolve(x, conv, *rest), *inputs)
    torch.testing.assert_close(got, wanted, atol=1e-4, rtol=1e-4)


def test_relu6_has_torchs_own_gradient():
    x = torch.linspace(-3, 9, 25)
    torch.testing.assert_close(with_gradients(lambda x: Relu6.apply(x * 1), x), with_gradients(F.relu6, x))
