"""Loads transformers, timm and the user's own modules, each cut down to picture → embedding."""

import hashlib
import inspect
import json
import runpy
import sys
from pathlib import Path
from typing import Any, NamedTuple

import torch
from huggingface_hub import hf_hub_download
from huggingface_hub.errors import HfHubHTTPError, HFValidationError, LocalEntryNotFoundError
from huggingface_hub.repocard import metadata_load
from torch import Tensor, nn

from edge_cl_export.custom.source import OWN_OUTPUT, ExportError, Preprocessing, Request, Scaling, need


class Loaded(NamedTuple):
    module: nn.Module
    preprocessing: Preprocessing
    weights: str
    layer: str
    licence: str | None


def load_own(request: Request) -> Loaded:
    """Run the user's file, in which NAME is a module, or a class or function that gives one without arguments."""
    file, _, name = request.model.rpartition(":")
    if not file.endswith(".py"):
        raise ExportError(f"Say which name in the file is the model, as in {request.model}:build.")
    preprocessing = Preprocessing.choose(request)
    sys.path.insert(0, str(Path(file).absolute().parent))  # as `python FILE` would, for the modules beside it
    found = runpy.run_path(file).get(name)
    model = found() if callable(found) and not isinstance(found, nn.Module) else found
    if not isinstance(model, nn.Module):
        raise ExportError(f"{file} has no {name!r} that is a torch module or returns one.")
    model = model.cpu().float().eval()
    module, layer = _cut(model, preprocessing, request.layer)
    return Loaded(module, preprocessing, _digest(model), layer, None)


def load_published(request: Request) -> Loaded:
    """Load a repository of the Hugging Face hub at its current revision, or a folder in the same layout."""
    config = _published_file(request.model, "config.json")
    if config is None:
        raise ExportError(
            f"{request.model} is neither a folder with a config.json, nor a model that the Hugging Face hub gives us. "
            "Check the name (as in microsoft/resnet-50) and the network; for a private model, run `hf auth login`."
        )
    revision = None if Path(request.model).is_dir() else config.parent.name
    load = _load_timm if "architecture" in json.loads(config.read_bytes()) else _load_transformers
    module, preprocessing, layer = load(request, revision)
    if request.layer not in (None, OWN_OUTPUT):
        module, layer = _cut(module, preprocessing, request.layer)
    card = _published_file(request.model, "README.md", revision)
    licence = (metadata_load(card) or {}).get("license") if card else None
    weights = f"{request.model}@{revision}" if revision else _digest(module)
    return Loaded(module, preprocessing, weights, layer, str(licence) if licence else None)


def _load_timm(request: Request, revision: str | None) -> tuple[nn.Module, Preprocessing, str]:
    timm = need("timm", "export")
    name = f"hf-hub:{request.model}@{revision}" if revision else f"local-dir:{request.model}"
    model = timm.create_model(name, pretrained=True, num_classes=0)
    config = model.pretrained_cfg
    depth, height, width = config["input_size"]
    preprocessing = Preprocessing.choose(request, (height, width), (config["mean"], config["std"]), depth)
    if hasattr(model, "set_input_size"):
        model.set_input_size(img_size=(preprocessing.height, preprocessing.width))
    return model.eval(), preprocessing, "pooled features"


def _load_transformers(request: Request, revision: str | None) -> tuple[nn.Module, Preprocessing, str]:
    transformers = need("transformers", "export")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    model, loading = transformers.AutoModel.from_pretrained(
        request.model, revision=revision, output_loading_info=True, trust_remote_code=False
    )
    missing = sorted(key for key in loading["missing_keys"] if not key.endswith("num_batches_tracked"))
    if random := [key for key in missing if not key.startswith("pooler.")]:
        raise ExportError(f"{request.model} lacks weights that would be left random, such as {random[0]}.")
    model = getattr(model, "vision_model", model).float().eval()
    if "pixel_values" not in inspect.signature(model.forward).parameters:
        raise ExportError(f"{request.model} does not take pictures. Only picture models can be exported.")

    file = _published_file(request.model, "preprocessor_config.json", revision)
    settings = json.loads(file.read_bytes()) if file else {}
    depth = getattr(model.config, "num_channels", None)
    preprocessing = Preprocessing.choose(request, _stated_size(settings), _stated_scaling(settings), depth)
    module = _Pooled(model, preprocessing, has_pooler=not missing)
    return module.eval(), preprocessing, module.pooling


def _stated_size(settings: dict[str, Any]) -> tuple[int, int] | None:
    size = (settings.get("do_center_crop", True) and settings.get("crop_size")) or settings.get("size")
    if isinstance(size, dict):
        size = (size["height"], size["width"]) if "height" in size else size.get("shortest_edge")
    return (size, size) if isinstance(size, int) else size


