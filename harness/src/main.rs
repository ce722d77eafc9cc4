//! The `mcproof` program.

fn main() -> std::process::ExitCode {
    // SAFETY: no other thread has been started.
    #[cfg(target_os = "linux")]
    unsafe {
        mcproof_wire::process::exit_with_launcher();
    }
    mcproof::cli::main()
}
