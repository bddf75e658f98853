//! Listing and choosing devices, and missing or broken drivers.

use crate::harness::prelude::*;

cases![
    a_device_describes_itself,
    identifiers_have_one_form_and_agree_between_backends,
    the_inventory_accounts_for_every_backend_with_the_host_last,
    backend_names_are_read_in_every_usual_spelling,
    part_of_a_name_in_any_case_chooses_a_device,
    places_count_round_the_devices_of_one_backend_and_kind,
    a_choice_that_matches_nothing_lists_what_there_is,
    backends_are_tried_in_the_order_given,
    threads_that_come_first_together_all_get_the_device,
    missing_libraries_leave_the_host,
    files_that_are_no_libraries_leave_the_host,
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    libraries_that_lack_a_drivers_functions_leave_the_host,
    the_host_is_no_fall_back_when_it_is_left_out,
];

const DRIVERS: [(Backend, &str); 4] = [
    (Backend::Hip, "POLYQUEUE_HIP_LIBRARY"),
    (Backend::Cuda, "POLYQUEUE_CUDA_LIBRARY"),
    (Backend::LevelZero, "POLYQUEUE_LEVEL_ZERO_LIBRARY"),
    (Backend::OpenCl, "POLYQUEUE_OPENCL_LIBRARY"),
];

fn only(backend: Backend) -> Options {
    Options::new().backends(&[backend])
}

/// Checks that with `library` in place of every driver, a program gets the host, and reasons that
/// have `clue`.
fn assert_falls_back(cx: &Context, library: &str, clue: &str) -> Outcome {
    cx.subprocess(&DRIVERS.map(|(_, variable)| (variable, library)), || {
        let device = Device::open_default()?;
        assert_eq!(device.info().backend(), Backend::Host);
        for (backend, _) in DRIVERS {
            let skipped = device.skipped().iter().find(|s| s.backend == backend);
            let skipped = skipped.unwrap_or_else(|| panic!("{backend} has no reason"));
            assert_eq!(skipped.reason.kind(), ErrorKind::NoDevice);
            let is_tried = usize::BITS == 64 || !matches!(backend, Backend::Hip | Backend::Cuda);
            let cause = if is_tried { clue } else { "64-bit" };
            assert!(skipped.to_string().contains(cause), "{skipped}");
        }
        let queue = device.queue()?;
        expect_all(&queue, &filled(&queue, 1)?, 1)
    })
}

fn a_device_describes_itself(cx: &Context) -> Outcome {
    let device = cx.device()?;
    let info = device.info();
    for text in [info.name(), info.vendor(), info.driver()] {
        assert!(
            !text.is_empty() && text == text.trim() && !text.contains('\0'),
            "{text:?}"
        );
    }
    assert!(info.to_string().contains(info.name()));
    assert!((1..=info.memory()).contains(&info.max_allocation()));
    assert!(info.compute_units() > 0 && info.max_group_size() > 0 && info.local_memory() > 0);
    Ok(())
}

fn identifiers_have_one_form_and_agree_between_backends(cx: &Context) -> Outcome {
    let device = cx.device()?;
    let own = device.info();
    if let Some(address) = own.pci_address() {
        let shape = address.replace(|c| matches!(c, '0'..='9' | 'a'..='f'), "h");
        assert!(shape.ends_with("hhhh:hh:hh.h"), "{address}");
    }
    assert!(own.shares_host_memory() || own.backend() != Backend::Host);
    for other in polyqueue::devices().found {
        if own.uuid().is_some() && other.uuid() == own.uuid() {
            let addresses = own.pci_address().zip(other.pci_address());
            assert!(
                addresses.is_none_or(|(a, b)| a == b),
                "{other}: {addresses:?}"
            );
            assert_eq!(own.shares_host_memory(), other.shares_host_memory());
        }
    }
    Ok(())
}

fn the_inventory_accounts_for_every_backend_with_the_host_last(cx: &Context) -> Outcome {
    let (inventory, device) = (polyqueue::devices(), cx.device()?);
    for &backend in Backend::ALL {
        let found = inventory.found.iter().filter(|d| d.backend() == backend);
        let mut indices: Vec<usize> = found.map(|info| info.index()).collect();
        indices.sort();
        assert_same(&indices, &Vec::from_iter(0..indices.len()));
        let explained = inventory.skipped.iter().any(|s| s.backend == backend);
        assert!(explained || !indices.is_empty(), "{backend} is missing");
    }
    let names = Vec::from_iter(inventory.found.iter().map(ToString::to_string));
    assert!(names.contains(&device.info().to_string()));
    assert_eq!(
        inventory.found.last().map(|d| d.backend()),
        Some(Backend::Host)
    );
    Ok(())
}

