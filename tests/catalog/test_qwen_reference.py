"""The Qwen nodes, chained into a model, equal the `qwen3_5` model of `transformers`.

Heads, and all that lies inside a layer's mixer, have their real sizes. Only the hidden size, the
MLP and the vocabulary are shrunk; a model without storage checks their real sizes.
"""

import sys
from dataclasses import replace

import pytest
import torch
from spec_support import shape_of

from theformalera.catalog import qwen
from theformalera.nodes import running

# transformers looks for a package named `kernels`, and would find this repository's folder.
with pytest.MonkeyPatch.context() as patch:
    patch.setitem(sys.modules, "kernels", None)
    pytest.importorskip("transformers.models.qwen3_5.modeling_qwen3_5")
    import transformers

NODES = {node.name.removeprefix("layers[*]."): node for node in qwen.spec.nodes}
SHRUNK = {5120: 24, 17408: 40, 248320: 50}


def config_of(layer_types, shrink):
    attn, gdn = NODES["attn.core"].dims, NODES["gdn.core"].dims
    sizes = attn["H"], NODES["mlp.act"].dims["I"], NODES["embed"].dims["V"]
    hidden, inner, vocabulary = (shrink.get(size, size) for size in sizes)
    return transformers.Qwen3_5TextConfig(
        hidden_size=hidden,
        intermediate_size=inner,
        vocab_size=vocabulary,
        num_hidden_layers=len(layer_types),
        layer_types=layer_types,
        num_attention_heads=attn["heads"],
        num_key_value_heads=attn["kv_heads"],
        head_dim=attn["D"],
        linear_num_key_heads=gdn["k_heads"],
        linear_num_value_heads=gdn["v_heads"],
        linear_key_head_dim=gdn["DK"],
        linear_value_head_dim=gdn["DV"],
        linear_conv_kernel_dim=gdn["taps"],
        rope_parameters={"rope_type": "default", "rope_theta": 1e7, "partial_rotary_factor": 0.25},
    )


@pytest.fixture(scope="module")
def model():
    torch.manual_seed(0)
    config = config_of(["linear_attention", "full_attention"], SHRUNK)
    model = transformers.Qwen3_5ForCausalLM(config).eval().requires_grad_(False)
    for weight in model.parameters():
        weight.normal_(std=weight.shape[-1] ** -0.5 if weight.ndim > 1 else 0.5)
    return model


class FromNodes:
    """The same model, computed by the catalog's nodes alone, for one sequence."""

    def __init__(self, model):
        self.model, self.used = model, set()
        self.k = self.v = torch.zeros(1, 0, 4, 256)
        self.conv_state, self.state = None, torch.zeros(1, 48, 128, 128)

    def __call__(self, name, *inputs):
        node = NODES[name]
        self.used.add(name)
        node = replace(node, dims={dim: SHRUNK.get(n, n) for dim, n in node.dims.items()})
        outputs = tuple(running.call(node, dict(zip(node.inputs, inputs, strict=True))).values())
        return outputs if len(outputs) > 1 else outputs[0]

    def project(self, name, module, x):
        return self(name, x, getattr(module, name.rpartition(".")[2]).weight)

    def attention(self, attn, x, positions):
        q, gate = self("attn.split_gate", self.project("attn.q_proj", attn, x))
        k, v = (self.project(f"attn.{n}_proj", attn, x).unflatten(1, (4, -1)) for n in "kv")
        q, k = (
            self("attn.q_norm", q, attn.q_norm.weight),
            self("attn.k_norm", k, attn.k_norm.weight),
        )
        table = self("attn.rope_table", positions, self.model.model.rotary_emb.inv_freq)
        q, k = self("attn.rope", q, k, *table)
        past, new = self.k.shape[1], torch.tensor([len(x)])
        if len(x) == 1:
            caches = (torch.cat([c, torch.randn(1, 2, 4, 256)], 1) for c in (self.k, self.v))
            self.k, self.v = self("attn.kv_write", k, v, *caches, past + new)
            o = self("attn.core", q, self.k, self.v, past + new)
        else:
            self.k, self.v = torch.cat([self.k, k[None]], 1), torch.cat([self.v, v[None]], 1)
            lengths = (new, past + new) if past else (new,)
            o = self("attn.extend" if past else "attn.prefill", q[None], self.k, self.v, *lengths)[
                0
            ]
        return self.project("attn.o_proj", attn, self("attn.gate", o, gate).flatten(1))

    def delta_net(self, gdn, x):
        mixed, z, a, b = (self.project(f"gdn.in_proj_{n}", gdn, x) for n in ("qkv", "z", "a", "b"))
        taps, lengths = gdn.conv1d.weight[:, 0], torch.tensor([len(x)])
        if self.conv_state is None:
            self.conv_state = mixed[None, -3:].mT
            rows = self("gdn.conv", mixed[None], taps, lengths)[0]
        else:
            rows = torch.empty_like(mixed)
            for t in range(len(x)):
                rows[t], self.conv_state = self("gdn.conv_step", mixed[[t]], self.conv_state, taps)
        q, k, v = (part.unflatten(1, (-1, 128)) for part in rows.split([2048, 2048, 6144], 1))
        inputs = self("gdn.l2norm", q), self("gdn.l2norm", k), v
        inputs += self("gdn.gates", a, b, gdn.A_log, gdn.dt_bias)
        if len(x) == 1:
            o, self.state = self("gdn.core", *inputs, self.state)
        else:
            (o,), self.state = self("gdn.prefill", *(i[None] for i in inputs), self.state, lengths)
        y = self("gdn.out_norm", o, z.unflatten(1, (48, -1)), gdn.norm.weight)
        return self.project("gdn.out_proj", gdn, y.flatten(1))

    def logits(self, ids, positions):
        x = self("embed", ids, self.model.model.embed_tokens.weight)
        for layer in self.model.model.layers:
            h = self("input_norm", x, layer.input_layernorm.weight)
            if hasattr(layer, "self_attn"):
                x = self("attn_residual", x, self.attention(layer.self_attn, h, positions))
            else:
                x = self("attn_residual", x, self.delta_net(layer.linear_attn, h))
            h = self("post_attn_norm", x, layer.post_attention_layernorm.weight)
            h = self(
                "mlp.act", *(self.project(f"mlp.{n}_proj", layer.mlp, h) for n in ("gate", "up"))
            )
            x = self("mlp_residual", x, self.project("mlp.down_proj", layer.mlp, h))
        return self.project(
            "lm_head", self.model, self("final_norm", x, self.model.model.norm.weight)
        )


