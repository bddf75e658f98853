"""The same shapes in `transformers`, on PyTorch with neither graphs nor `compile`."""

import time

import torch
from shapes import Shape
from transformers import AutoModelForCausalLM, DynamicCache, LlamaConfig


def tokens_a_second(shape: Shape, prompt: str, tokens: int, device: str) -> float:
    """Decodes greedily with random bf16 weights, and reads each token back."""
    config = LlamaConfig(
        hidden_size=shape.hidden,
        intermediate_size=shape.intermediate,
        num_hidden_layers=shape.layers,
        num_attention_heads=shape.heads,
        num_key_value_heads=shape.kv_heads,
        head_dim=shape.head_size,
        vocab_size=shape.vocabulary,
        tie_word_embeddings=True,
    )
    with torch.device(device):
        model = AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).eval()
    # cuDNN's attention makes a plan for each new length, which is slower still.
    torch.backends.cuda.enable_cudnn_sdp(False)

    def arrivals(count: int) -> list[float]:
        latest = torch.tensor([list(prompt.encode())], device=device)
        cache, times = DynamicCache(), []
        for _ in range(count):
            latest = model(latest, past_key_values=cache).logits[:, -1:].argmax(-1)
            latest.item()
            times.append(time.perf_counter())
        return times

    with torch.inference_mode():
        arrivals(4)
        times = arrivals(tokens)
    return (tokens - 1) / (times[-1] - times[0])
