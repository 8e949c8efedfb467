"""A model's nodes, chained on each rank and summed, equal the model of `transformers`."""

import copy
import sys
from functools import cache

import pytest
import torch
from model_support import CONFIGS, FromNodes, nodes_of, spec_of
from spec_support import shape_of

from theformalera.catalog import layers_of, qwen

# transformers looks for a package named `kernels`, and would find this repository's folder.
with pytest.MonkeyPatch.context() as patch:
    patch.setitem(sys.modules, "kernels", None)
    for family in ("llama", "qwen3", "qwen3_moe", "qwen3_5", "qwen3_5_moe", "deepseek_v3"):
        pytest.importorskip(f"transformers.models.{family}.modeling_{family}")
    from transformers import AutoConfig, AutoModelForCausalLM


def theirs(config):
    return AutoConfig.for_model(**copy.deepcopy(config))


@cache
def model_and_logits(name):
    torch.manual_seed(0)
    model = AutoModelForCausalLM.from_config(theirs(CONFIGS[name])).eval().requires_grad_(False)
    for weight in model.state_dict().values():
        weight.normal_(std=weight.shape[-1] ** -0.5 if weight.ndim > 1 else 0.5)
    ids, positions = torch.randint(52, (9,)), torch.randint(40, (3, 9))
    given = positions[:, None] if name.startswith("qwen3_5") else positions[:1]
    # Without a mask, positions that jump are taken for several packed sequences.
    seen = torch.ones(1, 9, dtype=torch.long)
    logits = model(ids[None], attention_mask=seen, position_ids=given, use_cache=False).logits[0]
    return model, ids, positions, logits


@pytest.mark.parametrize("tp", [1, 2, 4])
@pytest.mark.parametrize("name", CONFIGS)
def test_prefill_a_further_chunk_and_decode_give_the_models_logits(name, tp):
    model, ids, positions, expected = model_and_logits(name)
    ours = FromNodes(model, spec_of(CONFIGS[name], tp), tp)
    chunks = [ours.logits(ids[a:b], positions[:, a:b]) for a, b in ((0, 5), (5, 8), (8, 9))]
    torch.testing.assert_close(torch.cat(chunks).float(), expected, rtol=1e-4, atol=1e-4)
    assert ours.used == set(ours.nodes)


@pytest.mark.parametrize("name", CONFIGS)
def test_a_config_means_the_same_once_transformers_has_saved_it(name, tmp_path):
    theirs(CONFIGS[name]).save_pretrained(tmp_path)
    saved, given = spec_of(tmp_path), spec_of(CONFIGS[name])
    assert saved.structure == given.structure
    assert [{**vars(n), "spec": 0} for n in saved.nodes] == [
        {**vars(n), "spec": 0} for n in given.nodes
    ]


def test_the_catalogs_model_has_the_weights_and_layers_of_the_full_size_one():
    nodes, config = nodes_of(qwen.spec), theirs(qwen.CONFIG)
    for name, kind in {"attn.core": "full_attention", "gdn.core": "linear_attention"}.items():
        assert layers_of(nodes[name]) == [i for i, k in enumerate(config.layer_types) if k == kind]
    config.layer_types, config.num_hidden_layers = config.layer_types[2:4], 2
    with torch.device("meta"):
        full = AutoModelForCausalLM.from_config(config)
    weights = {name.split(".")[-2]: w.shape for name, w in full.named_parameters()}
    projections = {name: node for name, node in nodes.items() if "N" in node.dims}
    assert len(projections) == 13
    for name, node in projections.items():
        assert weights[name.rpartition(".")[2]] == shape_of(node.inputs["w"], node.dims)
