"""The processes that share one piece of training. By default there is one."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any

import torch
import torch.distributed

Checkpoint = dict[str, Any]
EAGER_STEPS = 3


@dataclass(frozen=True)
class WorkerGroup:
    """This process's place in the group. Every member must call `save` at the same points."""

    rank: int = 0
    size: int = 1
    device: torch.device = field(default_factory=lambda: torch.device("cpu"))
    save: Callable[[Checkpoint], None] = lambda checkpoint: None
    restored: Checkpoint = field(default_factory=dict)

    def average(self, tensors: Iterable[torch.Tensor]) -> None:
        """Replace each tensor by its mean over the group, in one message."""
        if self.size > 1 and (parts := list(tensors)):
            joined = torch.cat([part.reshape(-1) for part in parts])
            torch.distributed.all_reduce(joined)
            joined /= self.size
            for part, mean in zip(parts, joined.split([part.numel() for part in parts]), strict=True):
                part.copy_(mean.view_as(part))

    def replaying(self, step: Callable[..., None]) -> Callable[..., None]:
        """On a lone GPU, record a training step as a CUDA graph: launching its small kernels is most of its cost.

        The step must take tensors of fixed shapes, and never copy to or from the host.
        """
        if self.device.type != "cuda" or self.size > 1:
            return step
        graph, aside, inputs, calls = torch.cuda.CUDAGraph(), torch.cuda.Stream(), list[torch.Tensor](), count()

        def replay(*tensors: torch.Tensor) -> None:
            # PyTorch asks for a few real steps first, on a stream of their own.
            if (call := next(calls)) < EAGER_STEPS:
                aside.wait_stream(torch.cuda.current_stream())
                with torch.cuda.stream(aside):
                    step(*tensors)
                torch.cuda.current_stream().wait_stream(aside)
                return
            if call == EAGER_STEPS:
                inputs.extend(tensor.clone() for tensor in tensors)
                with torch.cuda.graph(graph):
                    step(*inputs)
            torch._foreach_copy_(inputs, list(tensors))
            graph.replay()

        return replay


def in_turn(jobs: Sequence[Callable[[WorkerGroup], Any]], group: WorkerGroup) -> list[Any]:
    """Each job's result. Resumes from the group's checkpoint, in the job that saved it."""
    done, restored = list(group.restored.get("done", [])), group.restored
    for job in jobs[len(done) :]:
        done.append(job(replace(group, save=lambda state: group.save(state | {"done": done}), restored=restored)))
        restored = {}
    return done
