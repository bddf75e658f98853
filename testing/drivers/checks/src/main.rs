//! Runs the scenario that its argument names, on the driver that the environment gives.

fn main() {
    #[cfg(all(target_os = "linux", target_env = "gnu", target_pointer_width = "64"))]
    {
        let wanted = std::env::args().nth(1).unwrap_or_default();
        if let Some((_, run)) = simulated_checks::all().find(|(name, _)| *name == wanted) {
            return run();
        }
        simulated_checks::all().for_each(|(name, _)| println!("{name}"));
    }
    eprintln!("usage, on 64-bit Linux with glibc: scenario NAME");
    std::process::exit(2);
}
