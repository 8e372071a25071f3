"""How the workers of a private cluster find each other: through a file.

PyTorch's usual way listens on every interface with no token, and sends DNS queries about its peers.
"""

import secrets
from dataclasses import dataclass
from typing import Any

import ray
import torch.distributed
from ray.train.backend import Backend
from ray.train.torch import TorchConfig


@dataclass
class FileRendezvous(TorchConfig):
    folder: str = ""

    @property
    def backend_cls(self) -> type[Backend]:
        return _FileBackend


class _FileBackend(Backend):
    share_cuda_visible_devices = True

    def on_start(self, worker_group: Any, backend_config: Any) -> None:
        # A restarted group must not find the file of the one that died.
        path, size = f"{backend_config.folder}/rendezvous-{secrets.token_hex(4)}", len(worker_group)
        backend = "nccl" if worker_group.get_resources_per_worker().get("GPU") else "gloo"
        ray.get([worker_group.execute_single_async(rank, _join, backend, path, rank, size) for rank in range(size)])


def _join(backend: str, path: str, rank: int, size: int) -> None:
    store = torch.distributed.FileStore(path, size)  # type: ignore[attr-defined]
    torch.distributed.init_process_group(backend, store=store, rank=rank, world_size=size)