def _stated_scaling(settings: dict[str, Any]) -> Scaling | None:
    if not settings.get("do_normalize", True):
        return [0.0], [1.0 if settings.get("do_rescale", True) else 1 / 255]
    return (settings["image_mean"], settings["image_std"]) if "image_mean" in settings else None


class _Pooled(nn.Module):  # type: ignore[misc, unused-ignore]
    """A transformers model that gives one vector: its class token, else its own pooling, else the mean."""

    def __init__(self, model: Any, preprocessing: Preprocessing, has_pooler: bool) -> None:
        super().__init__()
        self.model = model
        resizes = "interpolate_pos_encoding" in inspect.signature(model.forward).parameters
        self.options = {"interpolate_pos_encoding": True} if resizes else {}
        embeddings = getattr(model, "embeddings", None)
        if hasattr(embeddings, "interpolate_pos_encoding"):
            _freeze(embeddings, "interpolate_pos_encoding")
        with torch.no_grad():
            output = model(pixel_values=_blank(preprocessing), **self.options)
        if hasattr(embeddings, "cls_token"):
            self.pooling = "class token"
        elif has_pooler and getattr(output, "pooler_output", None) is not None:
            self.pooling = "pooled features"
        else:
            self.pooling = "mean of the last layer"

    def forward(self, picture: Tensor) -> Tensor:
        output = self.model(pixel_values=picture, **self.options)
        if self.pooling == "class token":
            return output.last_hidden_state[:, 0]
        return output.pooler_output.flatten(1) if self.pooling == "pooled features" else _mean(output.last_hidden_state)


def _freeze(owner: Any, method: str) -> None:
    """Make a method repeat its first result. The input size is fixed, so a board need not resize the position grid."""
    compute = getattr(owner, method)

    def once(*arguments: Any, **options: Any) -> Tensor:
        owner.register_buffer("frozen", compute(*arguments, **options).detach().clone(), persistent=False)
        setattr(owner, method, lambda *_, **__: owner.frozen)
        return owner.frozen

    setattr(owner, method, once)


class _Tapped(nn.Module):  # type: ignore[misc, unused-ignore]
    """Runs a model and gives what goes into or comes out of one of its layers. The converters drop the rest."""

    def __init__(self, model: nn.Module, layer: str, take_input: bool) -> None:
        super().__init__()
        self.model, self.layer, self.take_input = model, layer, take_input

    def forward(self, picture: Tensor) -> Tensor:
        taken: list[Tensor] = []

        def take(_: nn.Module, inputs: Any, output: Any) -> None:
            value = inputs if self.take_input else output
            taken.append((value if isinstance(value, Tensor) else value[0]).clone())

        with self.model.get_submodule(self.layer).register_forward_hook(take):
            self.model(picture)
        return _mean(taken[-1])


def _cut(model: nn.Module, preprocessing: Preprocessing, layer: str | None) -> tuple[nn.Module, str]:
    if layer is None and (classifier := _classifier(model, _blank(preprocessing))):
        return _Tapped(model, classifier, take_input=True).eval(), f"input of {classifier}"
    if layer in (None, OWN_OUTPUT):
        return _Tapped(model, "", take_input=False).eval(), "the model's output"
    names = [name for name, _ in model.named_modules() if name]
    if layer not in names:
        raise ExportError(f"The model has no layer {layer!r}. Its last ones are {', '.join(names[-8:])}.")
    return _Tapped(model, layer, take_input=False).eval(), f"output of {layer}"


def _classifier(model: nn.Module, example: Tensor) -> str | None:
    """Name the last layer with weights that the model runs, if it is a linear one."""
    ran: list[str] = []
    hooks = [
        layer.register_forward_hook(lambda *_, name=name: ran.append(name))
        for name, layer in model.named_modules()
        if name and next(layer.parameters(recurse=False), None) is not None
    ]
    with torch.no_grad():
        model(example)
    for hook in hooks:
        hook.remove()
    return ran[-1] if ran and isinstance(model.get_submodule(ran[-1]), nn.Linear) else None


def _mean(features: Tensor) -> Tensor:
    """Average a feature map over its places, or tokens over their sequence."""
    return features.mean(dim=(2, 3) if features.ndim == 4 else 1) if features.ndim > 2 else features


def _blank(preprocessing: Preprocessing) -> Tensor:
    return torch.zeros(1, len(preprocessing.mean), preprocessing.height, preprocessing.width)


def _digest(model: nn.Module) -> str:
    digest = hashlib.sha256()
    for tensor in model.state_dict().values():
        digest.update(tensor.numpy().tobytes())
    return f"sha256:{digest.hexdigest()}"


def _published_file(model: str, name: str, revision: str | None = None) -> Path | None:
    if Path(model).is_dir():
        return Path(model, name) if Path(model, name).is_file() else None
    try:
        return Path(hf_hub_download(model, name, revision=revision))
    except (HfHubHTTPError, HFValidationError, LocalEntryNotFoundError):
        return None
