"""Run one attention layer and one DeltaNet layer of Qwen3.8-27B from kernels/ alone, on a GPU.

    python benchmarks/layers.py [--batch 4] [--length 1024]

Each layer, with its MLP and random weights, prefills a batch of prompts and then decodes a token.
Errors are against the catalog's specs in float64. The baseline is eager PyTorch in bf16, with
cuBLAS, `scaled_dot_product_attention`, `conv1d` and the chunked form of the delta rule.
"""

import argparse
import sys
from functools import partial
from pathlib import Path

import torch
import torch.nn.functional as F
import triton
import triton.testing

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import theformalera as tfe  # noqa: E402
from kernels import cache, conv, decode, delta, matmul, norm, pointwise, prefill, rope  # noqa: E402
from kernels.common import LAYER, PAGE_SIZE  # noqa: E402
from theformalera.catalog import qwen  # noqa: E402
from theformalera.catalog.models import attention as attention_nodes  # noqa: E402
from theformalera.catalog.models import delta as delta_nodes  # noqa: E402
from theformalera.catalog.models import feed_forward, trunk  # noqa: E402

H, HEADS, KV_HEADS, D = 5120, 24, 4, 256
K_HEADS, V_HEADS, DK, C = 16, 48, 128, 10240


def random_weights():
    weights = {
        node.name.removeprefix("layers[*]."): (torch.randn(n, k) * k**-0.5).bfloat16()
        for node in qwen.spec.nodes
        if "_proj" in node.name
        for n, k in [(node.dims["N"], node.dims["K"])]
    }
    for name, size in {"input_norm": H, "post_attn_norm": H, "q_norm": D, "k_norm": D}.items():
        weights[name] = (0.1 * torch.randn(size)).bfloat16()
    return weights | {
        "out_norm": (1 + 0.1 * torch.randn(DK)).bfloat16(),
        "conv": (0.5 * torch.randn(C, 4)).bfloat16(),
        "A_log": torch.empty(V_HEADS).uniform_(0.01, 1).log(),
        "dt_bias": torch.randn(V_HEADS) - 2,
        "inv_freq": 1e7 ** (-torch.arange(32) / 32),
    }


def attention(ops, w, x, pos):
    q, gate = ops.split_gate(ops.project(x, w["attn.q_proj"]))
    k, v = (ops.project(x, w[f"attn.{n}_proj"]).view(-1, KV_HEADS, D) for n in "kv")
    q, k = ops.q_norm(q, w["q_norm"]), ops.k_norm(k, w["k_norm"])
    q, k = ops.rope(q, k, *ops.rope_table(pos, w["inv_freq"]))
    o = ops.attend_step(q, k, v) if len(x) == ops.batch else ops.attend(q, k, v)
    return ops.project(ops.gate(o, gate).flatten(1), w["attn.o_proj"])


def deltanet(ops, w, x, pos):
    decoding = len(x) == ops.batch
    qkv, z, a, b = (ops.project(x, w[f"gdn.in_proj_{n}"]) for n in ("qkv", "z", "a", "b"))
    qkv = (ops.conv_step if decoding else ops.conv)(qkv, w["conv"])
    q, k, v = qkv.unflatten(1, (-1, DK)).split([K_HEADS, K_HEADS, V_HEADS], 1)
    gates = ops.gates(a, b, w["A_log"], w["dt_bias"])
    o = (ops.delta_step if decoding else ops.delta)(ops.l2norm(q), ops.l2norm(k), v, *gates)
    o = ops.out_norm(o, z.view(-1, V_HEADS, DK), w["out_norm"])
    return ops.project(o.flatten(1), w["gdn.out_proj"])


def layer(mixer, ops, w, x, pos):
    """The mixer's output, which the residual stream would drown, and the layer's."""
    mixed = mixer(ops, w, ops.norm(x, w["input_norm"]), pos)
    x = ops.add(x, mixed)
    h = ops.norm(x, w["post_attn_norm"])
    h = ops.act(ops.project(h, w["mlp.gate_proj"]), ops.project(h, w["mlp.up_proj"]))
    return mixed, ops.add(x, ops.project(h, w["mlp.down_proj"]))


