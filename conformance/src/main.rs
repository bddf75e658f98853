//! The `polyqueue` command.

fn main() -> std::process::ExitCode {
    polyqueue_conformance::main()
}
