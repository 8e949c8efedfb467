"""What `tfe.model` makes of a config, and what it refuses."""

import hashlib
import json
from pathlib import Path

import pytest
import torch
from model_support import CONFIGS, LATENT, YARN, nodes_of, spec_of
from spec_support import assert_trace_matches_torch, random_inputs

from theformalera.catalog import find, qwen
from theformalera.errors import AnnotationError
from theformalera.nodes.declaration import declare
from theformalera.run.digests import fields_of

ROOT = Path(__file__).parents[2]
LLAMA, MOE = CONFIGS["llama"], CONFIGS["qwen3_moe"]


def test_the_catalogs_model_declares_what_its_version_1_0_was_released_with():
    declared = sorted(json.dumps(fields_of(node)) for node in qwen.spec.nodes)
    assert hashlib.sha256(json.dumps(declared).encode()).hexdigest()[:16] == "b4b272767e067736"


def test_the_config_of_the_repositorys_ranks_is_the_catalogs():
    assert json.loads((ROOT / "specs/qwen3.8-27b.json").read_text()) == qwen.CONFIG


def test_a_rank_has_its_share_and_a_kv_head_is_copied_when_there_are_too_few():
    def sizes(tp):
        nodes = nodes_of(spec_of(qwen.CONFIG, tp))
        assert list(nodes) == list(nodes_of(qwen.spec))
        attn = [nodes["attn.core"].dims[dim] for dim in ("heads", "kv_heads", "G")]
        return nodes["mlp.act"].dims["I"], nodes["gdn.conv"].dims["C"], *attn

    assert sizes(2) == (8704, 5120, 12, 2, 6)
    assert sizes(8) == (2176, 1280, 3, 1, 3)


def test_a_multimodal_config_gives_its_text_model_in_its_type():
    outer = {"model_type": "qwen3_5", "dtype": "float16", "text_config": qwen.CONFIG}
    assert nodes_of(spec_of(outer))["mlp.act"].inputs["up"] == "fp16[T, I]"
    with pytest.raises(AnnotationError, match="text_config.head_dim is None"):
        spec_of(outer | {"text_config": qwen.CONFIG | {"head_dim": None}})


def test_a_stretched_context_counts_and_a_short_one_does_not_bound_a_batch():
    nodes = nodes_of(spec_of(LLAMA | {"max_position_embeddings": 20, "rope_scaling": YARN}))
    assert nodes["attn.core"].dims["S"] == (1, 64)
    assert nodes["attn.rope_table"].requires == ["0 <= pos < 64"]
    assert nodes["mlp.act"].dims["T"] == (1, 262144)


def test_a_target_may_name_only_a_layer_that_has_the_node():
    spec = spec_of(MOE)
    assert find("tiny@1:layers[1].moe.act", [spec]).name == "layers[*].moe.act"
    with pytest.raises(AnnotationError, match="layer 1 has no mlp.act: layers 0, 2, 3 do"):
        find("tiny@1:layers[1].mlp.act", [spec])
    with pytest.raises(AnnotationError, match="layers 0 to 3"):
        find("tiny@1:layers[4].mlp.act", [spec])


def without(config, key):
    return {name: value for name, value in config.items() if name != key}


@pytest.mark.parametrize(
    ("config", "tp", "words"),
    [
        (LLAMA | {"model_type": "gemma3"}, 1, "model_type is 'gemma3'; expected one of the sup"),
        (without(LLAMA, "model_type"), 1, "model_type is missing"),
        (without(LLAMA, "intermediate_size"), 1, "intermediate_size is missing"),
        (without(CONFIGS["qwen3"], "head_dim"), 1, "head_dim is missing"),
        (without(LATENT, "q_lora_rank"), 1, "q_lora_rank is missing"),
        (without(MOE, "num_experts"), 1, "num_experts is missing"),
        (LLAMA | {"hidden_size": "24"}, 1, "hidden_size is '24'; expected an integer"),
        (LLAMA | {"rms_norm_eps": float("nan")}, 1, "rms_norm_eps is nan"),
        (LLAMA | {"num_key_value_heads": 3}, 1, "a divisor of num_attention_heads (4)"),
        (LLAMA | {"hidden_act": "gelu"}, 1, "hidden_act is 'gelu'"),
        (LLAMA | {"dtype": "int8"}, 1, "dtype is 'int8'"),
        (LLAMA | {"head_dim": 7}, 1, "head_dim (7) cannot be rotated"),
        (LLAMA | {"rope_scaling": {"type": "su"}}, 1, "rope_scaling.type is 'su'"),
        (MOE | {"use_sliding_window": True}, 1, "use_sliding_window is True"),
        (MOE | {"num_experts_per_tok": 7}, 1, "num_experts_per_tok is 7"),
        (qwen.CONFIG | {"layer_types": ["full_attention"]}, 1, "for each of 64 layers"),
        (LATENT | {"scoring_func": "softmax"}, 1, "scoring_func is 'softmax'"),
        (LATENT | {"n_group": 5}, 1, "n_group is 5"),
        (qwen.CONFIG, 3, "tp=3 does not divide vocab_size (248320), num_key_value_heads (4), "),
        (MOE, 8, "moe_intermediate_size (12)"),
        (LLAMA, 0, "tp is a number of ranks"),
        (LLAMA, 2.0, "tp is a number of ranks"),
        ("absent.json", 1, "tests/absent.json: cannot be read"),
        ("model_support.py", 1, "model_support.py: cannot be read as JSON"),
        ([LLAMA], 1, "or a dict, not a list"),
    ],
)
def test_a_mistake_is_named(config, tp, words):
    with pytest.raises(AnnotationError) as raised:
        spec_of(config, tp)
    assert words in str(raised.value)


def one_for_each_function():
    known = {node.function for node in qwen.spec.nodes}
    nodes = [node for config in CONFIGS.values() for node in spec_of(config).nodes]
    assert not [problem for node in nodes for problem in declare(node).problems]
    return {
        f"{node.function.__module__.rpartition('.')[2]}.{node.function.__name__}"
        + f" {node.constants.get('renormalise', '')}".rstrip(): node
        for node in nodes
        if node.function not in known or node.name.endswith("rope")
    }


NODES = one_for_each_function()


@pytest.mark.parametrize("name", NODES)
def test_the_trace_of_a_node_equals_its_function(name):
    node, free = NODES[name], {"T": 3, "B": 2, "S": 5, "Q": 3}
    dims = {dim: free.get(dim, size) for dim, size in node.dims.items()}
    given = {"seq_lens": torch.tensor([5, 3]), "q_lens": torch.tensor([3, 1])}
    given["ids"] = torch.tensor([[5, 0, 2], [1, 4, 3], [2, 0, 1]])
    assert_trace_matches_torch(node, random_inputs(node, dims, **given), dims, samples=8)
