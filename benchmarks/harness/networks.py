"""The neural networks that the manufacturing paper compares HDC with.

Each function builds one from the shape of a sample and the number of classes, and `Network` trains
it. The paper's Table 1 does not give widths, dropout or Adam's learning rate, so those here are
common defaults and are not tuned.
"""

import copy
from itertools import pairwise

import numpy as np
import torch
from torch import nn


class Lambda(nn.Module):
    """A layer that applies a plain function."""

    def __init__(self, function):
        super().__init__()
        self.forward = function


def cnn(shape, classes):
    """Build four blocks of 3 x 3 convolution and pooling, and two dense layers."""
    widths, blocks = (1, 16, 32, 64, 128), []
    for before, after in pairwise(widths):
        convolution = nn.Conv2d(before, after, 3, padding=1)
        pooling = nn.MaxPool2d(2, ceil_mode=True)
        blocks += [convolution, nn.BatchNorm2d(after), nn.ReLU(), pooling, nn.Dropout(0.1)]
    flat = widths[-1] * int(np.prod([-(-side // 16) for side in shape]))
    head = [nn.Flatten(), nn.Linear(flat, 128), nn.ReLU(), nn.Linear(128, classes)]
    return nn.Sequential(Lambda(lambda x: x.mT[:, None]), *blocks, *head)


def lstm(shape, classes):
    """Build three LSTM layers, which classify from their last output."""
    layers = nn.LSTM(shape[1], 128, 3, batch_first=True)
    return nn.Sequential(layers, Lambda(lambda out: out[0][:, -1]), nn.Linear(128, classes))


def conv_lstm(shape, classes):
    """Build two 1-D convolutions, followed by four bidirectional LSTM layers."""
    first, second = nn.Conv1d(shape[1], 64, 3, padding=1), nn.Conv1d(64, 64, 3, padding=1)
    return nn.Sequential(
        Lambda(lambda x: x.mT), first, nn.ReLU(), second, nn.ReLU(), Lambda(lambda x: x.mT),
        nn.LSTM(64, 128, 4, batch_first=True, bidirectional=True),
        Lambda(lambda out: torch.cat([*out[1][0][-2:]], dim=1)), nn.Linear(256, classes),
    )  # fmt: skip


def transformer(shape, classes):
    """Build one transformer encoder layer with sinusoidal positions and mean pooling."""
    angles = torch.arange(shape[0])[:, None] / 10_000 ** (torch.arange(0, 64, 2) / 64)
    positions = torch.stack([angles.sin(), angles.cos()], dim=2).flatten(1)
    return nn.Sequential(
        nn.Linear(shape[1], 64), Lambda(lambda x: x + positions),
        nn.TransformerEncoderLayer(64, 4, 128, batch_first=True),
        Lambda(lambda x: x.mean(dim=1)), nn.Linear(64, classes),
    )  # fmt: skip


def _for_grey_images(network):
    """Adapt a network for RGB images to grey ones, by repeating their channel."""
    return nn.Sequential(Lambda(lambda x: x[:, None].expand(-1, 3, -1, -1)), network)


def resnet50(shape, classes):
    """Load ResNet-50 with ImageNet weights and a new output layer."""
    import timm

    return _for_grey_images(
        timm.create_model("resnet50.a1_in1k", pretrained=True, num_classes=classes)
    )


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
    """Load ViT-B/16 with ImageNet weights and a new output layer."""
    return _for_grey_images(_ViT(classes))


def alexnet(shape, classes):
    """Build AlexNet with random weights."""
    from torchvision import models

    return _for_grey_images(models.alexnet(num_classes=classes))


def googlenet(shape, classes):
    """Build GoogLeNet with random weights."""
    from torchvision import models

    return _for_grey_images(
        models.googlenet(num_classes=classes, aux_logits=False, init_weights=True)
    )


class Network:
    """Trains the network that `build` returns, and keeps the epoch that validates best."""

    def __init__(self, build, *, epochs, learning_rate=1e-3, batch=32, sgd=False, pretrained=False):
        self.build = build
        self.epochs = epochs
        self.learning_rate = learning_rate
        self.batch = batch
        self.sgd = sgd
        self.pretrained = pretrained

    def prepare(self, shape, classes):
        """Build or download the network, which is not part of its training time."""
        torch.manual_seed(0)
        self.network = self.build(shape, classes)

    def fit(self, training, validation, *, per_channel):
        """Train on standardised inputs. With `per_channel`, each channel has its own scale."""
        axes = (0, 1) if per_channel else None
        self.mean, deviation = training.x.mean(axis=axes), training.x.std(axis=axes)
        self.deviation = np.where(deviation > 0, deviation, 1)
        self.labels, y = np.unique(training.y, return_inverse=True)
        x, y = self._tensor(training.x), torch.as_tensor(y)
        weights = self.network.parameters()
        optimizer = (
            torch.optim.SGD(weights, self.learning_rate, momentum=0.9)
            if self.sgd
            else torch.optim.Adam(weights, self.learning_rate, fused=True)
        )
        best, best_state = -1, None
        for _ in range(self.epochs):
            self.network.train()
            for rows in torch.randperm(len(y)).tensor_split(-(-len(y) // self.batch)):
                optimizer.zero_grad()
                nn.functional.cross_entropy(self.network(x[rows]), y[rows]).backward()
                optimizer.step()
            if (accuracy := np.mean(self.predict(validation.x) == validation.y)) >= best:
                best, best_state = accuracy, copy.deepcopy(self.network.state_dict())
        self.network.load_state_dict(best_state)

    @torch.no_grad()
    def predict(self, x):
        """Return the predicted label of each sample."""
        self.network.eval()
        scores = torch.cat([self.network(part) for part in self._tensor(x).split(256)])
        return self.labels[scores.argmax(dim=1).numpy()]

    def _tensor(self, x):
        return torch.as_tensor((x - self.mean) / self.deviation, dtype=torch.float32)


#: The epochs are limited to what two cores can run. The paper trained its CNN for 500.
SIGNALS = {
    "CNN": Network(cnn, epochs=60, batch=16, sgd=True),
    "LSTM": Network(lstm, epochs=40),
    "ConvLSTM": Network(conv_lstm, epochs=40),
    "Transformer": Network(transformer, epochs=60),
}
IMAGES = {
    "ResNet-50": Network(resnet50, epochs=10, learning_rate=3e-4, pretrained=True),
    "ViT-B/16": Network(vit, epochs=5, learning_rate=5e-5, pretrained=True),
    "AlexNet": Network(alexnet, epochs=20, learning_rate=1e-4),
    "GoogLeNet": Network(googlenet, epochs=20),
}
