//! The `POLYQUEUE_*` variables. These use the host backend, which starts fastest.

use crate::harness::prelude::*;

cases![
    the_backend_variable_wins_over_the_program,
    the_backend_variable_is_a_list_in_order,
    an_unknown_backend_is_refused,
    the_device_variable_wins_over_the_program,
    the_device_variable_takes_part_of_a_name,
    a_device_variable_that_matches_nothing_is_no_device,
    the_timeout_variable_wins_over_the_program,
    the_timeout_variable_can_be_long_or_off,
    a_timeout_that_is_no_duration_is_refused,
    the_blocking_variable_wins_over_the_program,
    a_blocking_value_that_is_neither_on_nor_off_is_refused,
    an_unknown_workaround_is_refused,
    a_blank_variable_is_unset,
    opening_a_listed_device_ignores_the_variables,
];

const ON_HOST: (&str, &str) = ("POLYQUEUE_BACKEND", "host");

/// Checks that each value is a `Config` error that names the variable, the value and a `choice`.
fn assert_refused(cx: &Context, variable: &str, values: &[&str], choice: &str) -> Outcome {
    values.iter().try_for_each(|value| {
        cx.subprocess(&[ON_HOST, (variable, value)], || {
            let error = assert_fails(Device::open_default(), ErrorKind::Config);
            assert_mentions(&error, &[variable, value, choice]);
            Ok(())
        })
    })
}

fn the_backend_variable_wins_over_the_program(cx: &Context) -> Outcome {
    cx.subprocess(&[("POLYQUEUE_BACKEND", " CPU ")], || {
        let device = Device::open(&Options::new().backends(&[Backend::Cuda]))?;
        assert_eq!(device.info().backend(), Backend::Host);
        assert!(device.skipped().is_empty());
        Ok(())
    })
}

fn the_backend_variable_is_a_list_in_order(cx: &Context) -> Outcome {
    let variables = [
        ("POLYQUEUE_BACKEND", "L0, rocm ,host,opencl"),
        ("POLYQUEUE_HIP_LIBRARY", "/nowhere/a.so"),
        ("POLYQUEUE_LEVEL_ZERO_LIBRARY", "/nowhere/b.so"),
    ];
    cx.subprocess(&variables, || {
        let device = Device::open_default()?;
        let skipped = Vec::from_iter(device.skipped().iter().map(|s| s.backend));
        assert_eq!(device.info().backend(), Backend::Host);
        assert_eq!(skipped, [Backend::LevelZero, Backend::Hip]);
        Ok(())
    })
}

fn an_unknown_backend_is_refused(cx: &Context) -> Outcome {
    assert_refused(cx, "POLYQUEUE_BACKEND", &["vulkan", "host,metal"], "opencl")
}

fn the_device_variable_wins_over_the_program(cx: &Context) -> Outcome {
    cx.subprocess(&[ON_HOST, ("POLYQUEUE_DEVICE", "0")], || {
        let device = Device::open(&Options::new().device_name("abacus"))?;
        assert_eq!(device.info().index(), 0);
        Ok(())
    })
}

fn the_device_variable_takes_part_of_a_name(cx: &Context) -> Outcome {
    let host = cx.host()?.device()?;
    let name = host.info().name();
    let digits = name.split(|c: char| !c.is_ascii_digit());
    let no_index = digits.filter(|d| d.parse().is_ok_and(|n: u32| n > 0));
    for part in no_index.take(1).chain([name.to_uppercase().as_str()]) {
        cx.subprocess(&[ON_HOST, ("POLYQUEUE_DEVICE", part)], || {
            assert_eq!(Device::open_default()?.info().name(), name);
            Ok(())
        })?;
    }
    Ok(())
}

