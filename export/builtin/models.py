"""The architectures of the built-in models, over their publishers' weight names."""

from typing import Any, TypeAlias

import numpy as np

from .network import Array, Network, T

Affine: TypeAlias = tuple[Array, Array]

WHISPER_BLOCKS = 2
DINOV2_GRID_BLOCKS = 9  # later tokens say less about their own place


class Weights:
    """An open safetensors file. Calling it reads one tensor."""

    def __init__(self, file: Any) -> None:
        self._file, self._names = file, set(file.keys())

    def __call__(self, name: str) -> Array:
        return self._file.get_tensor(name)

    def __contains__(self, name: str) -> bool:
        return name in self._names

    def layer(self, name: str) -> Affine:
        return self(f"{name}.weight"), self(f"{name}.bias")


def folded(weights: Weights, convolution: str, norm: str) -> Affine:
    """A convolution without bias and the batch norm after it, as one layer."""
    gain, shift = weights.layer(norm)
    gain = gain / np.sqrt(weights(f"{norm}.running_var") + 1e-5)
    return weights(f"{convolution}.weight") * gain[:, None, None, None], shift - gain * weights(f"{norm}.running_mean")


def resnet18(net: Network[T], weights: Weights, example: Array) -> dict[str, T]:
    """The pooled features before the classifier (He et al., arXiv:1512.03385), with batch norm folded in."""

    def convolve(x: T, name: str, norm: str, stride: int = 1, relu: bool = False) -> T:
        weight, bias = folded(weights, name, norm)
        padding = weight.shape[-1] // 2
        return net.quantised(net.convolve(x, weight, bias, (stride, stride), (padding, padding), relu), name)

    x = net.max_pool(convolve(net.quantised(net.input(example), "input"), "conv1", "bn1", stride=2, relu=True))
    for layer in 1, 2, 3, 4:
        for block in 0, 1:
            name = f"layer{layer}.{block}"
            stride = 2 if layer > 1 and block == 0 else 1
            y = convolve(x, f"{name}.conv1", f"{name}.bn1", stride, relu=True)
            y = convolve(y, f"{name}.conv2", f"{name}.bn2")
            if stride > 1:
                x = convolve(x, f"{name}.downsample.0", f"{name}.downsample.1", stride)
            x = net.quantised(net.add(x, y, relu=True), name)
        if layer == 3:
            grid = net.tokens(x)
    return {"output": net.mean(net.tokens(x)), "grid": grid}


