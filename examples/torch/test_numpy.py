"""The extension on NumPy's arrays, on the host."""

import subprocess
import sys
import unittest
import weakref

import numpy as np
import polyqueue_torch as pq


class Capsule:
    """NumPy takes a capsule only from an object that has these methods."""

    def __init__(self, capsule: object) -> None:
        self.capsule = capsule

    def __dlpack__(self, **_: object) -> object:
        return self.capsule

    def __dlpack_device__(self) -> tuple[int, int]:
        return (1, 0)


class OnTheHost(unittest.TestCase):
    def test_it_works_in_place_between_numpys_steps(self) -> None:
        x = np.ones((3, 1, 1000), np.float32)
        pq.scale_shift(x, 10, 2)
        x[...] = 10 * x + 3
        pq.scale_shift(x[1], 10, 4)
        np.testing.assert_array_equal(x[:, 0, 999], [123, 1234, 123])

    def test_any_size_and_offset_works(self) -> None:
        x = np.zeros(9, np.float32)
        for part in x[:0], x[1:2], x[3:8], x[8, ...]:
            pq.scale_shift(part, 0, 1)
        np.testing.assert_array_equal(x, [0, 1, 0, 1, 1, 1, 1, 1, 1])

    def test_a_wrong_tensor_is_refused_by_name(self) -> None:
        x = np.ones((4, 4), np.float32)
        frozen = x.copy()
        frozen.flags.writeable = False
        odd = np.zeros(9, np.uint8)[1:].view(np.float32)
        for wrong, words in [
            (x.astype(np.float64), "float64, not float32"),
            (x.T, r"strides \[1, 4\]"),
            (x[:, :2], r"strides \[4, 1\] for the shape \[4, 2\]"),
            (frozen, "read-only"),
            (odd, "not aligned"),
        ]:
            with self.subTest(words), self.assertRaisesRegex(ValueError, words):
                pq.scale_shift(wrong, 0, 0)
        np.testing.assert_array_equal(x + frozen, 2)

    def test_a_fault_is_raised_and_the_next_call_works(self) -> None:
        table = np.array([10, 20, 30], np.int32)
        table.flags.writeable = False
        with self.assertRaisesRegex(pq.KernelFault, "look_up"):
            pq.look_up(np.array([0, 3], np.int32), table)
        indices = np.array([2, 0], np.int32)
        pq.look_up(indices, table)
        np.testing.assert_array_equal(indices, [30, 10])

    def test_an_array_is_let_go_of(self) -> None:
        x = np.ones(8, np.float32)
        pq.scale_shift(x, 1, 1)
        alive = weakref.ref(x)
        del x
        pq.finish()
        self.assertIsNone(alive())

    def test_lent_memory_stays_and_can_come_back(self) -> None:
        copies = [
            np.from_dlpack(Capsule(pq.copy_of(np.full(100, value, np.float32))))  # type: ignore[arg-type]
            for value in range(3)
        ]
        pq.scale_shift(copies[1][50:], 10, 5)
        np.testing.assert_array_equal(
            [own[49:51] for own in copies], [[0, 0], [1, 15], [2, 2]]
        )

    def test_the_interpreter_exits_right_after_a_call(self) -> None:
        call = "pq.scale_shift(numpy.ones(8, 'float32'), 1, 1)"
        program = f"import numpy, polyqueue_torch as pq; {call}"
        subprocess.run([sys.executable, "-c", program], check=True, timeout=60)


if __name__ == "__main__":
    unittest.main()
