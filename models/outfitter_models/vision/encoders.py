"""Pretrained picture encoders, on the fastest path the processor has."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import numpy as np
import torch
from PIL import Image

from outfitter_models.arrays import Array
from outfitter_models.vision.pictures import WHITE, colour_histogram, framed
from outfitter_models.vision.timm_models import timm_model

T = TypeVar("T")
U = TypeVar("U")

CPU = torch.device("cpu")


def fastest_dtype(device: torch.device) -> torch.dtype:
    """bf16 where the hardware has it; emulated, it is slower than fp32. int8 is faster, but cosines fall to 0.92."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported()
    return torch.bfloat16 if native else torch.float32


def batch_size(device: torch.device) -> int:
    return 256 if device.type == "cuda" else 16


def prefetched(prepare: Callable[[T], U], items: Sequence[T]) -> Iterator[U]:
    """`map` on background threads that stay only a little in front of the consumer."""
    with ThreadPoolExecutor(threads := torch.get_num_threads()) as pool:
        pending: deque[Future[U]] = deque()
        for item in items:
            pending.append(pool.submit(prepare, item))
            if len(pending) > threads + 1:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)


class Backbone:
    """Any timm model without its classifier, fed with bytes."""

    def __init__(self, name: str, size: tuple[int, int], device: torch.device = CPU) -> None:
        import timm

        model = timm_model(name, size, pretrained=True)
        config = timm.data.resolve_model_data_config(model)  # type: ignore[attr-defined, no-untyped-call]
        self.size, self.device, self.dtype = size, device, fastest_dtype(device)
        self.model = model.eval().to(device, self.dtype, memory_format=torch.channels_last)
        self.mean, self.std = (255 * torch.tensor(config[key], device=device) for key in ("mean", "std"))
        # Prepacked weights would be a tenth faster, but need PyTorch's private operators.
        self.model.requires_grad_(False)
        # On a processor, PyTorch's fused attention is slower in bf16 than the two products that it replaces.
        if device.type == "cpu" and self.dtype == torch.bfloat16:
            for module in self.model.modules():
                if hasattr(module, "fused_attn"):
                    module.fused_attn = False

    def normalised(self, pixels: Array) -> torch.Tensor:
        """(batch, height, width, 3) bytes as the model's input. The permutation leaves it channels-last."""
        batch = torch.from_numpy(pixels).to(self.device, non_blocking=True)
        return ((batch - self.mean) / self.std).to(self.dtype).permute(0, 3, 1, 2)


class PictureEncoder(Backbone):
    """Turns a picture into the model's pooled features followed by a colour histogram."""

    def __init__(self, name: str, size: tuple[int, int], device: torch.device = CPU) -> None:
        super().__init__(name, size, device)
        if not np.isfinite(self.encode([self.prepare(Image.new("RGB", size, WHITE))])).all():
            raise ValueError("its vectors are not finite")

    def prepare(self, picture: Image.Image) -> tuple[Array, Array]:
        """The work that needs no model, so that it can run on another thread."""
        return np.asarray(framed(picture, self.size)), colour_histogram(picture)

    @torch.inference_mode()
    def encode(self, prepared: Sequence[tuple[Array, Array]]) -> Array:
        """Shape (pictures, features + COLOUR_WIDTH)."""
        pixels, colours = zip(*prepared, strict=True)
        features = self.model(self.normalised(np.stack(pixels)))
        return np.hstack([features.float().cpu().numpy(), np.stack(colours)])