class Kernels:
    def __init__(self, batch, length):
        self.batch, self.length = batch, length
        self.project, self.norm, self.add = matmul.matmul, norm.rmsnorm, pointwise.residual_add
        self.act, self.gate, self.gates = pointwise.silu_mul, pointwise.attn_gate, delta.gates
        self.split_gate = partial(pointwise.split_gate, heads=HEADS)
        self.q_norm = self.k_norm = norm.head_norm
        self.rope, self.rope_table = rope.rope_, rope.rope_table
        self.l2norm, self.out_norm = norm.l2norm, norm.gated_norm
        pages = batch * triton.cdiv(length + 1, PAGE_SIZE)
        self.table = torch.randperm(pages).int().view(batch, -1)
        self.caches = torch.empty(2, pages, PAGE_SIZE, KV_HEADS, D, dtype=torch.bfloat16).unbind()
        self.starts = (torch.arange(batch + 1) * length).int()
        self.seq_lens = torch.full((batch,), length + 1, dtype=torch.int32)
        self.slots = torch.randperm(batch).int()
        self.windows = torch.empty(batch, 3, C, dtype=torch.bfloat16)
        self.states = torch.zeros(batch, V_HEADS, DK, DK)

    def attend(self, q, k, v):
        cache.kv_fill(k, v, *self.caches, self.starts, self.length, self.table)
        return prefill.prefill_attention(q, k, v, self.starts, self.length)

    def attend_step(self, q, k, v):
        cache.kv_write(k, v, *self.caches, self.table, self.seq_lens)
        launch = decode.decode_attention if self.batch >= 32 else decode.split_decode_attention
        return launch(q, *self.caches, self.table, self.seq_lens)

    def conv(self, x, w):
        conv.conv_tail(x, self.windows, self.slots, self.starts)
        return conv.conv(x, w, self.starts, self.length)

    def conv_step(self, x, w):
        return conv.conv_step(x, w, self.windows, self.slots)

    def delta(self, *inputs):
        return delta.delta_prefill(*inputs, self.states, self.slots, self.starts)

    def delta_step(self, *inputs):
        return delta.delta_step(*inputs, self.states, self.slots)


def node(name):
    return tfe.node(LAYER + name)


class Specs:
    def __init__(self, batch, length):
        self.batch, self.length = batch, length
        self.project = lambda x, w: x @ w.T
        self.norm, self.add, self.act = node("input_norm"), node("attn_residual"), node("mlp.act")
        for name in ("split_gate", "q_norm", "k_norm", "rope", "rope_table", "gate"):
            setattr(self, name, node(f"attn.{name}"))
        for name in ("gates", "l2norm", "out_norm"):
            setattr(self, name, node(f"gdn.{name}"))
        self.lengths = torch.full((batch,), length)

    def rows(self, *tensors):
        return [x.unflatten(0, (self.batch, self.length)) for x in tensors]

    def attend(self, q, k, v):
        self.caches = [F.pad(x, (0, 0, 0, 0, 0, 1)) for x in self.rows(k, v)]
        return self.causal(*self.rows(q, k, v)).flatten(0, 1)

    def causal(self, q, k, v):
        return node("attn.prefill")(q, k, v, self.lengths)

    def attend_step(self, q, k, v):
        caches = node("attn.kv_write")(k, v, *self.caches, self.lengths + 1)
        return node("attn.core")(q, *caches, self.lengths + 1)

    def conv(self, x, w):
        (x,) = self.rows(x)
        self.windows = x[:, -3:].mT
        return self.convolve(x, w).flatten(0, 1)

    def convolve(self, x, w):
        return node("gdn.conv")(x, w, self.lengths)

    def conv_step(self, x, w):
        return node("gdn.conv_step")(x, self.windows, w)[0]

    def delta(self, *inputs):
        zeros = inputs[-1].new_zeros(self.batch, V_HEADS, DK, DK)
        o, self.states = node("gdn.prefill")(*self.rows(*inputs), zeros, self.lengths)
        return o.flatten(0, 1)

    def delta_step(self, *inputs):
        return node("gdn.core")(*inputs, self.states)[0]


