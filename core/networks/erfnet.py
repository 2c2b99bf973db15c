"""ERFNet, in the four pieces that domains share or own: stem, trunk, norms and decoder."""

import torch
from torch import Tensor, nn
from torch.nn import functional

EPSILON = 1e-3
FIRST_GAIN = 0.1  # blocks that start near the identity learn several times faster
STEM_WIDTH = 16
ENCODER_STRIDE = 8
# The trunk's stages: a halving to this width, then blocks with these dilations and this dropout.
STAGES = ((64, (1,) * 5, 0.03), (128, (2, 4, 8, 16) * 2, 0.3))


def _norm(width: int) -> nn.BatchNorm2d:
    return nn.BatchNorm2d(width, eps=EPSILON)


def _factorised(width: int, dilation: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(width, width, (3, 1), padding=(dilation, 0), dilation=(dilation, 1)),
        nn.ReLU(inplace=True),
        nn.Conv2d(width, width, (1, 3), padding=(0, dilation), dilation=(1, dilation)),
    )


class Halving(nn.Module):
    """A strided convolution beside a pooled copy of the input, where there is room for that."""

    def __init__(self, inputs: int, width: int = STEM_WIDTH) -> None:
        super().__init__()
        self.pools = inputs < width
        self.conv = nn.Conv2d(inputs, width - inputs * self.pools, 3, stride=2, padding=1)

    def forward(self, x: Tensor) -> Tensor:
        y = self.conv(x)
        return torch.cat([y, functional.max_pool2d(x, 2).to(y.dtype)], 1) if self.pools else y


class Adapted(nn.Module):
    """What follows a factorised convolution: the residual adapter, if any, and a batch norm."""

    def __init__(self, width: int, adapter: bool) -> None:
        super().__init__()
        self.adapter = nn.Conv2d(width, width, 1) if adapter else None
        self.norm = _norm(width)

    def forward(self, x: Tensor, convolved: Tensor) -> Tensor:
        return self.norm(convolved if self.adapter is None else convolved + self.adapter(x))


class BlockNorms(nn.Module):
    """Dropout lies here, so that a frozen domain's path has none."""

    def __init__(self, width: int, dropout: float = 0, adapters: bool = False) -> None:
        super().__init__()
        self.first, self.second = Adapted(width, adapters), Adapted(width, adapters)
        self.dropout = nn.Dropout2d(dropout)
        nn.init.constant_(self.second.norm.weight, FIRST_GAIN)


class Block(nn.Module):
    def __init__(self, width: int, dilation: int = 1) -> None:
        super().__init__()
        self.first, self.second = _factorised(width, 1), _factorised(width, dilation)

    def forward(self, x: Tensor, norms: BlockNorms) -> Tensor:
        h = norms.first(x, self.first(x)).relu_()
        return (x + norms.dropout(norms.second(h, self.second(h)))).relu_()


class Norms(nn.ModuleList):
    """The encoder's batch norms and adapters: one entry for the stem, then the trunk's."""

    def __init__(self, adapters: bool) -> None:
        super().__init__([_norm(STEM_WIDTH)])
        for width, dilations, dropout in STAGES:
            self.extend([_norm(width), *(BlockNorms(width, dropout, adapters) for _ in dilations)])


class Trunk(nn.ModuleList):
    """The encoder's convolutions after the stem."""

    def __init__(self) -> None:
        super().__init__()
        inputs = STEM_WIDTH
        for width, dilations, _ in STAGES:
            self.extend([Halving(inputs, width), *(Block(width, d) for d in dilations)])
            inputs = width

    def forward(self, stemmed: Tensor, norms: Norms) -> Tensor:
        first, *others = norms
        x = first(stemmed).relu_()
        for layer, own in zip(self, others, strict=True):
            x = layer(x, own) if isinstance(layer, Block) else own(layer(x)).relu_()
        return x


class _PlainBlock(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.block, self.norms = Block(width), BlockNorms(width)

    def forward(self, x: Tensor) -> Tensor:
        return self.block(x, self.norms)


class Decoder(nn.Module):
    def __init__(self, classes: int) -> None:
        super().__init__()
        self.body = nn.Sequential()
        for inputs, width in ((128, 64), (64, 16)):
            up = nn.ConvTranspose2d(inputs, width, 3, stride=2, padding=1, output_padding=1)
            self.body += nn.Sequential(
                up, _norm(width), nn.ReLU(inplace=True), _PlainBlock(width), _PlainBlock(width)
            )
        self.classifier = nn.ConvTranspose2d(16, classes, 2, stride=2)

    def forward(self, features: Tensor) -> Tensor:
        return self.classifier(self.body(features))
