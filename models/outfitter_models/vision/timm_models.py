"""Building a timm model for a size of picture, and finding a size that it can take whole."""

from typing import Any

import torch
from torch import nn

Size = tuple[int, int]

# The total strides of most convolutional and hierarchical networks.
STRIDES = (16, 32, 64)


def timm_model(name: str, size: Size, pretrained: bool) -> Any:
    """Without its classifier. Transformers resample their position embeddings to the size once, when they load."""
    import timm

    config = _published_config(name)
    resized = config.get("fixed_input_size") and size != tuple(config["input_size"][1:])
    options: dict[str, Any] = {"img_size": size} if resized else {}
    if pretrained and timm.models.parse_model_name(name)[0]:
        # Once it drops a classifier, timm leaves any missing weight random. With one, it checks a checkpoint whole.
        timm.create_model(name, pretrained=True)
    return timm.create_model(name, pretrained=pretrained, num_classes=0, **options)


def fitting_size(name: str, size: Size) -> Size:
    """`size`, rounded up if the model would fail at it or cut off an edge; as a last resort, the model's own size."""
    config = _published_config(name)
    own = (config["input_size"][1], config["input_size"][2])
    with torch.device("meta"):
        model = timm_model(name, own, pretrained=False)
    # Others may be built at any size, but then their published weights do not fit.
    if config.get("fixed_input_size") and not hasattr(model, "set_input_size"):
        return own
    patch = max([1, *(_tile(layer)[0] for layer in model.modules())])
    rounded = ((-(-size[0] // step) * step, -(-size[1] // step) * step) for step in (1, patch, *STRIDES))
    return next((tried for tried in dict.fromkeys(rounded) if _takes_whole(name, tried)), own)


def _published_config(name: str) -> dict[str, Any]:
    from timm.models import get_pretrained_cfg, load_model_config_from_hf, parse_model_name
    from timm.models._hub import load_model_config_from_path

    source, model = parse_model_name(name)
    if source:
        config, *_ = (load_model_config_from_hf if source == "hf-hub" else load_model_config_from_path)(model)
        return {"input_size": (3, 224, 224), **config}
    if (registered := get_pretrained_cfg(model)) is None:
        raise ValueError("timm has no model of that name")
    return dict(registered.to_dict())


def _takes_whole(name: str, size: Size) -> bool:
    """Runs on shapes alone, with no weights."""

    def refuse_remainder(layer: nn.Module, inputs: tuple[torch.Tensor, ...]) -> None:
        if any(length % tile for length, tile in zip(inputs[0].shape[-2:], _tile(layer), strict=True)):
            raise ValueError("the last rows or columns would be dropped")

    try:
        with torch.device("meta"), torch.no_grad():
            model = timm_model(name, size, pretrained=False).eval()
            for layer in model.modules():
                if _tile(layer) != (1, 1):
                    layer.register_forward_pre_hook(refuse_remainder)
            model(torch.empty(1, 3, *size))
    except Exception:  # Architectures refuse a size in every way, from assertions to failed reshapes.
        return False
    return True


def _tile(layer: nn.Module) -> Size:
    """The tile of a layer that cuts its input into whole tiles and ignores what is left; (1, 1) for any other."""
    # Not subclasses: timm's own pad their input first.
    if type(layer) not in (nn.Conv2d, nn.MaxPool2d, nn.AvgPool2d) or getattr(layer, "ceil_mode", False):
        return 1, 1
    kernel, stride, padding = (_pair(getattr(layer, part)) for part in ("kernel_size", "stride", "padding"))
    return kernel if kernel == stride and padding == (0, 0) else (1, 1)


def _pair(value: Any) -> Size:
    return (value, value) if isinstance(value, int) else (value[0], value[1])
