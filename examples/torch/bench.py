"""The host's time for one call on a GPU's tensor, beside one of PyTorch's own."""

import statistics
import time
from collections.abc import Callable

import polyqueue_torch as pq
import torch

# Fewer than a queue holds, so that no call waits for the device.
BURST = 50


def microseconds(call: Callable[[], object]) -> float:
    times = []
    for _ in range(100):
        torch.cuda.synchronize()
        began = time.perf_counter()
        for _ in range(BURST):
            call()
        times.append((time.perf_counter() - began) / BURST * 1e6)
    return statistics.median(times)


def row(length: int) -> str:
    x = torch.zeros(length, device="cuda")
    indices = torch.zeros(length, dtype=torch.int32, device="cuda")
    table = torch.zeros(16, dtype=torch.int32, device="cuda")
    calls: list[Callable[[], object]] = [
        lambda: pq.scale_shift(x, 0.5, 1.0),
        lambda: pq.look_up(indices, table),
        lambda: x.mul_(0.5),
    ]
    return f"{length:>10}" + "".join(f"{microseconds(call):>13.1f}" for call in calls)


def main() -> None:
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}; µs a call")
    for name, stream in (
        ("default", torch.cuda.default_stream()),
        ("side", torch.cuda.Stream()),
    ):
        print(f"{name:>7} stream  scale_shift  look_up  Tensor.mul_")
        with torch.cuda.stream(stream):
            for length in 1, 1 << 16, 1 << 22, 1 << 26:
                print(row(length))


if __name__ == "__main__":
    main()