class Eager(Specs):
    """The specs in bf16, except where PyTorch has something much faster."""

    def __init__(self, batch, length):
        super().__init__(batch, length)
        self.norm = self.q_norm = self.k_norm = lambda x, w: F.rms_norm(x, w.shape, 1 + w, 1e-6)
        # The bare functions, so that the baseline does not pay for tfe.node's checks of shapes.
        self.add, self.act, self.gate = (
            trunk.residual,
            feed_forward.act,
            attention_nodes.output_gate,
        )
        self.split_gate = lambda qg: attention_nodes.split_gate(qg, len(qg), HEADS, D)
        self.rope = lambda q, k, cos, sin: attention_nodes.rope(
            q, k, cos.bfloat16(), sin.bfloat16(), 64
        )
        self.rope_table, self.gates = (
            partial(attention_nodes.three_axis_table, R=64),
            delta_nodes.gates,
        )
        self.l2norm = partial(delta_nodes.l2norm, eps=1e-6)
        self.out_norm = lambda x, z, w: F.rms_norm(x, w.shape, w, 1e-6) * F.silu(z)

    def causal(self, *qkv, is_causal=True):
        q, k, v = (x.transpose(1, 2) for x in qkv)
        o = F.scaled_dot_product_attention(q, k, v, is_causal=is_causal, enable_gqa=True)
        return o.transpose(1, 2)

    def attend_step(self, q, k, v):
        self.caches[0][:, -1], self.caches[1][:, -1] = k, v
        return self.causal(q[:, None], *self.caches, is_causal=False)[:, 0]

    def convolve(self, x, w):
        return F.silu(F.conv1d(x.mT, w[:, None], padding=3, groups=C)[..., : self.length]).mT

    def delta(self, *inputs, chunk=64):
        q, k, v, g, beta = (
            x.float().transpose(1, 2).unflatten(2, (-1, chunk)) for x in self.rows(*inputs)
        )
        q, k = (x.repeat_interleave(V_HEADS // K_HEADS, 1) for x in (q * DK**-0.5, k))
        g, beta = g.cumsum(-1)[..., None], beta[..., None]
        decay = (g - g.mT).tril().exp().tril()
        solved = torch.linalg.solve_triangular(
            beta * (k @ k.mT) * decay,
            beta * torch.cat([v, k * g.exp()], -1),
            upper=False,
            unitriangular=True,
        )
        (u, w), local = solved.split(DK, -1), (q @ k.mT) * decay
        q, k, carry = q * g.exp(), k * (g[..., -1:, :] - g).exp(), g[..., -1:, :].exp()
        state, outputs = q.new_zeros(self.batch, V_HEADS, DK, DK), []
        for n in range(q.shape[2]):
            update = u[:, :, n] - w[:, :, n] @ state
            outputs.append(q[:, :, n] @ state + local[:, :, n] @ update)
            state = carry[:, :, n] * state + k[:, :, n].mT @ update
        self.states = state
        return torch.cat(outputs, 2).transpose(1, 2).flatten(0, 1).bfloat16()

    def delta_step(self, *inputs):
        o, _ = delta_nodes.delta_step(*(x.float() for x in inputs), self.states, 3, DK**-0.5)
        return o.bfloat16()

    def conv_step(self, x, w):
        return delta_nodes.conv_step(x, self.windows, w, 4)[0]


def error(actual, expected):
    return f"{((actual.double() - expected).norm() / expected.norm()).item():.2%}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--batch", type=int, default=4)
    parser.add_argument("--length", type=int, default=1024, help="a multiple of 64")
    options = parser.parse_args()
    batch, length = options.batch, options.length
    if not torch.cuda.is_available():
        raise SystemExit("this benchmark needs a GPU")
    torch.set_default_device("cuda")
    torch.manual_seed(0)
    weights = random_weights()
    exact = {name: w.double() for name, w in weights.items()}
    positions = {
        "prefill": torch.arange(length).repeat(batch),
        "decode": torch.full((batch,), length),
    }
    phases = {
        phase: (torch.randn(len(pos), H).bfloat16(), pos.int().repeat(3, 1))
        for phase, pos in positions.items()
    }
    print(f"{torch.cuda.get_device_name()}, torch {torch.__version__}, triton {triton.__version__}")
    print(f"{batch} prompts of {length} tokens\n")
    print("| Layer | Phase | Run by | Mixer's error | Layer's error | ms | ms in a CUDA graph |")
    print("|---|---|---|---|---|---|---|")
    for mixer in (attention, deltanet):
        specs = Specs(batch, length)
        expected = {
            p: layer(mixer, specs, exact, x.double(), pos) for p, (x, pos) in phases.items()
        }
        for ops in (Kernels(batch, length), Eager(batch, length)):
            runs = {p: partial(layer, mixer, ops, weights, *inputs) for p, inputs in phases.items()}
            # Timing advances the states, so both phases are checked first.
            errors = {p: list(map(error, run(), expected[p])) for p, run in runs.items()}
            for phase, run in runs.items():
                times = [f"{triton.testing.do_bench(run, return_mode='median'):.3f}", ""]
                if phase == "decode":
                    times[1] = f"{triton.testing.do_bench_cudagraph(run):.3f}"
                cells = [mixer.__name__, phase, type(ops).__name__.lower(), *errors[phase], *times]
                print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
