"""Training the sequence model by sampled softmax, on a group of workers.

It learns in stages, each of which adds the days up to one morning. So a ranker can be shown, for every past cut-off,
the scores of a model that had not seen what came next.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from outfitter_models.arrays import Array, compiled, offsets_of, ranges
from outfitter_models.data.history import KINDS, Histories, steps_back
from outfitter_models.sequence.model import AGES, CONTEXT, HIDDEN, SCALE, WIDTH, Learned, Network, age_band
from outfitter_models.worker_group import WorkerGroup

# Fewer than this teach nothing that counting does not. Beyond the other, only the latest are used.
MIN_TARGETS, MAX_ENTRIES = 3000, 2_000_000
EPOCHS, MAX_DRAWS = 10, 4_000_000
BATCH, NEGATIVES = 2048, 1024
# Of a later stage's draws, the share that goes over earlier days again.
REPLAY = 0.7
ROW_RATE, NETWORK_RATE = 0.25, 0.004
MEMORY, DAMPING = 0.99, 0.3
DROPOUT = 0.2
# So often an article goes by its look alone, as a new one will have to.
ID_DROPOUT = 0.1


class Steps(NamedTuple):
    """Everyone's entries but returns. `earlier` counts those of the same customer before each."""

    article: Array
    day: Array
    kind: Array
    back: Array
    earlier: Array

    @classmethod
    def of(cls, histories: Histories) -> "Steps":
        offsets, entries = histories.without_returns()
        if len(entries) > MAX_ENTRIES:
            kept = entries["day"] >= np.partition(entries["day"], -MAX_ENTRIES)[-MAX_ENTRIES]
            offsets, entries = offsets_of(kept)[offsets], entries[kept]
        earlier = np.arange(len(entries)) - np.repeat(offsets[:-1], np.diff(offsets))
        article, day, kind = (entries[name].astype(np.int64) for name in ("article", "day", "kind"))
        return cls(article, day, kind, steps_back(entries), earlier)

    def targets(self, first_day: float, end_day: int) -> Array:
        return np.flatnonzero((self.earlier > 0) & (self.day >= first_day) & (self.day < end_day))


class _Model(nn.Module):
    """`own` is not a parameter: a step touches few of its rows, and only those are exchanged and updated."""

    own: Tensor
    squares: Tensor

    def __init__(self, articles: int, look_width: int) -> None:
        super().__init__()
        self.register_buffer("own", 0.1 * torch.randn(articles, WIDTH))
        self.register_buffer("squares", torch.zeros(articles, 1))
        self.by_step = nn.Parameter(-0.7 * torch.arange(CONTEXT).log1p())
        self.by_age, self.by_kind = nn.Parameter(torch.zeros(AGES)), nn.Parameter(torch.zeros(KINDS))
        self.query = nn.Parameter(torch.zeros(WIDTH, WIDTH))
        self.hidden = nn.Parameter(0.05 * torch.randn(HIDDEN, 2 * WIDTH))
        self.hidden_bias = nn.Parameter(torch.zeros(HIDDEN))
        self.output = nn.Parameter(0.005 * torch.randn(WIDTH, HIDDEN))
        self.from_look = nn.Parameter(0.1 * torch.randn(look_width, WIDTH))

    def intents(self, vectors: Tensor, owner: Tensor, step: Tensor, age: Tensor, kind: Tensor, count: int) -> Tensor:
        """The other tensors describe each of `vectors`, and `owner` says which of `count` histories it is in."""

        def mean(weights: Tensor) -> Tensor:
            total = weights.new_zeros(count).index_add(0, owner, weights)
            return vectors.new_zeros(count, WIDTH).index_add(0, owner, vectors * weights[:, None]) / total[:, None]

        last = mean((step == 0).float())
        attention = (functional.linear(last, self.query).index_select(0, owner) * vectors).sum(1)
        for terms, levels in ((self.by_step, step), (self.by_age, age), (self.by_kind, kind)):
            attention = attention + terms.index_select(0, levels)
        pooled = mean(attention.clamp(-40, 40).exp())
        hidden = functional.linear(torch.cat([pooled, last], 1), self.hidden, self.hidden_bias).relu()
        return functional.normalize(pooled + functional.linear(hidden, self.output))

    def learned(self, chosen: Array) -> Learned:
        arrays = {name: values.cpu().numpy().copy() for name, values in self.state_dict().items()}
        return Learned(Network(*map(arrays.__getitem__, Network._fields)), arrays["own"] * chosen[:, None])


