use polyqueue_frontend::{Error, Features, Input, OpenClDialect, SubGroups, Unit};

use super::{checked_forms, in_kernel};

fn lowered(
    sub_groups: SubGroups,
    size: u32,
    functions: &str,
    statements: &str,
) -> Result<Unit, Error> {
    let kernel: String = in_kernel(statements);
    let unit: Unit = polyqueue_frontend::parse(&Input {
        source: &format!("{functions} __attribute__((intel_reqd_sub_group_size({size}))) {kernel}"),
        features: Features {
            sub_groups,
            ..Features::ALL
        },
        ..Input::default()
    })?;
    unit.verify().unwrap();
    Ok(unit)
}

/// The conformance suite runs only some of them.
#[test]
fn every_function_links_for_every_kind_of_sub_group() {
    let statements = "
        uint4 bits = get_sub_group_eq_mask() | get_sub_group_gt_mask() | get_sub_group_le_mask() | get_sub_group_lt_mask();
        sub_group_inverse_ballot(bits), sub_group_ballot_bit_extract(bits, n);
        sub_group_ballot_inclusive_scan(bits), sub_group_ballot_find_lsb(bits);
        sub_group_non_uniform_any(n), sub_group_non_uniform_all(n), sub_group_non_uniform_broadcast(1.0, 0);
        sub_group_shuffle_up((char3)n, 1), sub_group_shuffle_down((double16)n, 1), intel_sub_group_shuffle(n, n);
        intel_sub_group_shuffle_xor(n, n), intel_sub_group_shuffle_up(n, n, n);
        sub_group_reduce_min((half)n), sub_group_scan_inclusive_add((ushort)n), sub_group_scan_exclusive_max(1.0);
        work_group_scan_exclusive_min(1ul), work_group_broadcast(1.0h, n), work_group_broadcast(n, n, n, n);
        get_local_linear_id(), get_enqueued_num_sub_groups(), work_group_barrier(n);";
    for (hardware, size) in [
        (SubGroups::Absent, 1),
        (SubGroups::Absent, 128),
        (SubGroups::Warps(64), 16),
        (SubGroups::Intel(16 + 32), 32),
    ] {
        let unit: Unit = lowered(hardware, size, "", statements).unwrap();
        assert_eq!(unit.kernels()[0].sub_group_size, size as usize);
    }
}

#[test]
fn a_group_goes_in_lockstep_only_if_its_sub_groups_may_part() {
    let functions = "
        #define SUM sub_group_reduce_add(1)
        int twice(int x) { return 2 * x; }
        int sum_if(int wanted) { return wanted ? SUM : 0; }\n";
    let in_lockstep = |hardware: SubGroups, statements: &str| {
        let unit: Unit = lowered(hardware, 16, functions, statements).unwrap();
        unit.opencl(OpenClDialect::Standard).contains("_idle")
    };
    for whole in [
        "if (get_group_id(0) >= p[n]) return; for (int i = 0; i < twice(n); i++) SUM;",
        "for (int i = get_sub_group_local_id(); i < n; i++) p[i] = 0; sum_if(get_num_sub_groups());",
        "while (work_group_any(p[get_local_id(0)]--)) SUM;",
    ] {
        assert!(!in_lockstep(SubGroups::Absent, whole), "{whole}");
    }
    for part in [
        "if (get_sub_group_id() >= n) return; sum_if(1);",
        "sum_if(p[get_local_id(0)]);",
        "while (SUM < n) {}",
        "int own = 0, *alias = &own; *alias = get_local_id(0); if (own) SUM;",
        "if (atomic_inc(p)) SUM;",
    ] {
        assert!(in_lockstep(SubGroups::Absent, part), "{part}");
        assert!(!in_lockstep(SubGroups::Warps(32), part), "{part}");
    }
    for unstructured in [
        "if (get_local_id(0)) goto end; SUM; end:;",
        "switch (get_sub_group_id()) { case 1: SUM; }",
    ] {
        let error: Error = lowered(SubGroups::Absent, 16, functions, unstructured).unwrap_err();
        assert!(error.message.contains("no sub-groups of 16"), "{error}");
    }
}

#[test]
fn only_a_kernel_with_scratch_memory_limits_its_groups() {
    for (hardware, statements, bytes) in [
        (SubGroups::Warps(32), "sub_group_reduce_add(n);", 0),
        (SubGroups::Warps(32), "work_group_reduce_add(n);", 128),
        (SubGroups::Absent, "sub_group_reduce_add(1.0);", 8192),
    ] {
        let unit: Unit = lowered(hardware, 16, "", statements).unwrap();
        let kernel = &unit.kernels()[0];
        assert_eq!(
            (kernel.local_memory, kernel.max_group_size),
            (bytes, (bytes > 0).then_some(1024))
        );
    }
}

#[test]
fn an_array_can_be_initialised_in_lockstep() {
    let waits = "int waits(int x) { barrier(CLK_LOCAL_MEM_FENCE); return x; }";
    for call in ["sub_group_reduce_add(n)", "waits(n)"] {
        for statements in [
            format!("int all[2] = {{{call}, 2}}; *p = all[n];"),
            format!("int rows[2][2] = {{{{1}}, {{{call}}}}}; *p = rows[n][n];"),
            format!("({{ int unused[2] = {{{call}}}; }});"),
        ] {
            let statements = format!("if (get_sub_group_id()) {{ {statements} }}");
            let unit: Unit = lowered(SubGroups::Absent, 4, waits, &statements).unwrap();
            assert!(checked_forms(&unit).kernels[0].is_ok(), "{statements}");
        }
    }
}
