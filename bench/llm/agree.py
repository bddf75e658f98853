"""Checks that `llm` chooses the same tokens as `transformers` does in float32."""

import argparse
import subprocess
import sys
from pathlib import Path

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

PROMPTS = [
    "Why is the sky blue?",
    "Write a Python function that reverses a string.",
    "Translate into English: « Où est la bibliothèque ? » 🙂",
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("llm", type=Path, help="a build of examples/llm")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--tokens", type=int, default=64)
    options = parser.parse_args()
    tokenizer = AutoTokenizer.from_pretrained(options.model)
    model = AutoModelForCausalLM.from_pretrained(options.model, dtype=torch.float32)
    command = [options.llm.resolve(), "--model", options.model, "--ids"]
    command += ["--tokens", str(options.tokens)]

    for prompt in PROMPTS:
        chat = tokenizer.apply_chat_template(
            [{"role": "user", "content": prompt}],
            add_generation_prompt=True,
            return_dict=True,
            return_tensors="pt",
        )
        whole = model.generate(**chat, do_sample=False, max_new_tokens=options.tokens)
        expected = whole[0, chat["input_ids"].shape[1] :].tolist()
        printed = subprocess.check_output([*command, prompt])
        tokens = [int(token) for token in printed.split()]
        if tokens != expected:
            sys.exit(f"{prompt}\n  llm: {tokens}\n  transformers: {expected}")
        print(f"{len(tokens)} tokens agree: {prompt}")


if __name__ == "__main__":
    main()
