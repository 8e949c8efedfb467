"""The text model of Qwen3.8-27B, unsharded."""

from __future__ import annotations

from theformalera.catalog.models import model

CONFIG = {
    "model_type": "qwen3_5_text",
    "hidden_size": 5120,
    "intermediate_size": 17408,
    "vocab_size": 248320,
    "num_hidden_layers": 64,
    "full_attention_interval": 4,
    "max_position_embeddings": 262144,
    "rms_norm_eps": 1e-6,
    "num_attention_heads": 24,
    "num_key_value_heads": 4,
    "head_dim": 256,
    "partial_rotary_factor": 0.25,
    "linear_num_key_heads": 16,
    "linear_num_value_heads": 48,
    "linear_key_head_dim": 128,
    "linear_value_head_dim": 128,
    "linear_conv_kernel_dim": 4,
}
"""The keys of `text_config`, in the model's `config.json`, that the nodes depend on."""

spec = model("Qwen/Qwen3.8-27B@1.0", CONFIG)
