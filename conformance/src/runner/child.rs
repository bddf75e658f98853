//! The child's side: it answers requests until it is told to exit.

use std::io::Write;
use std::mem::ManuallyDrop;
use std::panic::AssertUnwindSafe;
use std::sync::{Arc, Mutex, OnceLock, mpsc};
use std::time::Duration;

use polyqueue::{Device, ErrorKind, Options};

use super::protocol::{Ending, Opened, REPLY_MARK, Reply, Request};
use crate::harness::{Context, Outcome, STEP_VARIABLE, Settings, Stop, all_cases};
use crate::report::{DeviceReport, Missing};

/// For a driver that executes nothing: an error still fails a case, but a failed assertion does not.
const COMPILE_ONLY: &str = "POLYQUEUE_COMPILE_ONLY";

static LAST_PANIC: Mutex<String> = Mutex::new(String::new());

/// Answers requests from standard input. Cases run on the main thread, as a user's program would.
pub fn serve() {
    std::panic::set_hook(Box::new(|panic| {
        // The main thread's panic becomes the result's message.
        if std::thread::current().name() != Some("main") {
            eprintln!("{panic}");
        }
        if let Ok(mut last) = LAST_PANIC.lock() {
            *last = panic.to_string();
        }
    }));
    let context: Arc<OnceLock<Context>> = Arc::default();
    let (forward, requests) = mpsc::channel();
    let watched = Arc::downgrade(&context);
    std::thread::spawn(move || {
        for line in std::io::stdin().lines().map_while(Result::ok) {
            match serde_json::from_str(&line) {
                Ok(Request::Explain) => {
                    let context = watched.upgrade();
                    // On a thread of its own, because the driver may hang this call too.
                    std::thread::spawn(move || {
                        let chains = context.and_then(|cx| cx.get().map(Context::wait_chains));
                        send(&Reply::WaitChains(chains.unwrap_or_default()));
                    });
                }
                Ok(request) => drop(forward.send(request)),
                Err(error) => eprintln!("cannot read the runner's request: {error}"),
            }
        }
        leave_as_orphan();
    });
    let mut is_tidy = true;
    for request in requests {
        send(&match request {
            Request::Open(deadline) => Reply::Opened(open(deadline)),
            Request::Probe {
                subject,
                quirk,
                patience,
            } => Reply::Probed(quirk.ask(&subject, patience)),
            Request::Run {
                settings,
                case,
                seed,
            } => {
                let reply = run(context.get_or_init(|| Context::new(settings)), &case, seed);
                is_tidy &= matches!(reply, Reply::Ended(_, true));
                reply
            }
            Request::Explain | Request::Exit => break,
        });
    }
    drop(context);
    if is_tidy {
        check_leaks();
    }
}

/// A simulated driver counts its handles, and ends the process if any are still alive after a while.
fn check_leaks() {
    const PATIENCE_MS: u32 = 20_000;
    // SAFETY: that is the function's type.
    if let Some(check) = unsafe { simulated::<extern "C" fn(u32)>("simulated_check_leaks") } {
        check(PATIENCE_MS);
    }
}

/// How many handles a simulated driver has given out and not had back.
#[cfg(target_os = "linux")]
pub fn simulated_handles() -> Option<usize> {
    // SAFETY: that is the function's type.
    unsafe { simulated::<extern "C" fn() -> usize>("simulated_live_handles") }.map(|count| count())
}

/// A function of the simulated driver, if one is in use.
///
/// # Safety
/// `F` is the function's type.
unsafe fn simulated<F: Copy>(name: &str) -> Option<F> {
    let path = std::env::var_os("POLYQUEUE_SIMULATED_LIBRARY")?;
    // SAFETY: the variable names one of the project's simulated drivers, which is never unloaded.
    unsafe {
        let driver = ManuallyDrop::new(libloading::Library::new(path).expect("a simulated driver"));
        Some(*driver.get::<F>(name).expect("a simulated driver"))
    }
}