def test_prefill_a_further_chunk_and_decode_give_the_models_logits(model):
    ids, positions = torch.randint(50, (9,)), torch.randint(40, (3, 9))
    expected = model(ids[None], position_ids=positions[:, None], use_cache=False).logits[0]
    nodes = FromNodes(model)
    chunks = [nodes.logits(ids[a:b], positions[:, a:b]) for a, b in ((0, 5), (5, 8), (8, 9))]
    torch.testing.assert_close(torch.cat(chunks).float(), expected, rtol=1e-4, atol=1e-4)
    assert nodes.used == set(NODES)


def test_the_projections_and_layers_are_those_of_the_full_size_model():
    attention = qwen.layers_of("layers[*].attn.core")
    assert attention == [i for i in range(64) if i not in qwen.layers_of("layers[*].gdn.core")]
    kinds = transformers.Qwen3_5TextConfig(num_hidden_layers=qwen.LAYERS).layer_types
    assert attention == [i for i, kind in enumerate(kinds) if kind == "full_attention"]
    with torch.device("meta"):
        full = transformers.Qwen3_5ForCausalLM(config_of(kinds[2:4], {}))
    weights = {name.split(".")[-2]: w.shape for name, w in full.named_parameters()}
    for name in qwen.PROJECTIONS:
        assert weights[name.rpartition(".")[2]] == shape_of(
            NODES[name].inputs["w"], NODES[name].dims
        )
    assert {n.constants["eps"] for n in NODES.values() if "eps" in n.constants} == {
        full.config.rms_norm_eps
    }


def test_the_sizes_are_those_of_the_published_config():
    """The values are those of `text_config` in the model's `config.json`."""
    published = {
        "hidden_size": 5120,
        "intermediate_size": 17408,
        "vocab_size": 248320,
        "num_hidden_layers": 64,
        "num_attention_heads": 24,
        "num_key_value_heads": 4,
        "head_dim": 256,
        "linear_num_key_heads": 16,
        "linear_num_value_heads": 48,
        "linear_key_head_dim": 128,
        "linear_value_head_dim": 128,
        "linear_conv_kernel_dim": 4,
    }
    ours = config_of(["full_attention"] * qwen.LAYERS, {})
    assert {key: getattr(ours, key) for key in published} == published
    assert NODES["attn.rope"].dims["R"] == 0.25 * published["head_dim"]
    assert NODES["attn.core"].dims["S"] == (1, 262144)
