"""The processes that share one piece of training. By default there is one."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import torch
import torch.distributed

Checkpoint = dict[str, Any]


@dataclass(frozen=True)
class Team:
    """This process's place in the team. Every member must call `save` at the same points."""

    rank: int = 0
    size: int = 1
    device: torch.device = field(default_factory=lambda: torch.device("cpu"))
    save: Callable[[Checkpoint], None] = lambda checkpoint: None
    restored: Checkpoint = field(default_factory=dict)

    def average(self, tensors: Iterable[torch.Tensor]) -> None:
        """Replace each tensor by its mean over the team, in one message."""
        if self.size > 1 and (parts := list(tensors)):
            joined = torch.cat([part.reshape(-1) for part in parts])
            torch.distributed.all_reduce(joined)
            joined /= self.size
            for part, mean in zip(parts, joined.split([part.numel() for part in parts]), strict=True):
                part.copy_(mean.view_as(part))
