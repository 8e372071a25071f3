"""Training the networks: first the space, contrastively, and then CRAFT's adversarial game in it."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from outfitter_models.arrays import Array, keys_of, parts_of, spans
from outfitter_models.content.space import ATTRIBUTES, CONTENT_WIDTH, TEXT
from outfitter_models.craft.networks import Discriminator, Generator, Networks
from outfitter_models.craft.pairs import Garments, Pairs, some_products
from outfitter_models.data.catalogue import AUDIENCES_MIX, BOTTOM, SLOT_COUNT, TOP, UNDATED
from outfitter_models.vision.encoders import fastest_dtype
from outfitter_models.worker_group import WorkerGroup

MIN_PAIRS = 40
ROUNDS = 6
MATCH_BATCH, CRAFT_BATCH = 512, 256
TEMPERATURE = 0.08
ENERGY_WEIGHT = 30
HELD_OUT_SHARE, HELD_OUT_PAIRS, NEGATIVES = 0.05, 1200, 1000
COLLAPSED_BELOW = 0.15


@dataclass(frozen=True)
class Recipe:
    published: bool = False
    steps: int | None = None
    seed: int = 0

    def steps_for(self, pairs: Pairs, batch: int, epochs: int) -> int:
        """Many pairs of few garments soon have nothing more to give."""
        return self.steps or int(np.clip(min(epochs * pairs.size / batch, len(np.unique(pairs.source)) / 3), 300, 1200))


class Trained(NamedTuple):
    """`recall` is of held-out pairs within the best 5% of their slot; `spread` is the samples' against the data's."""

    arrays: dict[str, Array]
    recall: float
    spread: float

    @property
    def collapsed(self) -> bool:
        return self.spread < COLLAPSED_BELOW


def fit_networks(garments: Garments, pairs: Pairs, recipe: Recipe, group: WorkerGroup) -> Trained | None:
    if pairs.size < MIN_PAIRS:
        return None
    pairs, unseen = pairs.evened(), some_products(garments.product, HELD_OUT_SHARE, recipe.seed)
    training, held_out = pairs.where(~unseen[pairs.source] & ~unseen[pairs.target]), pairs.where(unseen[pairs.source])
    if held_out.size < MIN_PAIRS or training.size < MIN_PAIRS:
        training = held_out = pairs
    with torch.random.fork_rng():
        torch.manual_seed(recipe.seed)
        networks = Networks(recipe.published).to(group.device)
        if "game" in group.restored:
            networks.load_state_dict(group.restored["best"]["state"])
        else:
            _fit_matcher(networks, garments, training, recipe, group)
        if recipe.published:
            training, held_out = (_bottom_to_top(part, garments) for part in (training, held_out))
        return _fit_generator(networks, garments, training, held_out, recipe, group)


def _bottom_to_top(pairs: Pairs, garments: Garments) -> Pairs:
    kept = (garments.slot[pairs.source] == BOTTOM) & (garments.slot[pairs.target] == TOP)
    return pairs.where(kept) if kept.any() else pairs


def _draws(weights: Array, steps: int, batch: int, seed: Sequence[int]) -> Array:
    """Positions drawn by weight, (steps, batch)."""
    chances = weights.astype(np.float64)
    return np.random.default_rng(seed).choice(len(weights), (steps, batch), p=chances / chances.sum())


def _descend(loss: Tensor, optimiser: torch.optim.Optimizer, group: WorkerGroup) -> None:
    parameters = optimiser.param_groups[0]["params"]
    with torch.autocast(loss.device.type, enabled=False):
        gradients = [gradient.contiguous() for gradient in torch.autograd.grad(loss, parameters)]
    group.average(gradients)
    for parameter, gradient in zip(parameters, gradients, strict=True):
        parameter.grad = gradient
    optimiser.step()


def _fit_matcher(networks: Networks, garments: Garments, pairs: Pairs, recipe: Recipe, group: WorkerGroup) -> None:
    """Each query vector must pick its partner out from the batch's other garments of that slot and audience."""
    steps, matcher = recipe.steps_for(pairs, MATCH_BATCH, epochs=8), networks.matcher.train()
    optimiser = torch.optim.AdamW(matcher.parameters(), 2e-3, weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 3e-3, total_steps=steps + 10, pct_start=0.1)
    tensor = partial(torch.as_tensor, device=group.device)
    content = tensor(garments.content)
    words = torch.arange(CONTENT_WIDTH, device=group.device)
    words = (words >= TEXT.start) & (words < ATTRIBUTES.stop)
    # Contrast within a batch discounts a garment for being often drawn. That is right for sales, but a stylist's
    # favourite does go with more, so for outfits it is undone (the logQ correction).
    styled = np.bincount(pairs.target, pairs.weight * (pairs.day == UNDATED), len(garments.slot))
    log_drawn = np.log(styled + 1e-9) * (styled > 0) * styled.sum() / pairs.weight.sum()
    torch.manual_seed(recipe.seed + 1 + group.rank)

    def with_dropout(rows: Array) -> Tensor:
        # Hiding the words now and then trains the space to work from a photo alone.
        hidden = (torch.rand(len(rows), 1, device=group.device) < 0.15) & words
        return functional.dropout(content[tensor(rows)].masked_fill(hidden, 0), 0.2)

    for drawn in _draws(pairs.weight, steps, max(MATCH_BATCH // group.size, 64), (recipe.seed, group.rank)):
        source, target = pairs.source[drawn], pairs.target[drawn]
        slot, audience, product = garments.slot[target], garments.audience[target], garments.product[target]
        outputs = matcher(with_dropout(np.concatenate([source, target])))
        order = torch.arange(len(drawn), device=group.device)
        scores = outputs[order, tensor(slot).long()] @ outputs[len(drawn) :, SLOT_COUNT].T / TEMPERATURE
        scores = scores - tensor(log_drawn[target], dtype=scores.dtype)
        contrasted = (slot[:, None] == slot) & AUDIENCES_MIX[audience][:, audience] & (product[:, None] != product)
        np.fill_diagonal(contrasted, True)
        _descend(functional.cross_entropy(scores.masked_fill(tensor(~contrasted), -1e4), order), optimiser, group)
        schedule.step()
    matcher.eval()


class Game(nn.Module):
    """One step of CRAFT at a time. `average` is the generator to use: a running mean of the one that plays."""

    def __init__(self, generator: Generator, discriminator: Discriminator, group: WorkerGroup) -> None:
        super().__init__()
        self.average, self.discriminator, self.group = generator, discriminator, group
        self.generator = generator if generator.published else copy.deepcopy(generator)
        self.in_bf16 = fastest_dtype(group.device) == torch.bfloat16
        rate, betas = (2e-4, (0.9, 0.999)) if generator.published else (2e-3, (0.5, 0.99))
        self.optimisers = [
            torch.optim.Adam(player.parameters(), rate, betas, fused=True, capturable=group.device.type == "cuda")
            for player in (discriminator, self.generator)
        ]

    def step(self, condition: Tensor, real: Tensor, mismatched: Tensor) -> None:
        if self.generator.published:
            return self._published_step(condition, real)
        # The weights change within a step, so their rounded copies must not be cached.
        with torch.autocast(real.device.type, torch.bfloat16, enabled=self.in_bf16, cache_enabled=False):
            return self._steadied_step(condition, real, mismatched)

    def _published_step(self, condition: Tensor, real: Tensor) -> None:
        count = len(condition)
        fake = self.generator(condition, self.generator.noise(count, real.device))
        # Label noise is one-sided: only the real pairs' labels are softened.
        labels = torch.cat([1 - 0.2 * torch.rand(count, device=real.device), real.new_zeros(count)])
        both = condition.repeat(2, 1)
        log_odds = self.discriminator(both, torch.cat([real, fake.detach()]))
        _descend(functional.binary_cross_entropy_with_logits(log_odds, labels), self.optimisers[0], self.group)
        log_odds = self.discriminator(both, torch.cat([real, fake]))[count:]
        _descend(functional.logsigmoid(-log_odds).mean(), self.optimisers[1], self.group)

    def _steadied_step(self, condition: Tensor, real: Tensor, mismatched: Tensor) -> None:
        count, half = len(condition), len(condition) // 2
        fakes = self.generator(condition.repeat(2, 1), self.generator.noise(2 * count, real.device))
        fake, twin = fakes[:count], fakes[count:]
        # Real garments with the wrong partner force the discriminator to look at the condition.
        wrong = torch.cat([fake[:half].detach(), mismatched[half:]])
        labels = torch.cat([real.new_full((count,), 0.9), real.new_zeros(count)])
        log_odds = self.discriminator(condition.repeat(2, 1), torch.cat([real, wrong]))
        _descend(functional.binary_cross_entropy_with_logits(log_odds, labels), self.optimisers[0], self.group)
        # The energy score is least when the samples have the data's distribution, so it resists collapse.
        energy = ((fake - real).norm(dim=1) + (twin - real).norm(dim=1) - (fake - twin).norm(dim=1)).mean()
        fooling = functional.softplus(-self.discriminator(condition, fake)).mean()
        _descend(fooling + ENERGY_WEIGHT * energy, self.optimisers[1], self.group)
        with torch.no_grad():
            torch._foreach_lerp_(list(self.average.parameters()), list(self.generator.parameters()), 0.02)

    def snapshot(self) -> dict[str, Any]:
        return {"weights": self.state_dict(), "optimisers": [optimiser.state_dict() for optimiser in self.optimisers]}

    def restore(self, snapshot: dict[str, Any]) -> None:
        self.load_state_dict(snapshot["weights"])
        for optimiser, state in zip(self.optimisers, snapshot["optimisers"], strict=True):
            optimiser.load_state_dict(state)


def _fit_generator(
    networks: Networks, garments: Garments, pairs: Pairs, held_out: Pairs, recipe: Recipe, group: WorkerGroup
) -> Trained:
    """Train in rounds, checkpoint after each, and keep the best on held-out pairs that has not collapsed."""
    tensor = partial(torch.as_tensor, device=group.device)
    targets, slot = networks.targets(garments.content), garments.slot[pairs.target]
    asked, query = np.unique(keys_of(slot, pairs.source), return_inverse=True)
    asked_slot, asked_garment = parts_of(asked)
    by_slot = [networks.conditions(garments.content[asked_garment[asked_slot == s]], s) for s in range(SLOT_COUNT)]
    conditions, real = tensor(np.concatenate(by_slot)), tensor(targets)
    spreads = [2 * targets[pairs.target[slot == s]].var(axis=0).sum() * np.mean(slot == s) for s in np.unique(slot)]
    networks.spread.fill_(max(float(sum(spreads)), 1e-6))

    game = Game(networks.generator, networks.discriminator, group)
    if "game" in group.restored:
        game.restore(group.restored["game"])
    best: dict[str, Any] = group.restored.get("best", {"merit": -np.inf})
    steps = max(recipe.steps_for(pairs, CRAFT_BATCH, epochs=4) // ROUNDS, 1)
    validate = _validator(networks, garments, targets, held_out)
    step = group.replaying(lambda rows: game.step(conditions[rows[0]], real[rows[1]], real[rows[2]]))

    def batch_of(drawn: Array) -> Array:
        """Rows of the conditions, of their partners and of wrong partners: sorted by slot, the next pair's."""
        drawn = drawn[np.argsort(slot[drawn], kind="stable")]
        rows = np.stack([query[drawn], pairs.target[drawn], np.roll(pairs.target[drawn], 1)])
        return rows[:, np.random.default_rng(drawn[0]).permutation(len(drawn))]

    for number in range(group.restored.get("rounds", 0), ROUNDS):
        seed = (recipe.seed, group.rank, number)
        torch.manual_seed(int(np.random.default_rng(seed).integers(2**31)))
        game.train()
        draws = _draws(pairs.weight, steps, max(CRAFT_BATCH // group.size, 32), seed)
        for rows in tensor(np.stack([batch_of(drawn) for drawn in draws])):
            step(rows)
        game.eval()
        group.average(buffer for buffer in game.buffers() if buffer.is_floating_point())
        recall, spread = validate()
        # A later round has the better samples, unless its recall is worse by more than chance.
        if (merit := recall - (spread < COLLAPSED_BELOW) + 0.01 * number) >= best["merit"]:
            best = {"merit": merit, "recall": recall, "spread": spread, "state": copy.deepcopy(networks.state_dict())}
        group.save({"rounds": number + 1, "game": game.snapshot(), "best": best})
    networks.load_state_dict(best["state"])
    return Trained(networks.arrays(), best["recall"], best["spread"])


def _validator(
    networks: Networks, garments: Garments, targets: Array, pairs: Pairs
) -> Callable[[], tuple[float, float]]:
    random = np.random.default_rng(0)
    pairs = pairs.where(random.permutation(pairs.size)[:HELD_OUT_PAIRS])
    batches = []
    for slot in np.unique(garments.slot[pairs.target]):
        asked = pairs.where(garments.slot[pairs.target] == slot)
        negatives = targets[random.permutation(np.flatnonzero(garments.slot == slot))[:NEGATIVES]]
        for span in spans(asked.size, 128):
            conditions = networks.conditions(garments.content[asked.source[span]], slot)
            batches.append((conditions, targets[asked.target[span], None], negatives))

    def validate() -> tuple[float, float]:
        found, spreads = [], []
        for conditions, truth, negatives in batches:
            samples = networks.samples(conditions, count=16)
            beaten_by = (networks.closeness(samples, negatives) > networks.closeness(samples, truth)).mean(axis=1)
            found.append(beaten_by < 0.05)
            spreads.append(2 * samples.var(axis=1, ddof=1).sum(axis=1) / float(networks.spread))
        return float(np.concatenate(found).mean()), float(np.sqrt(np.concatenate(spreads).mean()))

    return validate
