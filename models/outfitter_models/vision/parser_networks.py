"""All that the clothing parser learns: a head on DINOv2's patches, adapters for its last blocks, and an outline."""

from collections.abc import Iterable
from importlib import resources
from pathlib import Path
from typing import IO, cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

OTHER, TOP, BOTTOM, FULL_BODY, OUTERWEAR = range(5)
CLASSES = ("other", "top", "bottom", "full-body", "outerwear")

TOKEN_WIDTH, FROZEN_BLOCKS, BLOCKS = 384, 8, 12
# The inputs and outputs of each block's linear layers, in token widths.
ADAPTED = {"attn.qkv": (1, 3), "attn.proj": (1, 1), "mlp.fc1": (1, 4), "mlp.fc2": (4, 1)}
RANK = 4
# Each patch is compared with the cloth this many rows above and below it, by colour and by two layers' features.
COMPARED_ROWS = (-10, -8, -6, -4, -3, -2, 2, 3, 4, 6, 8, 10)
FEATURES, WIDTH, UPSCALE = 2 * TOKEN_WIDTH + 3 * len(COMPARED_ROWS), 128, 4
OUTLINE_WIDTH = 16
SHIPPED = "parser_head.npz"


class Adapter(nn.Module):
    """A low-rank change to one of the backbone's layers (LoRA; Hu et al., 2021). It starts as no change."""

    def __init__(self, layer: str, inputs: int, outputs: int) -> None:
        super().__init__()
        self.layer = layer
        self.down = nn.Parameter(torch.randn(RANK, inputs) / inputs**0.5)
        self.up = nn.Parameter(torch.zeros(outputs, RANK))

    @torch.no_grad()
    def merge_into(self, backbone: nn.Module) -> None:
        """After this it costs nothing to run, but can no longer learn."""
        backbone.get_parameter(f"{self.layer}.weight").add_(self.up @ self.down)

    def attach_to(self, backbone: nn.Module) -> None:
        def adapted(_: nn.Module, inputs: tuple[Tensor], output: Tensor) -> Tensor:
            return output + inputs[0] @ self.down.T.to(output.dtype) @ self.up.T.to(output.dtype)

        backbone.get_submodule(self.layer).register_forward_hook(adapted)


class Outline(nn.Module):
    """Where cloth ends, finer than a patch. Told which garment it is, it would learn the training photos' mistakes."""

    def __init__(self) -> None:
        super().__init__()
        self.read = nn.Conv2d(8, OUTLINE_WIDTH, 3, padding=1)
        self.context = nn.ModuleList(
            nn.Conv2d(OUTLINE_WIDTH, OUTLINE_WIDTH, 3, padding=reach, dilation=reach) for reach in (1, 2, 4, 1)
        )
        self.decide = nn.Conv2d(OUTLINE_WIDTH, 1, 1)

    def forward(self, coarse: Tensor, shared: Tensor, colours: Tensor) -> Tensor:
        """Logits, from the head's chances before and after pixels of like colour shared them."""
        tones = (colours - colours.new_tensor([128, 256, 256])[:, None, None]) / 64
        detail = 3 * (tones - functional.avg_pool2d(tones, 5, 1, 2, count_include_pad=False))
        seen = torch.cat([2 * coarse[:, :1] - 1, 2 * shared[:, :1] - 1, tones, detail], 1)
        hidden = self.read(seen.contiguous(memory_format=torch.channels_last)).relu()
        for layer in self.context:
            hidden = hidden + layer(hidden).relu()
        return (shared + 1e-4).log() + functional.pad(self.decide(hidden), (0, 0, 0, 0, 0, len(CLASSES) - 1))


class Head(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        adapters = nn.ModuleList(
            Adapter(f"blocks.{block}.{layer}", inputs * TOKEN_WIDTH, outputs * TOKEN_WIDTH)
            for block in range(FROZEN_BLOCKS, BLOCKS)
            for layer, (inputs, outputs) in ADAPTED.items()
        )
        self.adapters = cast(Iterable[Adapter], adapters)
        self.reduce = nn.Sequential(nn.Dropout2d(0.2), nn.Conv2d(FEATURES, WIDTH, 1), nn.GELU())
        # Whether cloth is a dress, or a top and a skirt, shows only from further away.
        self.context = nn.ModuleList(
            nn.Sequential(
                nn.Conv2d(WIDTH, WIDTH, 5, padding=2 * reach, dilation=reach, groups=WIDTH),
                nn.GroupNorm(1, WIDTH),
                nn.Conv2d(WIDTH, WIDTH, 1),
                nn.GELU(),
                nn.Dropout2d(0.1),
            )
            for reach in (1, 2, 3)
        )
        self.classify = nn.Sequential(nn.Conv2d(WIDTH, len(CLASSES) * UPSCALE**2, 1), nn.PixelShuffle(UPSCALE))
        self.outline = Outline()

    def forward(self, patches: Tensor) -> Tensor:
        return torch.as_tensor(self.classify(self.hidden(patches)))

    def hidden(self, patches: Tensor) -> Tensor:
        hidden = self.reduce(patches)
        for block in self.context:
            hidden = hidden + block(hidden)
        return torch.as_tensor(hidden)

    def save(self, file: IO[bytes]) -> None:
        np.savez_compressed(file, **{name: value.half().cpu().numpy() for name, value in self.state_dict().items()})

    @classmethod
    def load(cls, path: Path | None = None) -> "Head":
        head = cls()
        with (path or resources.files("outfitter_models.vision") / SHIPPED).open("rb") as file, np.load(file) as arrays:
            state = {name: torch.tensor(value) for name, value in arrays.items()}
        # A head that was trained without the comparisons, adapters or outline gives them no weight.
        idle = {
            name: torch.zeros_like(value)
            for name, value in head.named_parameters()
            if name.startswith(("adapters", "outline"))
        }
        weights = state["reduce.1.weight"]
        state["reduce.1.weight"] = functional.pad(weights, (0, 0, 0, 0, 0, FEATURES - weights.shape[1]))
        head.load_state_dict(idle | state)
        return head.eval()
