"""SigLIP's picture tower, whose vectors can be compared with those of phrases."""

from collections.abc import Sequence

import numpy as np
import torch
from PIL import Image

from outfitter_models.arrays import Array
from outfitter_models.vision.encoders import CPU, fastest_dtype
from outfitter_models.vision.pictures import framed

MODEL = "google/siglip-base-patch16-224"
SIDE = 224


class PictureTower:
    def __init__(self, device: torch.device = CPU) -> None:
        import transformers

        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        self.device, self.dtype = device, fastest_dtype(device)
        # On a processor, PyTorch's fused attention is slower than the two products that it replaces.
        attention = "eager" if device.type == "cpu" else "sdpa"
        self.model = transformers.SiglipVisionModel.from_pretrained(
            MODEL, dtype=self.dtype, attn_implementation=attention
        ).to(device)

    def prepare(self, picture: Image.Image) -> Array:
        return np.asarray(framed(picture, (SIDE, SIDE)))

    @torch.inference_mode()
    def encode(self, prepared: Sequence[Array]) -> Array:
        """Shape (pictures, features)."""
        pixels = torch.from_numpy(np.stack(prepared)).to(self.device).permute(0, 3, 1, 2) / 127.5 - 1
        return np.asarray(self.model(pixel_values=pixels.to(self.dtype)).pooler_output.float().cpu().numpy())
