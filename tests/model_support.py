"""Tiny configs of each architecture, and their models computed by `tfe.model`'s nodes alone."""

import torch

import theformalera as tfe
from theformalera.nodes import running
from theformalera.spec import DECLARED

BASE = {
    "hidden_size": 24,
    "intermediate_size": 40,
    "vocab_size": 52,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 64,
    "rms_norm_eps": 1e-2,
}
YARN = {"type": "yarn", "factor": 4.0, "original_max_position_embeddings": 16}
LLAMA3 = {"rope_type": "llama3", "factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0}
LONGROPE = {
    "rope_type": "longrope",
    "short_factor": [1.0, 2.0, 3.0],
    "long_factor": [1.0, 2.0, 3.0],
}
TRAINED = {"original_max_position_embeddings": 48}
EXPERTS = {"moe_intermediate_size": 12, "num_experts_per_tok": 3}
HYBRID = BASE | {
    "head_dim": 64,
    "layer_types": ["linear_attention", "full_attention"],
    "linear_num_key_heads": 4,
    "linear_num_value_heads": 8,
    "linear_key_head_dim": 6,
    "linear_value_head_dim": 5,
    "linear_conv_kernel_dim": 4,
}
LATENT = BASE | EXPERTS | {
    "model_type": "deepseek_v3",
    "num_key_value_heads": 4,
    "q_lora_rank": 14,
    "kv_lora_rank": 10,
    "qk_nope_head_dim": 7,
    "qk_rope_head_dim": 4,
    "v_head_dim": 5,
    "first_k_dense_replace": 1,
    "n_routed_experts": 12,
    "n_group": 4,
    "topk_group": 2,
    "n_shared_experts": 2,
    "routed_scaling_factor": 2.5,
}  # fmt: skip
CONFIGS = {
    "llama": BASE | {"model_type": "llama", "rope_scaling": LLAMA3 | TRAINED},
    "llama with biases": BASE | {
        "model_type": "llama",
        "num_key_value_heads": None,
        "attention_bias": True,
        "mlp_bias": True,
        "rope_scaling": LONGROPE | TRAINED,
    },
    "qwen3": BASE | {"model_type": "qwen3", "head_dim": 8, "rope_scaling": YARN},
    "qwen3_moe": BASE | EXPERTS | {
        "model_type": "qwen3_moe",
        "num_hidden_layers": 4,
        "num_experts": 6,
        "decoder_sparse_step": 2,
        "mlp_only_layers": [3],
    },
    "qwen3_moe renormalised": BASE | EXPERTS | {
        "model_type": "qwen3_moe",
        "head_dim": 8,
        "num_experts": 6,
        "norm_topk_prob": True,
    },
    "qwen3_5": HYBRID | {"model_type": "qwen3_5_text"},
    "qwen3_5_moe": HYBRID | EXPERTS | {
        "model_type": "qwen3_5_moe_text",
        "num_experts": 6,
        "shared_expert_intermediate_size": 20,
        "rope_parameters": YARN | {"mrope_section": [5, 1, 2], "partial_rotary_factor": 0.25},
    },
    "deepseek_v3": LATENT | {"rope_scaling": YARN | {"mscale": 0.7, "mscale_all_dim": 1.3}},
    "deepseek_v3 plain": LATENT | {
        "q_lora_rank": None,
        "rope_interleave": False,
        "norm_topk_prob": False,
        "attention_bias": True,
        "first_k_dense_replace": 0,
    },
}  # fmt: skip


def spec_of(config, tp=1):
    """A spec that no other test finds."""
    spec = tfe.model("tiny@1", config, tp)
    DECLARED.remove(spec)
    return spec


def nodes_of(spec):
    return {node.name.removeprefix("layers[*]."): node for node in spec.nodes}


class Rank:
    """One rank's share of one layer, for one sequence. Each node checks the shapes it is given."""

    def __init__(self, whole, rank, layer=None):
        self.whole, self.rank, self.tp, self.nodes = whole, rank, whole.tp, whole.nodes
        self.layer, self.caches, self.tail = layer, None, None

    def has(self, name):
        layers = self.whole.spec.structure.layers
        return self.layer in layers.get(f"layers[*].{name}", ())

    def __call__(self, name, *inputs):
        assert self.layer is None or self.has(name)
        node = self.nodes[name]
        self.whole.used.add(name)
        outputs = tuple(running.call(node, dict(zip(node.inputs, inputs, strict=True))).values())
        return outputs if len(outputs) > 1 else outputs[0]

    def own(self, x, dim=0, heads=None, parts=None):
        """Its slice of a weight, or of each of the weight's `parts`. Ranks may share `heads`."""
        if parts:
            return torch.cat([self.own(part, dim) for part in x.split(parts, dim)], dim)
        count = min(self.tp, heads or self.tp)
        return x.chunk(count, dim)[self.rank * count // self.tp]

    def whole_layer(self, name, linear, x):
        return self(name, x, *linear.parameters())

    def columns(self, name, linear, x, **how):
        return self(name, x, *(self.own(p, **how) for p in linear.parameters()))

    def rows(self, name, linear, x):
        bias = [] if linear.bias is None else [linear.bias * (self.rank == 0)]
        return self(name, x.flatten(1), self.own(linear.weight, 1), *bias)

    def table(self, positions):
        is_plain = self.nodes["attn.rope_table"].inputs["pos"] == "i32[T]"
        frequencies = self.whole.model.model.rotary_emb.inv_freq
        return self("attn.rope_table", positions[0] if is_plain else positions, frequencies)

    def attend(self, q, *new):
        """Cache the new rows and attend over the cache, in which garbage follows them."""
        old = self.caches or [x[None, :0] for x in new]
        count, length = torch.tensor([len(q)]), torch.tensor([old[0].shape[1] + len(q)])
        if len(q) == 1:
            roomy = [torch.cat([c, torch.randn(1, 2, *c.shape[2:])], 1) for c in old]
            written = self("attn.kv_write", *new, *roomy, length)
            return self("attn.core", q, *(written if len(new) > 1 else [written]), length)
        is_first, self.caches = (
            not self.caches,
            [torch.cat([c, x[None]], 1) for c, x in zip(old, new, strict=True)],
        )
        if is_first and len(new) > 1:
            return self("attn.prefill", q[None], *self.caches, length)[0]
        return self("attn.extend", q[None], *self.caches, count, length)[0]

    def attention(self, attn, x, positions):
        D, kv_heads = self.nodes["attn.core"].dims["D"], attn.config.num_key_value_heads
        q, gate = self.columns("attn.q_proj", attn.q_proj, x), None
        k = self.columns("attn.k_proj", attn.k_proj, x, heads=kv_heads).unflatten(1, (-1, D))
        v = self.columns("attn.v_proj", attn.v_proj, x, heads=kv_heads).unflatten(1, (-1, D))
        if self.has("attn.split_gate"):
            q, gate = self("attn.split_gate", q)
        q = q.reshape(len(x), -1, D)
        if self.has("attn.q_norm"):
            q = self("attn.q_norm", q, attn.q_norm.weight)
            k = self("attn.k_norm", k, attn.k_norm.weight)
        o = self.attend(*self("attn.rope", q, k, *self.table(positions)), v)
        o = o if gate is None else self("attn.gate", o, gate)
        return self.rows("attn.o_proj", attn.o_proj, o)

    def latent_attention(self, attn, x, positions):
        D, R, DV, L = map(self.nodes["attn.core"].dims.get, ("D", "R", "DV", "L"))
        if self.has("attn.q_proj"):
            q = self.columns("attn.q_proj", attn.q_proj, x)
        else:
            q = self.whole_layer("attn.q_a_proj", attn.q_a_proj, x)
            q = self("attn.q_a_norm", q, attn.q_a_layernorm.weight)
            q = self.columns("attn.q_b_proj", attn.q_b_proj, q)
        q, q_turned = q.unflatten(1, (-1, D)).split([D - R, R], 2)
        kv, k = self.whole_layer("attn.kv_a_proj", attn.kv_a_proj_with_mqa, x).split([L, R], 1)
        q_turned, k = self("attn.rope", q_turned, k[:, None], *self.table(positions))
        kv, is_first = self("attn.kv_a_norm", kv, attn.kv_a_layernorm.weight), not self.caches
        keys, values = self.own(attn.kv_b_proj.weight).view(-1, D - R + DV, L).split([D - R, DV], 1)
        absorbed = torch.cat([self("attn.q_absorb", q, keys), q_turned], 2)
        o = self("attn.v_absorb", self.attend(absorbed, torch.cat([kv, k[:, 0]], 1)), values)
        if is_first:
            expanded = self.columns("attn.kv_b_proj", attn.kv_b_proj, kv)
            keys, v = expanded.unflatten(1, (-1, D - R + DV)).split([D - R, DV], 2)
            q, k = torch.cat([q, q_turned], 2), torch.cat([keys, k.expand_as(q_turned)], 2)
            o = self("attn.prefill", q[None], k[None], v[None], torch.tensor([len(x)]))[0]
        return self.rows("attn.o_proj", attn.o_proj, o)

    def delta_net(self, gdn, x):
        parts, lengths = [gdn.key_dim, gdn.key_dim, gdn.value_dim], torch.tensor([len(x)])
        mixed = self.columns("gdn.in_proj_qkv", gdn.in_proj_qkv, x, parts=parts)
        z, a, b = (self.columns(f"gdn.in_proj_{n}", getattr(gdn, f"in_proj_{n}"), x) for n in "zab")
        taps = self.own(gdn.conv1d.weight[:, 0], parts=parts)
        DK, DV = gdn.head_k_dim, gdn.head_v_dim
        if self.tail is None:
            self.tail, self.state = mixed[None, -3:].mT, torch.zeros(1, a.shape[1], DK, DV)
            rows = self("gdn.conv", mixed[None], taps, lengths)[0]
        else:
            rows = torch.empty_like(mixed)
            for t in range(len(x)):
                rows[t], self.tail = self("gdn.conv_step", mixed[[t]], self.tail, taps)
        q, k, v = rows.split([size // self.tp for size in parts], 1)
        inputs = [self("gdn.l2norm", part.unflatten(1, (-1, DK))) for part in (q, k)]
        inputs += [v.unflatten(1, (-1, DV))]
        inputs += self("gdn.gates", a, b, self.own(gdn.A_log), self.own(gdn.dt_bias))
        if len(x) == 1:
            o, self.state = self("gdn.core", *inputs, self.state)
        else:
            (o,), self.state = self("gdn.prefill", *(i[None] for i in inputs), self.state, lengths)
        y = self("gdn.out_norm", o, z.unflatten(1, (-1, DV)), gdn.norm.weight)
        return self.rows("gdn.out_proj", gdn.out_proj, y)

    def mixer(self, layer, x, positions):
        if self.has("gdn.core"):
            return self.delta_net(layer.linear_attn, x)
        attention = self.latent_attention if self.has("attn.kv_a_proj") else self.attention
        return attention(layer.self_attn, x, positions)

    def mlp(self, block, mlp, x):
        gate = self.columns(f"{block}.gate_proj", mlp.gate_proj, x)
        up = self.columns(f"{block}.up_proj", mlp.up_proj, x)
        return self.rows(f"{block}.down_proj", mlp.down_proj, self(f"{block}.act", gate, up))

    def feed_forward(self, mlp, x):
        if self.has("mlp.act"):
            return self.mlp("mlp", mlp, x)
        logits, experts = self("moe.router", x, mlp.gate.weight), mlp.experts
        weights, ids = self("moe.route", logits, *mlp.gate.buffers())
        w = self.own(experts.gate_up_proj, 1, parts=experts.down_proj.shape[2])
        y = self("moe.act", *self("moe.gate_up_proj", x, w, ids).chunk(2, 2))
        y = self(
            "moe.combine", self("moe.down_proj", y, self.own(experts.down_proj, 2), ids), weights
        )
        if self.has("shared.router"):
            gate = self.whole_layer("shared.router", mlp.shared_expert_gate, x)
            return self("shared.add", y, self.mlp("shared", mlp.shared_expert, x), gate)
        if self.has("shared.add"):
            return self("shared.add", y, self.mlp("shared", mlp.shared_experts, x))
        return y

    def embed(self, ids, w):
        first, rows = self.rank * len(w) // self.tp, len(w) // self.tp
        is_own = (first <= ids) & (ids < first + rows)
        return self("embed", (ids - first) * is_own, self.own(w)) * is_own[:, None]


class FromNodes:
    """A `transformers` model, split among ranks. Only their sums and joins are not nodes."""

    def __init__(self, model, spec, tp):
        self.model, self.spec, self.tp = model, spec, tp
        self.nodes, self.used = nodes_of(spec), set()
        self.outside = [Rank(self, rank) for rank in range(tp)]
        self.layers = [
            [Rank(self, rank, layer) for rank in range(tp)] for layer in range(spec.structure.depth)
        ]

    def logits(self, ids, positions):
        text = self.model.model
        x = sum(rank.embed(ids, text.embed_tokens.weight) for rank in self.outside)
        for layer, ranks in zip(text.layers, self.layers, strict=True):
            h = ranks[0]("input_norm", x, layer.input_layernorm.weight)
            x = ranks[0]("attn_residual", x, sum(r.mixer(layer, h, positions) for r in ranks))
            h = ranks[0]("post_attn_norm", x, layer.post_attention_layernorm.weight)
            x = ranks[0]("mlp_residual", x, sum(r.feed_forward(layer.mlp, h) for r in ranks))
        x = self.outside[0]("final_norm", x, text.norm.weight)
        return torch.cat([r.columns("lm_head", self.model.lm_head, x) for r in self.outside], 1)
