"""Hugging Face text encoders, used as their makers publish them. No code from a checkpoint is ever run."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from outfitter_models.arrays import Array
from outfitter_models.vision.encoders import CPU, fastest_dtype

MAX_TOKENS = 128
TRIAL_TEXTS = ("red dress", "blue coat")
# sentence-transformers' names for the prompt of a text that is stored, rather than asked.
DOCUMENT_PROMPTS = ("document", "passage", "corpus")

Embed = Callable[[list[str]], torch.Tensor]


class TextEncoder:
    """With `own_pooling`, the model's published output; without, the mean of its last layer over tokens."""

    def __init__(self, name: str, own_pooling: bool, prefix: str | None = None, device: torch.device = CPU) -> None:
        import transformers

        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        if own_pooling and (modules := _sentence_modules(name)):
            self.embed = _sentence_transformer(name, modules, prefix, device)
        else:
            self.embed = _transformer(name, own_pooling, prefix or "", device)
        vectors = self.encode(TRIAL_TEXTS)
        if not np.isfinite(vectors).all():
            raise ValueError("its vectors are not finite")
        if np.array_equal(*vectors):
            raise ValueError("it gives different texts the same vector; its tokenizer's files may be missing")

    @torch.inference_mode()
    def encode(self, texts: Sequence[str]) -> Array:
        """Shape (texts, features). Texts of like length waste the least on padding."""
        return np.asarray(self.embed(list(texts)).float().cpu().numpy())


def _sentence_modules(name: str) -> list[dict[str, Any]]:
    """The checkpoint's `modules.json`. Offline, not knowing whether there is one is an error."""
    from huggingface_hub import get_cached_repo_tree, snapshot_download

    is_local = Path(name).is_dir()
    path = Path(name if is_local else snapshot_download(name, allow_patterns="modules.json"), "modules.json")
    if not is_local and not path.exists():
        get_cached_repo_tree(name)  # Fails unless the model's files have been listed.
    return list(json.loads(path.read_text("utf-8"))) if path.exists() else []


def _sentence_transformer(name: str, modules: list[dict[str, Any]], prefix: str | None, device: torch.device) -> Embed:
    from sentence_transformers import SentenceTransformer
    from transformers import PreTrainedModel

    dtype = fastest_dtype(device)
    model = SentenceTransformer(name, device=str(device), trust_remote_code=False, model_kwargs={"dtype": dtype})
    for listed, module in zip(modules, model, strict=True):
        if network := next((part for part in module.modules() if isinstance(part, PreTrainedModel)), None):
            _refuse_custom_code(network.config)
            # sentence-transformers does not say which weights it failed to find.
            _with_all_weights(type(network), name, subfolder=listed["path"], config=network.config, dtype=dtype)
            model.max_seq_length = min(model.max_seq_length or MAX_TOKENS, MAX_TOKENS)
    if prefix is None:
        prompts = (model.prompts.get(kind) for kind in (model.default_prompt_name, *DOCUMENT_PROMPTS) if kind)
        prefix = next(filter(None, prompts), "")
    return lambda texts: model.encode(
        texts, prompt=prefix, batch_size=len(texts), convert_to_tensor=True, show_progress_bar=False
    )


def _transformer(name: str, own_pooling: bool, prefix: str, device: torch.device) -> Embed:
    import transformers

    config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
    if own_pooling:
        _refuse_custom_code(config)
    # This leaves out the decoder of T5 and its kin.
    is_listed = own_pooling and type(config) in transformers.MODEL_FOR_TEXT_ENCODING_MAPPING
    loader = transformers.AutoModelForTextEncoding if is_listed else transformers.AutoModel
    model = _with_all_weights(loader, name, dtype=fastest_dtype(device)).to(device).eval()
    if own_pooling and model.config.is_encoder_decoder:
        model = model.get_encoder()
    tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    if tokenizer.pad_token is None:
        tokenizer.pad_token = tokenizer.eos_token
    positions = getattr(config.get_text_config(), "max_position_embeddings", 0)
    length = positions if 0 < positions < MAX_TOKENS else MAX_TOKENS

    def tokens(texts: list[str], padding: str) -> Any:
        prefixed = [prefix + text for text in texts]
        return tokenizer(prefixed, padding=padding, truncation=True, max_length=length, return_tensors="pt").to(device)

    def tower_output(texts: list[str]) -> torch.Tensor:
        # SigLIP reads the last position, and was trained on texts padded to full length.
        return torch.as_tensor(getattr(model, "get_text_features", model)(**tokens(texts, "max_length")).pooler_output)

    def mean(texts: list[str]) -> torch.Tensor:
        batch = tokens(texts, "longest")
        states, mask = model(**batch).last_hidden_state.float(), batch["attention_mask"].unsqueeze(2)
        return torch.as_tensor((states * mask).sum(1) / mask.sum(1))

    is_tower = hasattr(model, "get_text_features") or config.model_type.endswith("_text_model")
    return tower_output if own_pooling and is_tower else mean


def _with_all_weights(loader: Any, name: str, **options: Any) -> Any:
    """Transformers fills the weights that a checkpoint lacks with random ones. Only BERT's pooler is never read."""
    model, report = loader.from_pretrained(name, trust_remote_code=False, output_loading_info=True, **options)
    if missing := sorted(key for key in report["missing_keys"] if not key.startswith("pooler.")):
        raise ValueError(f"it lacks {len(missing)} of the weights of a {type(model).__name__}, such as {missing[0]}")
    return model


def _refuse_custom_code(config: Any) -> None:
    """Transformers would put the built-in architecture of the same `model_type` in its place."""
    if "AutoModel" in (getattr(config, "auto_map", None) or {}):
        raise ValueError("it needs code of its own (`auto_map` in its config.json), which Outfitter never runs")
