//! What a program sets for its whole process changes nothing in the host's kernels.

use super::sources::expect_answer;
use crate::harness::prelude::*;

cases![
    the_host_compiles_while_sigchld_is_ignored,
    the_host_prints_a_decimal_point_in_a_german_locale,
];

fn require_host(cx: &Context) -> Outcome {
    match cx.address() {
        ("host", _) => Ok(()),
        _ => skip("it is about the host backend"),
    }
}

/// A parent passes that on, and the exit status of every child is then lost.
fn the_host_compiles_while_sigchld_is_ignored(cx: &Context) -> Outcome {
    require_host(cx)?;
    let program = Program::portable("kernel void answer(global uint *out) { *out = 7; }");
    cx.subprocess(&[("POLYQUEUE_CACHE", "off")], || {
        // This skips the case if there really is no compiler.
        cx.build(&program)?;
        // SAFETY: no handler is installed, and this process is the case's own.
        unsafe { libc::signal(libc::SIGCHLD, libc::SIG_IGN) };
        let cx = cx.host()?;
        cx.device()?.build(&program)?;
        expect_answer(&cx, &program, 7)
    })
}

fn the_host_prints_a_decimal_point_in_a_german_locale(cx: &Context) -> Outcome {
    require_host(cx)?;
    let program = Program::portable(
        r#"kernel void answer(global uint *out) {
               *out = printf("%.2f %.1e %g %a %.1v2hlf", 0.25f, 1.5f, 2.5f, 1.5f, (float2)0.5f);
           }"#,
    );
    cx.subprocess(&[], || {
        // SAFETY: the name ends in NUL, and no device is open yet whose threads could read the locale.
        if unsafe { libc::setlocale(libc::LC_ALL, c"de_DE.UTF-8".as_ptr()) }.is_null() {
            return skip("the locale de_DE.UTF-8 is not installed");
        }
        let printed = printed_by(|| expect_answer(cx, &program, 0))?;
        assert_eq!(printed, "0.25 1.5e+00 2.5 0x1.8p+0 0.5,0.5");
        // SAFETY: the point is a string that lasts until the locale is set again.
        let own_point = unsafe { *(*libc::localeconv()).decimal_point };
        assert_eq!(own_point as u8, b',', "the program's locale has changed");
        Ok(())
    })
}