fn backend_names_are_read_in_every_usual_spelling(_: &Context) -> Outcome {
    let spellings = [
        (Backend::Hip, ["hip", "ROCm", " HIP "]),
        (Backend::Cuda, ["cuda", "CUDA", "Cuda"]),
        (
            Backend::LevelZero,
            ["level-zero", "level_zero", "Level Zero"],
        ),
        (Backend::LevelZero, ["level-zero", "L0", "ze"]),
        (Backend::OpenCl, ["opencl", "OpenCL", "cl"]),
        (Backend::Host, ["host", "cpu", "CPU"]),
    ];
    for (backend, names) in spellings {
        assert_eq!(backend.to_string(), names[0]);
        for name in names {
            assert_eq!(name.parse::<Backend>()?, backend);
        }
    }
    let error = assert_fails("metal".parse::<Backend>(), ErrorKind::Config);
    assert_mentions(&error, &["metal", "level-zero"]);
    Ok(())
}

fn part_of_a_name_in_any_case_chooses_a_device(cx: &Context) -> Outcome {
    let device = cx.device()?;
    let part: String = device.info().name().chars().skip(1).collect();
    let named = only(device.info().backend()).device_name(&part.to_uppercase());
    assert_eq!(Device::open(&named)?.info().name(), device.info().name());
    Ok(())
}

fn places_count_round_the_devices_of_one_backend_and_kind(cx: &Context) -> Outcome {
    let backend: Backend = cx.device()?.info().backend();
    let mut equals = polyqueue::devices().found;
    equals.retain(|info| info.backend() == backend);
    let best = equals[0].kind();
    equals.retain(|info| info.kind() == best);
    for place in [1, equals.len(), usize::MAX] {
        let device = Device::open(&only(backend).device_place(place))?;
        let expected: usize = equals[place % equals.len()].index();
        let has_fallen_back = device.skipped().iter().any(|own| own.backend == backend);
        assert!(
            device.info().index() == expected || has_fallen_back,
            "place {place}"
        );
    }
    Ok(())
}

fn a_choice_that_matches_nothing_lists_what_there_is(cx: &Context) -> Outcome {
    let device = cx.device()?;
    let backend = only(device.info().backend());
    let choices = [
        ("abacus", backend.clone().device_name("abacus")),
        ("987654", backend.device_index(987_654)),
    ];
    for (asked, options) in choices {
        let error = assert_fails(Device::open(&options), ErrorKind::NoDevice);
        assert_mentions(&error, &[asked, device.info().name()]);
    }
    Ok(())
}

fn backends_are_tried_in_the_order_given(cx: &Context) -> Outcome {
    let mine = cx.device()?.info().backend();
    for order in [[mine, Backend::Host], [Backend::Host, mine]] {
        let device = Device::open(&Options::new().backends(&order))?;
        assert_eq!(device.info().backend(), order[0]);
    }
    Ok(())
}

fn threads_that_come_first_together_all_get_the_device(cx: &Context) -> Outcome {
    cx.subprocess(&[], || {
        let (backend, index) = cx.address();
        let options = only(backend.parse()?).device_index(index);
        on_threads(8, |thread| {
            let queue = Device::open(&options)?.queue()?;
            assert_eq!(queue.device().info().index(), index);
            expect_all(&queue, &filled(&queue, thread as u32)?, thread as u32)
        })
    })
}

fn missing_libraries_leave_the_host(cx: &Context) -> Outcome {
    assert_falls_back(cx, "/nowhere/libmissing.so", "libmissing.so")
}

fn files_that_are_no_libraries_leave_the_host(cx: &Context) -> Outcome {
    let file = Scratch::new(DRIVERS[0].1)?;
    std::fs::write(&file.path, "\x7fELF and then nothing of use")?;
    assert_falls_back(cx, &file.path, "scratch")
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn libraries_that_lack_a_drivers_functions_leave_the_host(cx: &Context) -> Outcome {
    assert_falls_back(cx, "libm.so.6", "libm.so.6")
}

fn the_host_is_no_fall_back_when_it_is_left_out(cx: &Context) -> Outcome {
    let (backend, variable) = DRIVERS[3];
    cx.subprocess(&[(variable, "/nowhere/libmissing.so")], || {
        let error = assert_fails(Device::open(&only(backend)), ErrorKind::NoDevice);
        assert_mentions(&error, &["/nowhere/libmissing.so", variable]);
        let device = Device::open(&Options::new().backends(&[backend, Backend::Host]))?;
        let skipped = Vec::from_iter(device.skipped().iter().map(|s| s.backend));
        assert_eq!(
            (device.info().backend(), skipped),
            (Backend::Host, vec![backend])
        );
        Ok(())
    })
}