/// Runs the body of a `Context::subprocess`, reports on it, and exits without waiting for its work.
pub fn finish_step(body: impl FnOnce() -> Outcome) -> ! {
    send(&Reply::Ended(catch(body), false));
    std::process::exit(0)
}

fn open(deadline: Duration) -> Opened {
    // A time-out says more than a kill does, so it comes first.
    match Device::open(&Options::new().timeout(Some(deadline / 2))) {
        Ok(device) if is_stand_in(&device) => {
            let reasons: Vec<String> = device.skipped().iter().map(ToString::to_string).collect();
            Opened::Broken(reasons.join("\n"))
        }
        Ok(device) => Opened::Device(
            Box::new(DeviceReport::new(device.info())),
            Settings {
                backend: device.info().backend().to_string(),
                index: device.info().index(),
                blocking: device.forces_blocking(),
                timeout: device.timeout(),
                deadline,
            },
            device.skipped().iter().map(Missing::new).collect(),
        ),
        Err(error) => match error.kind() {
            ErrorKind::Config => Opened::Misconfigured(error.to_string()),
            ErrorKind::NoDevice => Opened::NoDevice(error.to_string()),
            _ => Opened::Broken(error.to_string()),
        },
    }
}

/// Whether the library fell back to this device because the one that was named did not open.
/// That serves a program, but its results would pass for those of the other.
fn is_stand_in(device: &Device) -> bool {
    let named = std::env::var("POLYQUEUE_DEVICE").unwrap_or_default();
    let (named, info) = (named.trim().to_lowercase(), device.info());
    let is_named = named.parse() == Ok(info.index()) || info.name().to_lowercase().contains(&named);
    !is_named && !device.skipped().is_empty()
}

fn run(context: &Context, name: &str, seed: u64) -> Reply {
    let failed = |message| Reply::Ended(Ending::Failed(message), false);
    let Some(case) = all_cases().into_iter().find(|case| case.name == name) else {
        return failed(format!("there is no case {name}"));
    };
    context.begin(name, seed);
    let ending = catch(|| (case.run)(context));
    if let Ending::Failed(message) = ending {
        return failed(message);
    }
    if std::env::var_os(STEP_VARIABLE).is_some() {
        return failed("the case took another path in its subprocess".to_owned());
    }
    match context.end() {
        Err(error) if error.kind() == ErrorKind::Timeout => {
            failed(format!("the case left work that does not end: {error}"))
        }
        left => Reply::Ended(ending, left.is_ok()),
    }
}

fn catch(body: impl FnOnce() -> Outcome) -> Ending {
    match std::panic::catch_unwind(AssertUnwindSafe(body)) {
        Ok(Ok(())) => Ending::Passed,
        Ok(Err(Stop::Skip(reason))) => Ending::Skipped(reason),
        Ok(Err(Stop::Fail(message))) => Ending::Failed(message),
        Err(_) if std::env::var(COMPILE_ONLY).as_deref() == Ok("1") => {
            Ending::Skipped("it built and launched, and its values do not count".to_owned())
        }
        Err(_) => Ending::Failed(LAST_PANIC.lock().map(|m| m.clone()).unwrap_or_default()),
    }
}

fn send(reply: &Reply) {
    let json = serde_json::to_string(reply).expect("a reply is plain data");
    // If the runner has gone, the thread that reads its requests ends this process.
    let _ = std::io::stdout().write_all(format!("{REPLY_MARK}{json}\n").as_bytes());
}

/// The runner has gone, so no deadline would end a hang, not even one in an exit handler.
fn leave_as_orphan() -> ! {
    #[cfg(unix)]
    // SAFETY: `_exit` ends the process and runs none of its code.
    unsafe {
        libc::_exit(1)
    }
    #[cfg(not(unix))]
    std::process::abort()
}