def dinov2_small(net: Network[T], weights: Weights, example: Array) -> dict[str, T]:
    """The class token of a ViT-S/14 (Oquab et al., arXiv:2304.07193), for a square picture."""
    positions = weights("embeddings.position_embeddings")[0]
    resize = _bicubic(37, len(example) // 14)
    places = np.einsum("ai,bj,ijf->abf", resize, resize, positions[1:].reshape(37, 37, -1), optimize=True)
    patches = net.convolve(
        net.input(example), *weights.layer("embeddings.patch_embeddings.projection"), (14, 14), (0, 0)
    )
    patches = net.add(net.tokens(patches), net.constant(places.reshape(-1, places.shape[-1])))
    class_token = net.constant(weights("embeddings.cls_token")[0] + positions[:1])
    x = net.concatenate(class_token, patches)

    for block in range(12):
        name = f"encoder.layer.{block}"
        parts = (weights.layer(f"{name}.attention.attention.{part}") for part in ("query", "key", "value"))
        norm, *projections = _balanced(weights.layer(f"{name}.norm1"), *parts)
        y = asking = net.layer_norm(x, *norm, 1e-6)
        if block == 11:  # nothing reads the patches' last state
            x, asking = net.head(x, class_token), net.head(y, class_token)
        output = _scaled(weights.layer(f"{name}.attention.output.dense"), weights(f"{name}.layer_scale1.lambda1"))
        x = net.add(x, net.linear(_attention(net, 6, asking, y, *projections), *output))

        norm, hidden = _balanced(weights.layer(f"{name}.norm2"), weights.layer(f"{name}.mlp.fc1"))
        output = _scaled(weights.layer(f"{name}.mlp.fc2"), weights(f"{name}.layer_scale2.lambda1"))
        exact = block == 0  # rounding here alone would take some photos' cosine to 0.94
        y = net.gelu(net.linear(net.layer_norm(x, *norm, 1e-6), *hidden, exact))
        x = net.add(x, net.linear(y, *output, exact))
        if block + 1 == DINOV2_GRID_BLOCKS:
            grid = net.layer_norm(x, *weights.layer("layernorm"), 1e-6)
    return {"output": net.layer_norm(x, *weights.layer("layernorm"), 1e-6), "grid": grid}


def whisper_tiny(net: Network[T], weights: Weights, example: Array) -> dict[str, T]:
    """The encoder's state after its first blocks (Radford et al., arXiv:2212.04356), one token for each 20 ms.

    The input is a log-mel spectrogram of shape (1, frames, 80). The positions are cut to it, rather than it padded.
    """
    x = net.input(example, any_width=True)
    for name, stride in ("conv1", 1), ("conv2", 2):
        weight, bias = weights.layer(f"model.encoder.{name}")
        x = net.gelu(net.convolve(x, weight[:, :, None], bias, (1, stride), (0, 1)))
    x = net.tokens(x)
    x = net.add(x, net.head(net.constant(weights("model.encoder.embed_positions.weight")), x))

    for block in range(WHISPER_BLOCKS):
        name = f"model.encoder.layers.{block}"
        y = net.layer_norm(x, *weights.layer(f"{name}.self_attn_layer_norm"), 1e-5)
        query, value, output = (weights.layer(f"{name}.self_attn.{part}_proj") for part in ("q", "v", "out"))
        key = weights(f"{name}.self_attn.k_proj.weight"), np.zeros_like(query[1])
        x = net.add(x, net.linear(_attention(net, 6, y, y, query, key, value), *output))
        y = net.layer_norm(x, *weights.layer(f"{name}.final_layer_norm"), 1e-5)
        y = net.gelu(net.linear(y, *weights.layer(f"{name}.fc1")))
        x = net.add(x, net.linear(y, *weights.layer(f"{name}.fc2")))
    return {"output": x}


def bert(net: Network[T], weights: Weights, example: Array) -> dict[str, T]:
    """The last states of a BERT of 12 blocks and 12 heads (Devlin et al., arXiv:1810.04805).

    The input is its tokens' word vectors, of shape (1, tokens, features).
    """
    positions = weights("embeddings.position_embeddings.weight") + weights("embeddings.token_type_embeddings.weight")[0]
    x = net.tokens(net.input(example, any_width=True))
    x = net.add(x, net.head(net.constant(positions), x))
    x = net.layer_norm(x, *weights.layer("embeddings.LayerNorm"), 1e-12)
    for block in range(12):
        name = f"encoder.layer.{block}"
        projections = [weights.layer(f"{name}.attention.self.{part}") for part in ("query", "key", "value")]
        y = net.linear(_attention(net, 12, x, x, *projections), *weights.layer(f"{name}.attention.output.dense"))
        x, norm = net.add(x, y), weights.layer(f"{name}.attention.output.LayerNorm")
        balanced, hidden = _balanced(norm, weights.layer(f"{name}.intermediate.dense"))
        y = net.gelu(net.linear_by_token(net.layer_norm(x, *balanced, 1e-12), *hidden))
        x, y = net.layer_norm(x, *norm, 1e-12), net.linear_by_token(y, *weights.layer(f"{name}.output.dense"))
        x = net.layer_norm(net.add(x, y), *weights.layer(f"{name}.output.LayerNorm"), 1e-12)
    return {"output": x}


def _attention(net: Network[T], count: int, asking: T, asked: T, query: Affine, key: Affine, value: Affine) -> T:
    """`softmax(Q Kᵀ / √d) V` for each of `count` heads, side by side."""
    features = len(query[1])

    def heads(x: T, projection: Affine, axes: list[int]) -> T:
        shape = [-1, count, features // count]
        return net.transpose(net.reshape(net.linear(x, *projection), shape), axes)

    queries = heads(asking, _scaled(query, np.full(features, (features // count) ** -0.5, np.float32)), [1, 0, 2])
    shares = net.softmax(net.matmul(queries, heads(asked, key, [1, 2, 0])))
    mixed = net.matmul(shares, heads(asked, value, [1, 0, 2]))
    return net.reshape(net.transpose(mixed, [1, 0, 2]), [-1, features])


def _scaled(layer: Affine, gain: Array) -> Affine:
    return layer[0] * gain[:, None], layer[1] * gain


def _balanced(norm: Affine, *layers: Affine) -> list[Affine]:
    """Move half of a layer norm's gain into the layers that read it, so that no feature takes up the int8 range.

    The product is unchanged. This is SmoothQuant (arXiv:2211.10438), with the gain standing in for measured ranges.
    """
    share = np.sqrt(np.maximum(np.abs(norm[0]), np.median(np.abs(norm[0]))))
    return [(norm[0] / share, norm[1] / share), *((weight * share, bias) for weight, bias in layers)]


def _bicubic(before: int, after: int) -> Array:
    """The (after, before) matrix of PyTorch's bicubic resize: Keys' kernel with a = -0.75, edges repeated."""
    centres = (np.arange(after) + 0.5) * before / after - 0.5
    taps = np.floor(centres).astype(int)[:, None] + np.arange(-1, 3)
    d = np.abs(taps - centres[:, None])
    kernel = np.where(d <= 1, (1.25 * d - 2.25) * d * d + 1, -0.75 * (((d - 5) * d + 8) * d - 4))
    matrix = np.zeros((after, before), np.float32)
    np.add.at(matrix, (np.arange(after)[:, None], taps.clip(0, before - 1)), kernel)
    return matrix
