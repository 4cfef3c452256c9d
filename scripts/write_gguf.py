"""Write a SmolLM2 model from Hugging Face as a GGUF file, which llama.cpp serves: write_gguf.py MODEL FILE"""

import json
import sys
from pathlib import Path

import gguf
import numpy as np
from huggingface_hub import hf_hub_download
from safetensors import safe_open

STORED_AS = gguf.GGMLQuantizationType.Q8_0


def write_gguf(model: str, path: Path) -> None:
    config = read_json(model, "config.json")
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    add_tokenizer(writer, model, config)
    add_weights(writer, model, config)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def add_tokenizer(writer: gguf.GGUFWriter, model: str, config: dict) -> None:
    tokenizer = read_json(model, "tokenizer.json")
    ids = tokenizer["model"]["vocab"]
    tokens = sorted(ids, key=ids.get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    merges = [pair if isinstance(pair, str) else " ".join(pair) for pair in tokenizer["model"]["merges"]]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if each in special else gguf.TokenType.NORMAL for each in tokens])
    writer.add_token_merges(merges)
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(read_json(model, "tokenizer_config.json")["chat_template"])


def add_weights(writer: gguf.GGUFWriter, model: str, config: dict) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    head_size = config["hidden_size"] // config["num_attention_heads"]
    with safe_open(hf_hub_download(model, "model.safetensors"), "pt") as stored:
        for own_name in stored.keys():  # noqa: SIM118 (it is no dict)
            name = names.get_name(own_name, try_suffixes=(".weight",))
            weights = stored.get_tensor(own_name).float().numpy()
            if own_name.endswith(("q_proj.weight", "k_proj.weight")):
                weights = interleaved(weights, head_size)
            if weights.ndim == 1:
                writer.add_tensor(name, weights)
            else:
                writer.add_tensor(name, gguf.quantize(weights, STORED_AS), raw_dtype=STORED_AS)


def interleaved(weights: np.ndarray, head_size: int) -> np.ndarray:
    """The rotary embedding pairs a head's two halves in transformers, and neighbouring rows in llama.cpp."""
    rows = np.arange(len(weights)).reshape(-1, 2, head_size // 2)
    return weights[rows.transpose(0, 2, 1).ravel()]


def read_json(model: str, name: str) -> dict:
    return json.loads(Path(hf_hub_download(model, name)).read_bytes())


if __name__ == "__main__":
    write_gguf(sys.argv[1], Path(sys.argv[2]))
