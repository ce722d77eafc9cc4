//! The command line. It is part of the library so that the harness is compiled once, and not again
//! for the binary.
//!
//! `commands` parses the arguments and dispatches to one module for each command. This is the only
//! part of the harness that uses `anyhow`.

// The commands.
mod bench;
mod catalogue;
mod certify;
mod check;
mod check_client;
mod check_proxy;
mod commands;
mod completions;
mod container;
mod drift;
mod fuzz;
mod generate;
mod host_accuracy;
mod hosts;
mod parity;
mod pin;
mod report;
mod test;

// Arguments and steps that several commands share.
mod catalogue_run;
mod certify_run;
mod host_arguments;
mod pin_lock_update;
mod report_arguments;
mod rerun;
mod server_run;
mod target;
mod timeout;

// Files, output and signals.
mod errors;
mod file_kind;
mod file_plan;
mod file_update;
mod output;
mod progress;
mod progress_display;
mod report_files;
mod supervise;

#[cfg(test)]
mod examples;

pub use self::commands::main;
