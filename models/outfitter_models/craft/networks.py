"""The networks behind complements: a space learned from pairs, and CRAFT's generator and discriminator in it."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from outfitter_models.arrays import Array, spans, unit
from outfitter_models.content.space import CONTENT_WIDTH, PICTURE
from outfitter_models.data.slots import SLOTS

STYLE_WIDTH = 64
HIDDEN = 256
SAMPLES = 32
# With as many dimensions of noise as of style, the generator passes a blur through and misses modes.
NOISE_WIDTH = 8
UNKNOWN_SLOT = -1


def three_layers(inputs: int, outputs: int, batch_norm: bool) -> nn.Sequential:
    """The shape that CRAFT gives both of its networks."""
    layers: list[nn.Module] = []
    for width in (inputs, HIDDEN):
        layers += [
            nn.Linear(width, HIDDEN),
            *([nn.BatchNorm1d(HIDDEN)] if batch_norm else []),
            nn.LeakyReLU(0.2, inplace=True),
        ]
    return nn.Sequential(*layers, nn.Linear(HIDDEN, outputs))


class Matcher(nn.Module):
    """Gives a garment a style, and a query vector for each slot, which points at the styles that go with it."""

    def __init__(self, slots: int) -> None:
        super().__init__()
        self.shared = nn.Linear(CONTENT_WIDTH, STYLE_WIDTH, bias=False)
        self.trunk = nn.Sequential(nn.Linear(CONTENT_WIDTH, HIDDEN), nn.GELU(), nn.Dropout(0.3))
        self.heads = nn.Linear(HIDDEN, STYLE_WIDTH * (slots + 1))

    def forward(self, content: Tensor) -> Tensor:
        """Shape (garments, slots + 1, STYLE_WIDTH): the query vectors, then the style."""
        # The shared term starts every query vector at "something like me", which takes few pairs to learn.
        outputs = self.heads(self.trunk(content)).unflatten(1, (-1, STYLE_WIDTH))
        return functional.normalize(outputs + self.shared(content).unsqueeze(1), dim=2)


class Generator(nn.Module):
    """CRAFT's feature transformer: a condition and noise give the features of a complement."""

    def __init__(self, conditions: int, width: int, published: bool) -> None:
        super().__init__()
        self.width, self.published = width, published
        self.noise_width = width if published else NOISE_WIDTH
        self.layers = three_layers(conditions + self.noise_width, width, batch_norm=published)

    def noise(self, count: int, device: torch.device | None = None, random: torch.Generator | None = None) -> Tensor:
        """Uniform on the unit sphere, which is the scale of styles too."""
        return functional.normalize(torch.randn(count, self.noise_width, device=device, generator=random))

    def forward(self, condition: Tensor, noise: Tensor) -> Tensor:
        if self.published:
            return torch.as_tensor(self.layers(torch.cat([condition, noise], 1)))
        return functional.normalize(self.layers(torch.cat([condition, noise], 1) * self.width**0.5))


class Discriminator(nn.Module):
    """The log-odds that a pair is real."""

    def __init__(self, conditions: int, width: int, published: bool) -> None:
        super().__init__()
        self.width, self.published = width, published
        self.layers = three_layers(conditions + width * (1 if published else 2), 1, batch_norm=published)

    def forward(self, condition: Tensor, target: Tensor) -> Tensor:
        inputs = torch.cat([condition, target], 1)
        if not self.published:
            agreement = condition[:, : self.width] * target * self.width**0.5
            inputs = torch.cat([inputs, agreement], 1) * self.width**0.5
        return torch.as_tensor(self.layers(inputs).squeeze(1))


