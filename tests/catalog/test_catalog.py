"""Finding nodes, and the trace of every built-in one."""

import subprocess
import sys

import pytest
import torch
import torch.nn.functional as F
from spec_support import assert_trace_matches_torch, random_inputs, shape_of, variant_of

import theformalera as tfe
from theformalera.catalog import find, ops, qwen
from theformalera.claims.variant import trace
from theformalera.errors import AnnotationError
from theformalera.nodes import running

QWEN = "Qwen/Qwen3.8-27B@1.0"
SIZES = {"T": 3, "B": 2, "S": 5, "Q": 3, "M": 3, "N": 4, "K": 5, "V": 7, "D": 4, "G": 2}
SIZES |= {"heads": 3, "kv_heads": 2}


def spec_with(name, *nodes):
    spec = tfe.Spec(name)
    for node in nodes:
        spec.node(node)(lambda: None)
    return spec


def test_a_layer_that_has_the_node_finds_it():
    assert find(f"{QWEN}:layers[3].attn.core") is find(f"{QWEN}:layers[*].attn.core")
    assert find(f"{QWEN}:layers[62].gdn.conv").lengths == {"S": "seq_lens"}
    assert find(f"{QWEN}:layers[0].mlp.act").dims == {"T": (1, 262144), "H": 5120, "I": 17408}


@pytest.mark.parametrize(
    ("target", "words"),
    [
        (f"{QWEN}:layers[0].attn.core", "layer 0 has no attn.core: layers 3, 7, 11, 15"),
        (f"{QWEN}:layers[3].gdn.core", "layer 3 has no gdn.core"),
        (f"{QWEN}:layers[64].mlp.act", "layers 0 to 63"),
        (f"{QWEN}:layers[-1].mlp.act", "no layer -1"),
        (f"{QWEN}:mlp.act", "Did you mean 'layers[*].mlp.act'"),
        (f"{QWEN}:layers[*].mlp.acts", "Did you mean 'layers[*].mlp.act'"),
        (f"{QWEN}:layers[*].final_norm", "Did you mean 'final_norm'"),
        (f"{QWEN}:core", "'layers[*].attn.core' or 'layers[*].gdn.core'"),
        ("Qwen/Qwen3.8-27B@2.0:embed", f"no such version. Use {QWEN}"),
        ("ops:softmax", "needs its version. Use ops@1.0"),
        ("Qwen/Qwen3-27B@1.0:embed", f"Did you mean '{QWEN}'"),
        ("softmax", "<spec>@<version>:<node>"),
        (None, "<spec>@<version>:<node>"),
    ],
)
def test_a_wrong_target_says_what_would_be_right(target, words):
    with pytest.raises(AnnotationError) as raised:
        find(target)
    assert raised.value.field == "target"
    assert words in raised.value.message


def test_a_files_own_spec_comes_first_and_other_twins_are_an_error():
    own, other = spec_with("ops@1.0", "add"), spec_with("ops@1.0", "add", "sub")
    assert find("ops@1.0:add", [own], [other]) is own.nodes[0]
    with pytest.raises(AnnotationError, match="two specs are named 'ops@1.0': the built-in one"):
        find("ops@1.0:add", others=[other])
    with pytest.raises(AnnotationError, match="two nodes 'add'"):
        find("twice@1:add", [spec_with("twice@1", "add", "add")])


def test_listing_the_catalog_does_not_import_torch():
    code = "import sys, theformalera.catalog; assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


def admitted_inputs(node, dims):
    given = {"seq_lens": torch.tensor([5, 3]), "q_lens": torch.tensor([3, 1])}
    given |= {name: torch.tensor([6, 0, 2]) for name in ("ids", "labels")}
    return random_inputs(node, dims, **given)


@pytest.mark.parametrize("node", [*qwen.spec.nodes, *ops.spec.nodes], ids=lambda node: node.name)
def test_the_trace_of_a_node_equals_its_function(node):
    trace(variant_of(node))
    dims = {
        name: size if isinstance(size, int) else SIZES[name] for name, size in node.dims.items()
    }
    if "w" in node.inputs and len(shape := shape_of(node.inputs["w"], dims)) == 2 and shape[1] > 99:
        # The weights are too large to hold, and no function depends on their size.
        dims |= {name: SIZES[name] for name in ("N", "V") if name in dims}
        node = type(node)(**{**vars(node), "dims": {**node.dims, **dims}})
    assert_trace_matches_torch(node, admitted_inputs(node, dims), dims, samples=24)


def attention(q, k, v, scale, visible, **options):
    return F.scaled_dot_product_attention(q, k, v, visible, scale=scale, **options)


def rotated(pairs, cos, sin):
    return torch.view_as_real(torch.view_as_complex(pairs) * torch.complex(cos, sin)[:, None])


CAUSAL = torch.ones(5, 5, dtype=torch.bool).tril()
REFERENCES = {
    "attention": lambda q, k, v, scale: attention(q, k, v, scale, None),
    "causal_attention": lambda q, k, v, scale: attention(q, k, v, scale, CAUSAL),
    "grouped_attention": lambda q, k, v, scale: attention(q, k, v, scale, CAUSAL, enable_gqa=True),
    "windowed_attention": lambda q, k, v, scale, window: attention(q, k, v, scale, CAUSAL.triu(-1)),
    "rms_norm": lambda x, w, eps: F.rms_norm(x, (4,), w, eps),
    "cross_entropy": lambda logits, labels: F.cross_entropy(logits, labels, reduction="none"),
    "rope_interleaved": lambda x, cos, sin: rotated(x.unflatten(-1, (2, 2)), cos, sin).flatten(-2),
    "rope_half": lambda x, cos, sin: rotated(
        x.unflatten(-1, (2, 2)).mT.contiguous(), cos, sin
    ).mT.flatten(-2),
}


@pytest.mark.parametrize("name", REFERENCES)
def test_a_generic_node_equals_torchs_own_operation(name):
    node = find(f"ops@1.0:{name}")
    dims = {dim: SIZES[dim] for dim in node.dims}
    inputs = admitted_inputs(node, dims)
    (result,) = running.call(node, inputs, dims).values()
    torch.testing.assert_close(result, REFERENCES[name](**inputs))
