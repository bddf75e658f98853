"""Times `llm --random` on an NVIDIA GPU against a hand-built CUDA graph and PyTorch."""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import median

from shapes import SHAPES, Shape

PROMPT = "Why is the sky blue?"
OURS = "polyqueue"
GRAPHS = ["CUDA graph", "CUDA graph with early start"]


@dataclass(frozen=True)
class Run:
    tokens: list[str]
    log: str

    def figure(self, unit: str) -> float:
        return float(re.findall(rf"([\d.]+) {unit}", self.log)[0])

    def speed(self) -> float:
        return self.figure("tokens a second")


def run(*command: str | Path) -> Run:
    variables = os.environ | {"POLYQUEUE_BACKEND": "cuda"}
    done = subprocess.run(
        command, env=variables, capture_output=True, text=True, check=False
    )
    if done.returncode != 0:
        sys.exit(f"{command[0]} failed:\n{done.stderr}")
    return Run(done.stdout.split(), done.stderr)


def build_graph(shape: Shape, early_start: int, program: Path) -> Path:
    sizes = asdict(shape) | {"early_start": early_start}
    macros = [f"-D{name.upper()}={size}" for name, size in sizes.items()]
    source = Path(__file__).with_name("graph.cu")
    run("nvcc", "-O3", "-std=c++17", "-arch=native", *macros, source, "-o", program)
    return program


def spread(values: list[float], digits: int) -> str:
    middle, low, high = (f"{pick(values):.{digits}f}" for pick in (median, min, max))
    return f"{middle} ({low} to {high})"


def compare(size: str, llm: Path, tokens: int, rounds: int) -> float:
    """Runs the programs in turn, and returns polyqueue's tokens a second."""
    with tempfile.TemporaryDirectory() as folder:
        commands: dict[str, list[str | Path]] = {
            OURS: [llm, "--random", size, PROMPT, "--tokens"]
        }
        for early_start, name in enumerate(GRAPHS):
            graph = build_graph(SHAPES[size], early_start, Path(folder, name))
            commands[name] = [graph, PROMPT]
        runs: dict[str, list[Run]] = {name: [] for name in commands}
        for _ in range(rounds):
            for name, command in commands.items():
                runs[name].append(run(*command, str(tokens)))

    first = runs[GRAPHS[0]][0]
    print(f"{size}, {first.log.splitlines()[0]}")
    most = first.figure("GB/s") * 1e9 / SHAPES[size].weight_bytes()
    ours = [each.speed() for each in runs[OURS]]
    for name, own in runs.items():
        speeds = [each.speed() for each in own]
        share = f"{median(speeds) / most:.0%} of the memory's bandwidth"
        print(f"  {name}: {spread(speeds, 0)} tokens a second, {share}")
        if name != OURS:
            ratios = [a / b for a, b in zip(ours, speeds, strict=True)]
            print(f"    polyqueue over that: {spread(ratios, 2)}")
    for name, own in runs.items():
        if any(each.tokens != first.tokens for each in own):
            sys.exit(f"the tokens of {name} differ from those of {GRAPHS[0]}")
    print(f"  all {tokens} tokens agree", flush=True)
    return median(ours)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("llm", type=Path, help="a release build of examples/llm")
    parser.add_argument("--tokens", type=int, default=256)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--no-pytorch", action="store_true")
    options = parser.parse_args()
    llm = options.llm.resolve()
    ours = {size: compare(size, llm, options.tokens, options.rounds) for size in SHAPES}
    if options.no_pytorch:
        return
    # Only now, so that PyTorch holds nothing on the GPU while the others run.
    import eager

    for size, shape in SHAPES.items():
        speed = eager.tokens_a_second(shape, PROMPT, options.tokens, "cuda")
        print(f"{size}, PyTorch eager: {speed:.0f} tokens a second")
        print(f"  polyqueue over PyTorch: {ours[size] / speed:.1f}")


if __name__ == "__main__":
    main()
