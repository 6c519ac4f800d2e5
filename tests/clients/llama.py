# conda: python=3.12 pip llama.cpp=7700=cuda130*
# peer: llama.cpp=7700=cpu*
# pip: numpy gguf huggingface_hub
"""conda-forge's CUDA build of llama.cpp, against its CPU build, on SmolLM2-135M."""

import functools
import json
import os
import re
import subprocess
import sys
import unittest
from pathlib import Path
from unittest import mock

import gguf
import numpy as np
from huggingface_hub import hf_hub_download

DEVICE = os.environ["ANYWARP_DEVICE"]
CUDA_BUILD = Path(sys.prefix) / "bin"
CPU_BUILD = Path(f"{sys.prefix}_peer") / "bin"
MODELS = Path(os.environ["XDG_CACHE_HOME"]) / "llama"
TEXT = Path(__file__).parents[2] / "LICENSE"


def download(name: str) -> bytes:
    return Path(hf_hub_download("HuggingFaceTB/SmolLM2-135M", name)).read_bytes()


def convert(path: Path) -> None:
    """llama.cpp's own converter needs PyTorch."""
    config, tokenizer = (json.loads(download(name)) for name in ("config.json", "tokenizer.json"))
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads["q_proj"])
    writer.add_head_count_kv(heads["k_proj"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    vocabulary = tokenizer["model"]["vocab"]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(sorted(vocabulary, key=vocabulary.get))
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])

    weights = download("model.safetensors")
    start = 8 + int.from_bytes(weights[:8], "little")
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, entry in json.loads(weights[8:start]).items():
        if name == "__metadata__":
            continue
        begin, end = entry["data_offsets"]
        bits = np.frombuffer(weights, np.uint16, (end - begin) // 2, start + begin).astype(np.uint32) << 16
        values = bits.view(np.float32).reshape(entry["shape"])
        if count := heads.get(name.split(".")[-2]):  # Rotations pair adjacent rows here, and not halves.
            values = values.reshape(count, 2, -1, values.shape[1]).swapaxes(1, 2).reshape(values.shape)
        ours = names.get_name(name, try_suffixes=[".weight"])
        writer.add_tensor(ours, values.astype(np.float16) if values.ndim == 2 else values)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def run(build: Path, program: str, *arguments: str | Path) -> subprocess.CompletedProcess[str]:
    result = subprocess.run([build / program, *arguments], capture_output=True, text=True, check=False)
    if result.returncode != 0:
        raise RuntimeError(f"{program} ended with {result.returncode}:\n{result.stderr[-2000:]}")
    return result


@functools.cache
def model(form: str) -> Path:
    MODELS.mkdir(parents=True, exist_ok=True)
    path = MODELS / f"{form}.gguf"
    if not path.exists():
        partial = path.with_suffix(".part")
        convert(partial) if form == "F16" else run(CPU_BUILD, "llama-quantize", model("F16"), partial, form)
        partial.rename(path)
    return path


@unittest.skipIf(DEVICE.startswith("interpreter"), "the interpreter is too slow")
class Llama(unittest.TestCase):
    def perplexity(self, build: Path, form: str, options: str, device: str = DEVICE) -> float:
        with mock.patch.dict(os.environ, ANYWARP_DEVICE=device):
            log = run(
                build,
                "llama-perplexity",
                "-m",
                model(form),
                "-f",
                TEXT,
                "--no-warmup",
                "-t",
                "1",
                *options.split(),
            ).stderr
        self.assertEqual("offloaded 31/31 layers" in log, build == CUDA_BUILD)
        return float(re.findall(r"Final estimate: PPL = ([\d.]+)", log)[0])

    def agree(self, form: str, flash_attention: str) -> None:
        """A prompt and generation take different kernels: the second reads one token at a time.

        With quantised inputs, rounding alone moves the result of 126 tokens by 1%, so 504 are scored. That
        is too many for a software driver to generate, so other devices generate a few beside the CPU device.
        """
        long = f"-fa {flash_attention} -c 128 -b 128 --chunks 8"
        short = f"-fa {flash_attention} -c 64 -b 64 --chunks 1 -ub 1"
        generation = (f"{long} -ub 1", CPU_BUILD) if DEVICE == "cpu" else (short, CUDA_BUILD)
        for label, (options, peer) in ("prompt", (long, CPU_BUILD)), ("generation", generation):
            with self.subTest(label):
                expected = self.perplexity(peer, form, options, "cpu")
                actual = self.perplexity(CUDA_BUILD, form, options)
                print(f"\n{form}, {label}: perplexity {actual}, against {expected}", file=sys.stderr)
                self.assertAlmostEqual(actual / expected, 1, delta=0.01)

    def test_f16(self) -> None:
        self.agree("F16", "off")

    def test_f16_flash_attention(self) -> None:
        self.agree("F16", "on")

    def test_q8(self) -> None:
        self.agree("Q8_0", "off")

    def test_q8_flash_attention(self) -> None:
        self.agree("Q8_0", "on")

    # Not Q4_0, for which llama.cpp's CUDA and CPU kernels have different formulas; see docs/llama.md.
    def test_q4(self) -> None:
        self.agree("IQ4_NL", "off")

    def test_q4_flash_attention(self) -> None:
        self.agree("IQ4_NL", "on")
