//! C++ takes any pointer for aligned, so none may be made to a member that is not.

use polyqueue_frontend::Dialect;

use super::accepted;

/// Whether the kernel's C++ makes a pointer of a member's own type.
fn points_to_member(attribute: &str, statement: &str) -> bool {
    let unit = accepted(&format!(
        "typedef struct {{ float4 v; }} Inner;
         typedef struct {attribute} {{ char c; int i; float4 v; Inner inner; }} Outer;
         kernel void k(global Outer *p, volatile global Outer *q, float4 x) {{ {statement}; }}"
    ));
    let [host, gpu] = [unit.host_cpp(), unit.gpu_cpp(Dialect::Cuda)].map(|text| {
        let mut addresses = text.match_indices("&(*v").map(|(at, _)| &text[..at]);
        addresses.any(|before| !before.rsplit('(').next().unwrap().contains("pq_uchar"))
    });
    assert_eq!(host, gpu, "{statement}");
    host
}

#[test]
fn a_packed_member_is_reached_by_its_bytes() {
    for statement in [
        "p->v.wzyx = x",
        "p->inner.v.xy += 1",
        "q->i = 1",
        "q->v = x",
        "q->v.y = 1",
        "x = q->i",
        "x = q->inner.v",
        "x.xy = q->v.zw",
        "p->inner = q->inner",
    ] {
        assert!(points_to_member("", statement), "{statement}");
        assert!(
            !points_to_member("__attribute__((packed))", statement),
            "{statement}"
        );
    }
}

#[test]
fn the_host_copies_a_packed_member_as_bytes() {
    for (statement, copies) in [
        ("x = n ? p[0].v : p[1].v", 2),
        ("x = p[0].v = p[1].v", 2),
        ("x = (n++, p->v)", 1),
    ] {
        let count = |attribute: &str| -> usize {
            let unit = accepted(&format!(
                "typedef struct {attribute} {{ char c; float4 v; }} Outer;
                 kernel void k(global Outer *p, float4 x, int n) {{ {statement}; }}"
            ));
            unit.host_cpp()
                .matches("(pq_array<pq_uchar, 16>*)&")
                .count()
        };
        assert_eq!(
            ["", "__attribute__((packed))"].map(count),
            [0, copies],
            "{statement}"
        );
    }
}

#[test]
fn a_store_to_lanes_of_a_volatile_vector_is_volatile() {
    for (attribute, store, count) in [
        ("", "((volatile float*)a0)[", 2),
        ("__attribute__((packed))", "((volatile pq_uchar*)a0)[", 8),
    ] {
        let unit = accepted(&format!(
            "typedef struct {attribute} {{ char c; float4 v; }} Outer;
             kernel void k(volatile global Outer *p, float2 x) {{ p->v.wy = x; }}"
        ));
        for text in [unit.host_cpp(), unit.gpu_cpp(Dialect::Cuda)] {
            assert_eq!(text.matches(store).count(), count, "{attribute}");
        }
    }
}
