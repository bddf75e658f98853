//! What the host keeps across a barrier, on which the vectorising of its loops depends.

use super::{accepted, in_kernel};

/// The variables in the work-item's frame, and those in the group's.
fn kept(statements: &str) -> [String; 2] {
    let source = format!(
        "#define WAIT barrier(0);\n#define LANE get_local_id(0)\n{}",
        in_kernel(statements)
    );
    let text = accepted(&source).host_cpp();
    [" r0 {", " r1 {"].map(|start| {
        let members = text.split_once(start).unwrap().1;
        let members = members.split_once("};").unwrap().0;
        let names =
            (members.lines()).filter_map(|line| line.split_once(" __")?.0.rsplit('_').next());
        names.collect::<Vec<_>>().join(" ")
    })
}

#[test]
fn a_loop_counter_is_shared_and_an_index_is_not_kept() {
    let reduction = "int own = 2 * LANE;
        for (int step = get_local_size(0); step > 0; step /= 2) { WAIT if (own < step) p[own]++; }";
    assert_eq!(kept(reduction), ["", "step"]);
}

#[test]
fn what_comes_from_ids_or_memory_is_each_work_items_own() {
    for value in ["LANE", "get_global_id(1)", "*p", "atomic_inc(p)"] {
        let statements = format!("int a, b, c; a = {value}; b = a + 1; c = n; WAIT");
        assert_eq!(kept(&statements), ["a b", "c"], "{value}");
    }
}

#[test]
fn nothing_is_shared_when_states_have_no_loops_of_their_own() {
    let with = |barriers: usize| kept(&format!("int a; a = n; {}", "WAIT ".repeat(barriers)));
    assert_eq!([with(15), with(16)], [["", "a"], ["a", ""]]);
}

#[test]
fn work_items_that_may_part_ways_share_nothing() {
    for parting in [
        "if (LANE) return;",
        "if (*p) WAIT",
        "while (n) { WAIT if (LANE) break; }",
        "while (n) { if (LANE) continue; WAIT }",
        "while (n) { WAIT if (LANE) return; }",
        "if (LANE) goto later; a++; later:;",
    ] {
        let statements = format!("int a; a = n; {parting} WAIT");
        assert_eq!(kept(&statements), ["state a", ""], "{parting}");
    }
}
