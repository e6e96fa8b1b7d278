"""Models whose weights are a hole in the file, after GGUF's and safetensors' specifications."""

import json
import math
import os
import struct

from support.software import write

MIB = 1 << 20
F16 = 1


def text(value):
    return struct.pack("<Q", len(value)) + value.encode()


def typed(value):
    if isinstance(value, str):
        return struct.pack("<I", 8) + text(value)
    if isinstance(value, list):
        return struct.pack("<IIQ", 9, 8, len(value)) + b"".join(map(text, value))
    return struct.pack("<II", 4, value)


def gguf_header(keys, tensors):
    header = b"GGUF" + struct.pack("<IQQ", 3, len(tensors), len(keys))
    header += b"".join(text(key) + typed(value) for key, value in keys.items())
    offset = 0
    for name, shape in tensors.items():
        header += text(name) + struct.pack(f"<I{len(shape)}QIQ", len(shape), *shape, F16, offset)
        offset += 2 * math.prod(shape)
    return header + bytes(-len(header) % 32), offset


def gguf(path, keys, tensors):
    header, size = gguf_header(keys, tensors)
    os.truncate(write(path, header), len(header) + size)
    return path


def plain_model(layer_mib=256, architecture="llama", layers=32, kind="ffn_up"):
    """Each layer caches 4 KiB a token. The embeddings and the output take 8 MiB each."""
    settings = {
        "block_count": layers,
        "context_length": 131072,
        "embedding_length": 4096,
        "attention.head_count": 32,
        "attention.head_count_kv": 8,
    }
    keys = {"general.architecture": architecture}
    keys |= {f"{architecture}.{key}": value for key, value in settings.items()}
    tensors = {"token_embd.weight": (4096, 1024), "output.weight": (4096, 1024)}
    tensors |= {f"blk.{i}.{kind}.weight": (4096, layer_mib * 128) for i in range(layers)}
    return keys, tensors


def safetensors(folder, shard_mib, shards=2, **config):
    size = shard_mib * MIB
    for i in range(shards):
        tensor = {"dtype": "F16", "shape": [size // 2], "data_offsets": [0, size]}
        header = json.dumps({"__metadata__": {"format": "pt"}, f"t{i}": tensor}).encode()
        path = folder / f"model-{i + 1:05}-of-{shards:05}.safetensors"
        write(path, struct.pack("<Q", len(header)) + header)
        os.truncate(path, 8 + len(header) + size)
    usual = {
        "model_type": "llama",
        "architectures": ["LlamaForCausalLM"],
        "num_hidden_layers": 32,
        "num_attention_heads": 32,
        "num_key_value_heads": 8,
        "hidden_size": 4096,
        "max_position_embeddings": 131072,
    }
    write(folder / "config.json", json.dumps(usual | config))
    return folder


def ollama_store(store, name, tag, **parameters):
    gguf(store / "blobs/sha256-aa", *plain_model())
    write(store / "blobs/sha256-bb", json.dumps(parameters))
    layers = [
        {"mediaType": f"application/vnd.ollama.image.{kind}", "digest": f"sha256:{digest}"}
        for kind, digest in (("model", "aa"), ("params", "bb"))
    ]
    manifest = store / "manifests/registry.ollama.ai/library" / name / tag
    write(manifest, json.dumps({"schemaVersion": 2, "layers": layers}))
    return store
