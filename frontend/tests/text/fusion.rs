//! A product fuses with a sum in its own expression, which is half of a GPU's arithmetic.

use polyqueue_frontend::Dialect;

use super::accepted;

fn is_fused(statements: &str) -> bool {
    let source = format!(
        "float f(float x) {{ return x; }}
         kernel void k(global float *p, float a, float b, float4 v, int i) {{ {statements} }}"
    );
    accepted(&source).gpu_cpp(Dialect::Cuda).contains("pq_mad(")
}

#[test]
fn a_product_fuses_within_its_expression_even_beside_side_effects() {
    for statements in [
        "*p = a * b + 1;",
        "*p = a - b * b;",
        "*p += a * b;",
        "v = v * a + v;",
        "*p -= f(a) * b;",
        "p[i++] += a * b;",
        "*p = a * b + f(a);",
        "*p = f(a) + f(b) * p[i++];",
    ] {
        assert!(is_fused(statements), "{statements}");
    }
}

#[test]
fn a_product_that_is_stored_or_converted_is_rounded_first() {
    for statements in [
        "float c = a * b; *p = c + 1;",
        "*p = (a *= b) + 1;",
        "*p = f(a * b) + 1;",
        "*p = a * b + 1.0;",
        "*p = i * i + a;",
    ] {
        assert!(!is_fused(statements), "{statements}");
    }
}
