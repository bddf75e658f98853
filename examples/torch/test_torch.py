"""The extension on PyTorch's tensors, on a GPU."""

import time
import unittest

import polyqueue_torch as pq
import torch

# Cycles for which `torch.cuda._sleep` keeps a stream busy: about half a second.
LONG = 1_000_000_000


def ones() -> torch.Tensor:
    return torch.ones(1 << 20, device="cuda")


class OnTheGpu(unittest.TestCase):
    def setUp(self) -> None:
        # Loading a kernel waits for the device.
        pq.scale_shift(ones().mul_(1).add_(1), 1, 0)
        self.addCleanup(pq.finish)

    def test_it_is_in_order_on_the_current_stream_and_does_not_wait(self) -> None:
        for stream in torch.cuda.default_stream(), torch.cuda.Stream():
            with self.subTest(stream), torch.cuda.stream(stream):
                x = ones()
                torch.cuda._sleep(LONG)
                for digit in 2, 4:
                    x.mul_(10).add_(digit)
                    pq.scale_shift(x, 10, digit + 1)
                self.assertFalse(stream.query())
                self.assertEqual(x.unique().tolist(), [12345])

    def test_a_long_burst_is_not_overtaken(self) -> None:
        x = ones()
        torch.cuda._sleep(LONG)
        for _ in range(2000):
            pq.scale_shift(x, -1, 0)
            x.neg_().add_(1)
        self.assertEqual(x.unique().tolist(), [2001])

    def test_temporaries_are_let_go_of_as_it_goes(self) -> None:
        torch.cuda.reset_peak_memory_stats()
        for _ in range(200):
            pq.scale_shift(ones(), 1, 1)
            torch.cuda.synchronize()
        self.assertLess(torch.cuda.max_memory_allocated(), 10 * ones().nbytes)

    def test_a_wrong_tensor_is_refused_by_name(self) -> None:
        with self.assertRaisesRegex(ValueError, "bfloat16, not float32"):
            pq.scale_shift(ones().bfloat16(), 0, 0)
        with self.assertRaisesRegex(ValueError, r"strides \[2\]"):
            pq.scale_shift(ones()[::2], 0, 0)
        with self.assertRaisesRegex(ValueError, "cpu:0, not (cuda|rocm):0"):
            pq.look_up(ones().int(), ones().int().cpu())

    def test_the_next_call_raises_a_fault_and_the_context_survives(self) -> None:
        x = ones()
        pq.look_up(x.int(), x.int())
        stray = (x * 1e9).int()
        table = x.int()
        torch.cuda._sleep(LONG)
        pq.look_up(stray, table)
        torch.cuda.synchronize()
        with self.assertRaisesRegex(pq.KernelFault, "look_up"):
            pq.scale_shift(x, 10, 2)
        pq.scale_shift(x, 10, 3)
        self.assertEqual(x.unique().tolist(), [13])

    def test_a_capture_refuses_a_call_and_survives_our_polls(self) -> None:
        x, graph, stream = ones(), torch.cuda.CUDAGraph(), torch.cuda.Stream()
        with torch.cuda.stream(stream):
            pq.scale_shift(ones(), 1, 0)
        with torch.cuda.graph(graph, stream=stream):
            x.add_(1)
            # Time for the library's thread to look for the end of the first call.
            time.sleep(0.3)
            with self.assertRaisesRegex(RuntimeError, "captured"):
                pq.scale_shift(x, 0, 0)
        graph.replay()
        self.assertEqual(x.unique().tolist(), [2])

    def test_lent_memory_is_not_reused_under_the_borrower(self) -> None:
        x, twos = ones(), ones().add_(1)
        copy = torch.from_dlpack(pq.copy_of(x))
        torch.cuda._sleep(LONG)
        result = copy * 7
        del copy
        with torch.cuda.stream(torch.cuda.Stream()):
            other = torch.from_dlpack(pq.copy_of(twos))
            self.assertEqual(other.unique().tolist(), [2])
        self.assertEqual(result.unique().tolist(), [7])


if __name__ == "__main__":
    unittest.main()
