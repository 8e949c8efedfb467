"""The layers' references, against the `transformers` package with a narrower hidden state."""

import importlib
import sys
from dataclasses import replace
from pathlib import Path
from types import ModuleType

import pytest
import torch

import theformalera as tfe
from theformalera.nodes import running

# transformers looks for a package named `kernels`, and would find this repository's folder.
with pytest.MonkeyPatch.context() as patch:
    patch.setitem(sys.modules, "kernels", None)
    modeling = pytest.importorskip("transformers.models.qwen3_5.modeling_qwen3_5")
    import transformers

NARROWER = {5120: 24, 17408: 40}
RENAMED = {"input_layernorm": "input_norm", "post_attention_layernorm": "post_attn_norm"}
RENAMED |= {"conv1d": "conv_weight", "norm": "out_norm"}
LENGTH = 6


@pytest.fixture
def references(monkeypatch):
    package = ModuleType("qwen_kernels")
    package.__path__ = [str(Path(__file__).parents[2] / "kernels")]
    monkeypatch.setitem(sys.modules, package.__name__, package)
    module = importlib.import_module("qwen_kernels.functions.layer_references")

    def narrower(name):
        node = tfe.node(module.LAYER + name).node
        node = replace(node, dims={dim: NARROWER.get(n, n) for dim, n in node.dims.items()})
        return lambda *inputs: running.invoke(node, inputs, {})

    monkeypatch.setattr(module, "node", narrower)
    return module


def theirs(kind):
    """A layer's weights, and its input, angles and output for one sequence."""
    torch.manual_seed(0)
    config = transformers.Qwen3_5TextConfig(
        hidden_size=24,
        intermediate_size=40,
        num_hidden_layers=1,
        layer_types=[kind],
        num_attention_heads=24,
        num_key_value_heads=4,
        head_dim=256,
        linear_num_key_heads=16,
        linear_num_value_heads=48,
        linear_key_head_dim=128,
        linear_value_head_dim=128,
        linear_conv_kernel_dim=4,
        attn_implementation="eager",
    )
    layer, weights = modeling.Qwen3_5DecoderLayer(config, 0).eval().requires_grad_(False), {}
    for path, weight in layer.named_parameters():
        name = path.removesuffix(".weight").rpartition(".")[2]
        weight.normal_(std=weight.shape[-1] ** -0.5 if weight.ndim > 1 else 0.5)
        weights[RENAMED.get(name, name)] = weight.squeeze(1) if weight.ndim == 3 else weight
    x, angles = torch.randn(1, LENGTH, 24), torch.randn(1, LENGTH, 32)
    both = angles.repeat(1, 1, 2)
    causal = torch.full((LENGTH, LENGTH), -torch.inf).triu(1)[None, None]
    mask = causal if kind == "full_attention" else None
    y = layer(x, position_embeddings=(both.cos(), both.sin()), attention_mask=mask)
    return weights, x, angles, y


def test_attention_prefills_and_then_decodes_as_the_model_does(references):
    weights, x, angles, y = theirs("full_attention")
    inputs, caches = (x, angles.cos(), angles.sin()), torch.randn(2, 1, LENGTH, 4, 256).unbind()
    # The last position only pads the prompt, and is then the token that is decoded.
    lengths = torch.tensor([LENGTH - 1])
    found = references.attention_prefill(*inputs, *caches, LENGTH, lengths, **weights)
    torch.testing.assert_close(found[:, :-1], y[:, :-1], atol=1e-4, rtol=1e-4)
    for cache in caches:
        cache[:, -1] = 7
    last = references.attention_decode(*(t[:, -1] for t in inputs), *caches, lengths + 1, **weights)
    torch.testing.assert_close(last, y[:, -1], atol=1e-4, rtol=1e-4)


def test_deltanet_prefills_and_then_decodes_as_the_model_does(references):
    weights, x, _, y = theirs("linear_attention")
    states = torch.randn(1, 10240, 3), torch.zeros(1, 48, 128, 128)
    found = references.deltanet_prefill(x, *states, LENGTH, torch.tensor([LENGTH - 1]), **weights)
    torch.testing.assert_close(found[:, :-1], y[:, :-1], atol=1e-4, rtol=1e-4)
    last = references.deltanet_decode(x[:, -1], *states, **weights)
    torch.testing.assert_close(last, y[:, -1], atol=1e-4, rtol=1e-4)