class Networks(nn.Module):
    """All three networks, on arrays. As `published`, CRAFT works on the picture's principal components instead.

    `slots` are those that it was trained with. Its methods take any of today's, by their position in SLOTS.
    """

    spread: Tensor

    def __init__(self, published: bool = False, slots: Sequence[str] = SLOTS) -> None:
        super().__init__()
        self.published, self.slot_count = published, len(slots)
        self.slot_numbers = np.array([slots.index(name) if name in slots else UNKNOWN_SLOT for name in SLOTS])
        width = PICTURE.stop if published else STYLE_WIDTH
        conditions = width if published else width + len(slots)
        self.matcher = Matcher(len(slots))
        self.generator = Generator(conditions, width, published)
        self.discriminator = Discriminator(conditions, width, published)
        self.register_buffer("spread", torch.ones(()))  # The mean squared distance between two real targets.
        self.eval()

    def arrays(self) -> dict[str, Array]:
        return {name: value.cpu().numpy().copy() for name, value in self.state_dict().items()}

    @classmethod
    def from_arrays(cls, arrays: dict[str, Array], published: bool, slots: Sequence[str] = SLOTS) -> "Networks":
        networks = cls(published, slots)
        networks.load_state_dict({name: torch.tensor(value) for name, value in arrays.items()})
        return networks

    @torch.inference_mode()
    def _matched(self, content: Array, output: int) -> Array:
        vectors = np.zeros((len(content), STYLE_WIDTH), np.float32)
        for span in spans(len(content), 8192):
            batch = self._tensor(content[span])
            if output == UNKNOWN_SLOT:
                vectors[span] = unit(self.matcher.shared(batch).cpu().numpy())
            else:
                vectors[span] = self.matcher(batch)[:, output].cpu().numpy()
        return vectors

    def _tensor(self, array: Array) -> Tensor:
        return torch.tensor(array, device=self.spread.device)

    def styles(self, content: Array) -> Array:
        return self._matched(content, self.slot_count)

    def query_vectors(self, content: Array, slot: int) -> Array:
        """For a slot that it was not trained with, they point at styles like the garment's own."""
        return self._matched(content, self.slot_numbers[slot])

    def agreement(self, content: Array, slot: int, others: Array) -> Array:
        """Query vector × style along each axis, for `others` of shape (garments, others, CONTENT_WIDTH)."""
        styles = self.styles(others.reshape(-1, CONTENT_WIDTH)).reshape(*others.shape[:2], STYLE_WIDTH)
        return np.asarray(self.query_vectors(content, slot)[:, None] * styles)

    def targets(self, content: Array) -> Array:
        """Garments in the space that the generator draws from."""
        return np.ascontiguousarray(content[:, PICTURE]) if self.published else self.styles(content)

    def conditions(self, content: Array, slot: int) -> Array:
        if self.published:
            return self.targets(content)
        named = np.zeros((len(content), self.slot_count), np.float32)
        named[:, np.arange(self.slot_count) == self.slot_numbers[slot]] = 0.5
        return np.hstack([self.query_vectors(content, slot), named])

    @torch.inference_mode()
    def samples(self, conditions: Array, seed: int = 0, count: int = SAMPLES) -> Array:
        """Shape (conditions, count, width). All share the noise, so a garment's samples do not depend on its batch."""
        noise = self.generator.noise(count, random=torch.Generator().manual_seed(seed)).to(self.spread.device)
        drawn = np.zeros((len(conditions), count, self.generator.width), np.float32)
        for span in spans(len(conditions), 8192 // count):
            batch = self._tensor(conditions[span])
            flat = self.generator(batch.repeat_interleave(count, 0), noise.repeat(len(batch), 1))
            drawn[span] = flat.unflatten(0, (len(batch), count)).cpu().numpy()
        return drawn

    def closeness(self, samples: Array, targets: Array) -> Array:
        """The log density of the samples at each target: (queries, targets). `targets` may differ by query."""
        apart = squared_distances(samples, targets) / (float(self.spread) * (0.02 if self.published else 0.4))
        nearest = apart.min(axis=1)
        return np.asarray(np.log(np.exp(nearest[:, None] - apart).mean(axis=1)) - nearest)

    def log_density(self, targets: Array) -> Array:
        """The log density of candidates around each of them. A sample in a dense region counts less for each."""
        if self.published or not len(targets):
            return np.zeros(len(targets), np.float32)
        sampled = targets[None, :: len(targets) // 1000 + 1]
        return np.concatenate([self.closeness(sampled, targets[span])[0] for span in spans(len(targets), 4096)])

    @torch.inference_mode()
    def log_odds(self, conditions: Array, targets: Array) -> Array:
        """The discriminator's log-odds, (queries, targets), for `targets` of shape (queries, targets, width)."""
        scores = np.zeros(targets.shape[:2], np.float32)
        for span in spans(len(conditions), 8192 // max(targets.shape[1], 1) + 1):
            repeated = self._tensor(conditions[span]).repeat_interleave(targets.shape[1], 0)
            log_odds = self.discriminator(repeated, self._tensor(targets[span]).flatten(0, 1))
            scores[span] = log_odds.cpu().numpy().reshape(scores[span].shape)
        return scores


def squared_distances(samples: Array, targets: Array) -> Array:
    """From (queries, samples, width) to (targets, width) or (queries, targets, width)."""
    products = samples @ np.swapaxes(targets, -1, -2)
    return np.asarray((samples**2).sum(-1)[..., None] + (targets**2).sum(-1)[..., None, :] - 2 * products)
