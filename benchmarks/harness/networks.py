"""The neural networks that the manufacturing paper compares with, as scikit-learn-like classifiers.

Its Table 1 leaves widths, dropout and Adam's rate open; those here are common defaults, untuned.
"""

import copy
from itertools import pairwise

import numpy as np
import torch
from torch import nn


class Step(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.forward = function


def cnn(shape, classes):
    widths, blocks = (1, 16, 32, 64, 128), []
    for before, after in pairwise(widths):
        convolution = nn.Conv2d(before, after, 3, padding=1)
        pooling = nn.MaxPool2d(2, ceil_mode=True)
        blocks += [convolution, nn.BatchNorm2d(after), nn.ReLU(), pooling, nn.Dropout(0.1)]
    flat = widths[-1] * int(np.prod([-(-side // 16) for side in shape]))
    head = [nn.Flatten(), nn.Linear(flat, 128), nn.ReLU(), nn.Linear(128, classes)]
    return nn.Sequential(Step(lambda x: x.mT[:, None]), *blocks, *head)


def lstm(shape, classes):
    layers = nn.LSTM(shape[1], 128, 3, batch_first=True)
    return nn.Sequential(layers, Step(lambda out: out[0][:, -1]), nn.Linear(128, classes))


def conv_lstm(shape, classes):
    first, second = nn.Conv1d(shape[1], 64, 3, padding=1), nn.Conv1d(64, 64, 3, padding=1)
    return nn.Sequential(
        Step(lambda x: x.mT), first, nn.ReLU(), second, nn.ReLU(), Step(lambda x: x.mT),
        nn.LSTM(64, 128, 4, batch_first=True, bidirectional=True),
        Step(lambda out: torch.cat([*out[1][0][-2:]], dim=1)), nn.Linear(256, classes),
    )  # fmt: skip


def transformer(shape, classes):
    angles = torch.arange(shape[0])[:, None] / 10_000 ** (torch.arange(0, 64, 2) / 64)
    positions = torch.stack([angles.sin(), angles.cos()], dim=2).flatten(1)
    return nn.Sequential(
        nn.Linear(shape[1], 64), Step(lambda x: x + positions),
        nn.TransformerEncoderLayer(64, 4, 128, batch_first=True),
        Step(lambda x: x.mean(dim=1)), nn.Linear(64, classes),
    )  # fmt: skip


def _coloured(network):
    return nn.Sequential(Step(lambda x: x[:, None].expand(-1, 3, -1, -1)), network)


def resnet50(shape, classes):
    import timm

    return _coloured(timm.create_model("resnet50.a1_in1k", pretrained=True, num_classes=classes))


class _ViT(nn.Module):
    def __init__(self, classes):
        from transformers import ViTForImageClassification

        super().__init__()
        self.vit = ViTForImageClassification.from_pretrained(
            "google/vit-base-patch16-224", num_labels=classes, ignore_mismatched_sizes=True
        )

    def forward(self, x):
        return self.vit(x, interpolate_pos_encoding=True).logits


def vit(shape, classes):
    return _coloured(_ViT(classes))


def alexnet(shape, classes):
    from torchvision import models

    return _coloured(models.alexnet(num_classes=classes))


def googlenet(shape, classes):
    from torchvision import models

    return _coloured(models.googlenet(num_classes=classes, aux_logits=False, init_weights=True))


class Network:
    """Trains for `epochs`, and keeps the epoch that is best on part of the training samples."""

    def __init__(self, build, *, epochs, rate=1e-3, batch=32, sgd=False, pretrained=False):
        self.build, self.epochs, self.rate, self.batch = build, epochs, rate, batch
        self.sgd, self.pretrained = sgd, pretrained

    def prepare(self, shape, classes):
        """Build or download the network, which is not part of its training time."""
        torch.manual_seed(0)
        self.network = self.build(shape, classes)

    def fit(self, learnt, validation, *, per_channel):
        axes = (0, 1) if per_channel else None
        self.mean, deviation = learnt.x.mean(axis=axes), learnt.x.std(axis=axes)
        self.deviation = np.where(deviation > 0, deviation, 1)
        self.labels, y = np.unique(learnt.y, return_inverse=True)
        x, y, weights = self._tensor(learnt.x), torch.as_tensor(y), self.network.parameters()
        optimizer = (
            torch.optim.SGD(weights, self.rate, momentum=0.9)
            if self.sgd
            else torch.optim.Adam(weights, self.rate, fused=True)
        )
        best, kept = -1, None
        for _ in range(self.epochs):
            self.network.train()
            for rows in torch.randperm(len(y)).tensor_split(-(-len(y) // self.batch)):
                optimizer.zero_grad()
                nn.functional.cross_entropy(self.network(x[rows]), y[rows]).backward()
                optimizer.step()
            if (accuracy := np.mean(self.predict(validation.x) == validation.y)) >= best:
                best, kept = accuracy, copy.deepcopy(self.network.state_dict())
        self.network.load_state_dict(kept)

    @torch.no_grad()
    def predict(self, x):
        self.network.eval()
        scores = torch.cat([self.network(part) for part in self._tensor(x).split(256)])
        return self.labels[scores.argmax(dim=1).numpy()]

    def _tensor(self, x):
        return torch.as_tensor((x - self.mean) / self.deviation, dtype=torch.float32)


#: `epochs` is what two cores allow; the paper ran its CNN for 500.
SIGNALS = {
    "CNN": Network(cnn, epochs=60, batch=16, sgd=True),
    "LSTM": Network(lstm, epochs=40),
    "ConvLSTM": Network(conv_lstm, epochs=40),
    "Transformer": Network(transformer, epochs=60),
}
IMAGES = {
    "ResNet-50": Network(resnet50, epochs=10, rate=3e-4, pretrained=True),
    "ViT-B/16": Network(vit, epochs=5, rate=5e-5, pretrained=True),
    "AlexNet": Network(alexnet, epochs=20, rate=1e-4),
    "GoogLeNet": Network(googlenet, epochs=20),
}