fn a_device_variable_that_matches_nothing_is_no_device(cx: &Context) -> Outcome {
    for value in ["abacus", "987654", "99999999999999999999999"] {
        cx.subprocess(&[ON_HOST, ("POLYQUEUE_DEVICE", value)], || {
            let error = assert_fails(Device::open_default(), ErrorKind::NoDevice);
            assert_mentions(&error, &[value, "host"]);
            Ok(())
        })?;
    }
    Ok(())
}

fn the_timeout_variable_wins_over_the_program(cx: &Context) -> Outcome {
    for value in ["20ms", "0.02", " 20 MS "] {
        cx.subprocess(&[ON_HOST, ("POLYQUEUE_TIMEOUT", value)], || {
            let queue = Device::open(&Options::new().timeout(None))?.queue()?;
            let _gate = Gate::host_function(&queue)?;
            assert_fails_with(queue.finish(), ErrorKind::Timeout, &["after 20 ms"]);
            Ok(())
        })?;
    }
    Ok(())
}

fn the_timeout_variable_can_be_long_or_off(cx: &Context) -> Outcome {
    for (value, seconds) in [("off", None), ("30", Some(30)), ("10m", Some(600))] {
        cx.subprocess(&[ON_HOST, ("POLYQUEUE_TIMEOUT", value)], || {
            let options = Options::new().timeout(Some(Duration::from_millis(1)));
            let queue = Device::open(&options)?.queue()?;
            assert_eq!(queue.device().timeout(), seconds.map(Duration::from_secs));
            sleep_on(&queue, IMPATIENCE)?;
            Ok(queue.finish()?)
        })?;
    }
    Ok(())
}

fn a_timeout_that_is_no_duration_is_refused(cx: &Context) -> Outcome {
    let values = ["soon", "-1", "5 parsecs", "NaN", "1e400"];
    assert_refused(cx, "POLYQUEUE_TIMEOUT", &values, "off")
}

fn the_blocking_variable_wins_over_the_program(cx: &Context) -> Outcome {
    for (value, on) in [("1", true), ("TRUE", true), ("0", false), ("off", false)] {
        cx.subprocess(&[ON_HOST, ("POLYQUEUE_FORCE_BLOCKING", value)], || {
            let queue = Device::open(&Options::new().force_blocking(!on))?.queue()?;
            assert_eq!(queue.device().forces_blocking(), on);
            assert_eq!(queue.host_fn(|| Err(CAUSE.into())).is_err(), on);
            Ok(())
        })?;
    }
    Ok(())
}

fn a_blocking_value_that_is_neither_on_nor_off_is_refused(cx: &Context) -> Outcome {
    assert_refused(cx, "POLYQUEUE_FORCE_BLOCKING", &["maybe"], "1")
}

fn an_unknown_workaround_is_refused(cx: &Context) -> Outcome {
    let variable = "POLYQUEUE_DISABLE_WORKAROUNDS";
    assert_refused(cx, variable, &["flush-nothing"], "flush-both-queues")
}

fn a_blank_variable_is_unset(cx: &Context) -> Outcome {
    let names =
        ["BACKEND", "DEVICE", "TIMEOUT", "FORCE_BLOCKING"].map(|n| format!("POLYQUEUE_{n}"));
    cx.subprocess(&names.each_ref().map(|name| (name.as_str(), " ")), || {
        let device = Device::open(&Options::new().backends(&[Backend::Host]))?;
        assert_eq!(device.info().backend(), Backend::Host);
        Ok(())
    })
}

fn opening_a_listed_device_ignores_the_variables(cx: &Context) -> Outcome {
    let variables = [
        ("POLYQUEUE_BACKEND", "cuda"),
        ("POLYQUEUE_DEVICE", "abacus"),
        ("POLYQUEUE_OPENCL_LIBRARY", "/nowhere/a.so"),
    ];
    cx.subprocess(&variables, || {
        let host = polyqueue::devices()
            .found
            .pop()
            .expect("the host is listed");
        assert_eq!(host.open(&Options::new())?.info().backend(), Backend::Host);
        Ok(())
    })
}