def fit_stages(
    steps: Steps, look: Array, mornings: Sequence[int], seed: int, group: WorkerGroup
) -> list[Learned | None]:
    """The model on each of `mornings`, which are in order; None while there is too little to learn from."""
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        model = _Model(*look.shape).to(group.device)
    optimiser = torch.optim.AdamW(model.parameters(), NETWORK_RATE, (0.9, 0.99), fused=True)
    stages: list[Learned | None] = list(group.restored.get("stages", []))
    if stages:
        model.load_state_dict(group.restored["model"])
        optimiser.load_state_dict(group.restored["optimiser"])
    for number, morning in list(enumerate(mornings))[len(stages) :]:
        random, known = np.random.default_rng([seed, number]), steps.targets(-np.inf, morning)
        if len(known) < MIN_TARGETS:
            stages.append(None)
            continue
        new = steps.targets(mornings[number - 1], morning) if number and stages[-1] else known
        draws = random.permutation(np.resize(new, int(len(new) * min(EPOCHS, MAX_DRAWS / len(known)))))
        if new is not known:
            again = random.choice(known, int(len(draws) * REPLAY / (1 - REPLAY)))
            draws = random.permutation(np.concatenate([draws, again]))
        chosen = np.bincount(steps.article[steps.day < morning], minlength=len(look)) > 0
        batches = np.array_split(draws, len(draws) // min(BATCH, len(known) // 16) + 1)
        for done, targets in enumerate(batch for batch in batches if len(batch) >= group.size):
            negatives = random.choice(np.flatnonzero(chosen), NEGATIVES)
            pace = min(1, 2.02 - 2 * done / len(batches))
            _descend(model, optimiser, pace, steps, look, targets, negatives, random, group)
        stages.append(model.learned(chosen))
        group.save({"stages": stages, "model": model.state_dict(), "optimiser": optimiser.state_dict()})
    return stages


def _descend(
    model: _Model,
    optimiser: torch.optim.Optimizer,
    pace: float,
    steps: Steps,
    look: Array,
    targets: Array,
    negatives: Array,
    random: np.random.Generator,
    group: WorkerGroup,
) -> None:
    """Every worker is given the whole batch, so that all agree on its rows, and works out its own share."""

    def tensor(values: Array) -> Tensor:
        return torch.as_tensor(values, device=group.device)

    lengths = np.minimum(steps.earlier[targets], CONTEXT)
    touched = np.zeros(len(look), bool)
    touched[steps.article[ranges(targets - lengths, lengths + 1)]] = touched[negatives] = True
    rows, place, noise = np.flatnonzero(touched), np.cumsum(touched) - 1, random.spawn(group.size)[group.rank]
    targets, lengths = targets[group.rank :: group.size], lengths[group.rank :: group.size]
    context, owner = ranges(targets - lengths, lengths), np.repeat(np.arange(len(targets)), lengths)

    vectors = own = model.own.index_select(0, tensor(rows)).requires_grad_()
    if (described := look[rows].any(axis=1)).any():
        by_id = ~described | (noise.random(len(rows)) >= ID_DROPOUT)
        vectors = own * tensor(by_id[:, None]) + tensor(look[rows]) @ model.from_look
    read = np.concatenate([steps.article[context], steps.article[targets], negatives])
    vectors = functional.normalize(vectors).index_select(0, tensor(place[read]))
    before, true, false = vectors.split([len(context), len(targets), len(negatives)])
    # NumPy draws bytes several times faster than PyTorch's dropout draws floats.
    kept = np.frombuffer(noise.bytes(before.numel()), np.uint8).reshape(before.shape) >= 256 * DROPOUT
    latest = targets[owner] - 1
    step = np.minimum(steps.back[context] - steps.back[latest], CONTEXT - 1)
    age, kind = _age_bands(steps.day[latest] - steps.day[context]), steps.kind[context]
    before = before * tensor(kept * np.float32(1 / (1 - DROPOUT)))
    intents = SCALE * model.intents(before, tensor(owner), tensor(step), tensor(age), tensor(kind), len(targets))
    against = (intents @ false.T).exp().sum(1).log()
    loss = functional.softplus(against - (intents * true).sum(1)).mean()

    parameters = list(model.parameters())
    of_rows, *gradients = torch.autograd.grad(loss, [own, *parameters], materialize_grads=True)
    group.average([of_rows, *gradients])
    for parameter, gradient in zip(parameters, gradients, strict=True):
        parameter.grad = gradient
    optimiser.param_groups[0]["lr"] = pace * NETWORK_RATE
    optimiser.step()
    # RMSprop, with one sum of squares for each row.
    squares = model.squares.mul_(MEMORY).index_add_(0, tensor(rows), of_rows.square().mean(1, keepdim=True))
    change = of_rows / (squares[tensor(rows)].sqrt() + DAMPING / len(targets) / group.size)
    model.own.index_add_(0, tensor(rows), change, alpha=-pace * ROW_RATE)


@compiled
def _age_bands(days: Array) -> Array:
    return np.array([age_band(age) for age in days], np.int64)
