"""Pretrained picture and text encoders, on the fastest path the processor has."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import numpy as np
import torch
from PIL import Image

from outfitter_models.arrays import Array
from outfitter_models.pictures import colour_histogram, framed

T = TypeVar("T")
U = TypeVar("U")

CPU = torch.device("cpu")
MAX_TOKENS = 128


def fastest_dtype(device: torch.device) -> torch.dtype:
    """bf16 where the hardware has it; emulated, it is slower than fp32."""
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

        # Transformers resample their position embeddings to the size once, when they load.
        sized = timm.models.get_pretrained_cfg(name, allow_unregistered=True)
        options = {"img_size": size} if sized and sized.fixed_input_size else {}
        model = timm.create_model(name, pretrained=True, num_classes=0, **options)  # type: ignore[arg-type]
        config = timm.data.resolve_model_data_config(model)  # type: ignore[attr-defined, no-untyped-call]
        self.size, self.device, self.dtype = size, device, fastest_dtype(device)
        self.model = model.eval().to(device, self.dtype, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.mean, self.std = (255 * torch.tensor(config[key], device=device) for key in ("mean", "std"))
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

    def prepare(self, picture: Image.Image) -> tuple[Array, Array]:
        """The work that needs no model, so that it can run on another thread."""
        return np.asarray(framed(picture, self.size)), colour_histogram(picture)

    @torch.inference_mode()
    def encode(self, prepared: Sequence[tuple[Array, Array]]) -> Array:
        """Shape (pictures, features + COLOUR_WIDTH)."""
        pixels, colours = zip(*prepared, strict=True)
        features = self.model(self.normalised(np.stack(pixels)))
        return np.hstack([features.float().cpu().numpy(), np.stack(colours)])


class TextEncoder:
    """Any Hugging Face text encoder, averaged over tokens."""

    def __init__(self, name: str, device: torch.device = CPU) -> None:
        import transformers

        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        self.device = device
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(name)
        self.model = transformers.AutoModel.from_pretrained(name, dtype=fastest_dtype(device)).to(device).eval()

    @torch.inference_mode()
    def encode(self, texts: Sequence[str]) -> Array:
        """Shape (texts, features). Texts of like length waste the least on padding."""
        tokens = self.tokenizer(list(texts), padding=True, truncation=True, max_length=MAX_TOKENS, return_tensors="pt")
        states = self.model(**tokens.to(self.device)).last_hidden_state.float()
        mask = tokens["attention_mask"].unsqueeze(2)
        return np.asarray(((states * mask).sum(1) / mask.sum(1)).cpu().numpy())
