"""The models of `llm --random`, as in `examples/llm/src/random.rs`."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Shape:
    hidden: int
    intermediate: int
    layers: int
    heads: int
    kv_heads: int
    head_size: int
    vocabulary: int

    def weight_bytes(self) -> int:
        """Every token reads all of them. The embeddings are also the last matrix."""
        attention = 2 * (self.heads + self.kv_heads) * self.head_size
        rows = self.layers * (attention + 3 * self.intermediate + 2)
        return 2 * self.hidden * (rows + self.vocabulary + 1)


SHAPES = {
    "135M": Shape(576, 1536, 30, 9, 3, 64, 49_152),
    "1B": Shape(2048, 8192, 16, 32, 8, 64, 128_256),
}
