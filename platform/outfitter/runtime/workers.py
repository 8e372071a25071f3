"""Running a function on Ray Train workers, or in this process."""

import logging
import os
import secrets
import shutil
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any, Protocol, TypeVar, cast

import torch

from outfitter.errors import OutfitterError
from outfitter.failures import first_line
from outfitter.progress import log
from outfitter.runtime.cluster import cluster, is_external, keeping_signal_handlers
from outfitter_models.worker_group import Checkpoint, WorkerGroup

T = TypeVar("T")

DEFAULT_CPU_WORKERS = 2
RETRIES = 2
CHECKPOINT_FILE = "state.pt"


class Workers(Protocol):
    def run(self, work: Callable[[WorkerGroup], T]) -> T:
        """Call `work` once on each member of a group, and return the first member's result."""


class InProcess:
    def run(self, work: Callable[[WorkerGroup], T]) -> T:
        problem = gpu_problem()
        if problem and torch.cuda.is_available():
            log.warning("Using the CPU: PyTorch cannot use this machine's GPU. %s", problem)
        return work(WorkerGroup(device=torch.device("cpu" if problem else "cuda")))


class RayWorkers(ExitStack):
    """Starts or joins a cluster only when there is work for it. `storage` must be visible to every node."""

    def __init__(self, storage: Path, count: int | None = None) -> None:
        super().__init__()
        self.storage, self.count, self.connected = storage, count, False
        self.gpus_work: bool | None = None

    def run(self, work: Callable[[WorkerGroup], T]) -> T:
        if not self.connected:
            self.enter_context(cluster())
            self.connected = True
        import ray
        from ray import train
        from ray.train.torch import TorchTrainer

        from outfitter.runtime.rendezvous import FileRendezvous

        logging.getLogger("ray").setLevel(logging.CRITICAL)
        logging.getLogger("ray.train").setLevel(logging.CRITICAL)
        name = secrets.token_hex(6)
        trainer = TorchTrainer(
            partial(_on_worker, ray.put(work)),
            torch_config=None if is_external() else FileRendezvous(folder=str(self.storage / name)),
            scaling_config=train.ScalingConfig(**scaling(self.count, self._usable_resources())),
            run_config=train.RunConfig(
                name=name,
                storage_path=str(self.storage),
                failure_config=train.FailureConfig(max_failures=RETRIES),
                checkpoint_config=train.CheckpointConfig(num_to_keep=1),
            ),
        )
        try:
            with keeping_signal_handlers():
                return cast(T, _load(trainer.fit().checkpoint)["result"])
        except train.TrainingFailedError as error:
            raise OutfitterError(f"A Ray Train job failed {RETRIES + 1} times. {error}") from error
        finally:
            shutil.rmtree(self.storage / name, ignore_errors=True)

    def _usable_resources(self) -> list[dict[str, float]]:
        """Each node's free resources. Ray counts a GPU whether or not PyTorch can use it."""
        from ray._private.state import available_resources_per_node

        nodes = available_resources_per_node()
        if self.gpus_work is None and (with_gpus := [node for node, free in nodes.items() if free.get("GPU", 0) >= 1]):
            problems = _gpu_problems(with_gpus)
            for host, problem in problems.items():
                log.warning("Using the CPU: Ray counts a GPU on %s, but PyTorch cannot use it. %s", host, problem)
            self.gpus_work = not problems
        return [free if self.gpus_work else free | {"GPU": 0} for free in nodes.values()]


def gpu_problem() -> str | None:
    """Why this process cannot compute on a CUDA device. Only a real operation shows that the build suits the card."""
    try:
        torch.ones(1, device="cuda").add(1).item()
    except (RuntimeError, AssertionError) as error:
        return first_line(error)
    return None


def _gpu_problems(nodes: Sequence[str]) -> dict[str, str]:
    """By host name. Each node is asked, because its driver and its PyTorch need not be this process's."""
    import ray
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    probe: Any = ray.remote(num_cpus=0, num_gpus=1, max_retries=0)(gpu_problem)
    answers = {
        node: probe.options(scheduling_strategy=NodeAffinitySchedulingStrategy(node, soft=False)).remote()
        for node in nodes
    }
    hosts, problems = {node["NodeID"]: node["NodeManagerHostname"] for node in ray.nodes()}, {}
    for node, answer in answers.items():
        try:
            problem = ray.get(answer)
        except ray.exceptions.RayError as error:
            problem = first_line(error)
        if problem:
            problems[hosts[node]] = problem
    return problems


def scaling(count: int | None, nodes: Sequence[Mapping[str, float]]) -> dict[str, Any]:
    """Given each node's free resources, as many cores for each worker as let all of them start."""
    gpus = sum(int(node.get("GPU", 0)) for node in nodes)
    count = count or gpus or min(DEFAULT_CPU_WORKERS, max(int(sum(node.get("CPU", 0) for node in nodes)), 1))
    if 0 < gpus < count:
        raise OutfitterError(f"--workers {count} needs {count} GPUs; the cluster has {gpus} free")
    shares = [
        node.get("CPU", 0) / sharing
        for node in nodes
        for sharing in range(1, (int(node.get("GPU", 0)) if gpus else count) + 1)
    ]
    # Workers may share a core, or a job could wait for ever for one of its own.
    share = sorted(shares)[-count]
    cores = int(share) or max(int(share * 100) / 100, 0.01)
    return {"num_workers": count, "use_gpu": gpus > 0, "resources_per_worker": {"CPU": cores, "GPU": min(gpus, 1)}}


def _on_worker(work: Any) -> None:
    import ray
    import ray.train.torch

    context = ray.train.get_context()
    rank = context.get_world_rank()
    if not ray.get_gpu_ids():
        # Parts of PyTorch wake every GPU that they see, and fail on one that it cannot use.
        os.environ["CUDA_VISIBLE_DEVICES"] = ""
    torch.set_num_threads(int(os.environ.get("OMP_NUM_THREADS", "1")))

    def save(state: Checkpoint) -> None:
        with tempfile.TemporaryDirectory() as folder:
            if rank == 0:
                torch.save(state, Path(folder, CHECKPOINT_FILE))
            ray.train.report({}, ray.train.Checkpoint.from_directory(folder) if rank == 0 else None)
        # `report` only queues. Until the controller has taken it, a worker's death loses this checkpoint and one more.
        ray.train.get_all_reported_checkpoints()

    restored = ray.train.get_checkpoint()
    group = WorkerGroup(
        rank, context.get_world_size(), ray.train.torch.get_device(), save, _load(restored) if restored else {}
    )
    save({"result": ray.get(work)(group)})


def _load(checkpoint: Any) -> Checkpoint:
    with checkpoint.as_directory() as folder:
        return cast(Checkpoint, torch.load(Path(folder, CHECKPOINT_FILE), map_location="cpu", weights_only=False))
