//! Prints the error that ends a command, and selects its exit code.

use std::error::Error;
use std::io;

use clap::error::{ContextKind, ContextValue, ErrorKind};

use super::output::{self, ReportWriteError};
use super::report_files::NamedFiles;
use crate::report::Exit;
use crate::run::client::ClientRunError;
use crate::run::proxy::ProxyRunError;
use crate::targets::container::ContainerError;
use crate::targets::container::reaper::ReaperError;
use crate::targets::gateway_host::GatewayHostError;
use crate::targets::pins::PinError;
use crate::temporary::TemporaryDirectoryError;

/// Prints an error of the argument parser. This exits the process, unless the message has to be
/// redacted first.
pub fn report_usage_error(mut error: clap::Error, is_gateway_subcommand: fn(&str) -> bool) -> Exit {
    // The parser also returns `--help` and `--version` as errors.
    if !error.use_stderr() {
        error.exit();
    }

    NamedFiles::read_command_line().clear_stale_reports();
    add_suggestion(&mut error, is_gateway_subcommand);

    // The message may quote a misplaced argument that holds a secret.
    let message = error.render().to_string();
    let sanitized_message = output::sanitize_error(&message);
    if sanitized_message == message {
        error.exit();
    }
    output::print_stderr_line(sanitized_message.trim_end());
    Exit::Usage
}

/// Adds a tip for two common errors: a server command without `--`, and a gateway subcommand
/// without `gateway`.
fn add_suggestion(error: &mut clap::Error, is_gateway_subcommand: fn(&str) -> bool) {
    let get_context = |kind| error.get(kind).map_or_default(ToString::to_string);
    let argument = get_context(ContextKind::InvalidArg);
    let subcommand = get_context(ContextKind::InvalidSubcommand);
    let takes_command = get_context(ContextKind::Usage).contains("-- <COMMAND>");

    let tip = match error.kind() {
        ErrorKind::UnknownArgument if takes_command && !argument.starts_with("--") => {
            "a command goes last, after `--`, as in `-- node server.js`".into()
        }
        ErrorKind::InvalidSubcommand if is_gateway_subcommand(&subcommand) => {
            error.remove(ContextKind::SuggestedSubcommand);
            format!("did you mean `mcproof gateway {subcommand}`?")
        }
        _ => return,
    };
    error.insert(
        ContextKind::Suggested,
        ContextValue::StyledStrs(vec![tip.into()]),
    );
}

/// Prints the error of a command, and empties the reports of an earlier run.
pub fn report_command_error(error: &anyhow::Error) -> Exit {
    output::print_error(error);

    // The reports that could be written belong to this run, so they stay.
    if error.is::<ReportWriteError>() {
        return Exit::Inconclusive;
    }

    NamedFiles::read_command_line().clear_stale_reports();
    if error.chain().any(is_environment_error) {
        Exit::Inconclusive
    } else {
        Exit::Usage
    }
}

/// Whether `error` is a failure of the machine, which no change to the command line or to an input
/// file would fix.
fn is_environment_error(error: &(dyn Error + 'static)) -> bool {
    error.is::<ContainerError>()
        || error.is::<TemporaryDirectoryError>()
        || error.downcast_ref().is_some_and(is_out_of_space)
        || error
            .downcast_ref()
            .is_some_and(PinError::is_missing_prerequisite)
        || get_hidden_cause(error).is_some_and(is_environment_error)
}

/// Returns the cause of `error` if a search through `Error::source` cannot find it. That search
/// skips the error in an `#[error(transparent)]` variant, and cannot downcast a boxed source.
fn get_hidden_cause<'a>(error: &'a (dyn Error + 'static)) -> Option<&'a (dyn Error + 'static)> {
    if let Some(ClientRunError::TemporaryDirectory(cause)) = error.downcast_ref() {
        Some(cause)
    } else if let Some(ProxyRunError::TemporaryDirectory(cause)) = error.downcast_ref() {
        Some(cause)
    } else if let Some(PinError::Io(cause)) = error.downcast_ref() {
        Some(cause)
    } else if let Some(PinError::InstallUv { source, .. }) = error.downcast_ref() {
        Some(&**source)
    } else if let Some(GatewayHostError::Io(cause)) = error.downcast_ref() {
        Some(cause)
    } else if let Some(ReaperError::Connect(cause)) = error.downcast_ref() {
        Some(cause)
    } else {
        None
    }
}

fn is_out_of_space(error: &io::Error) -> bool {
    // The size limits of mcproof also use `FileTooLarge`, but have no error code of the operating
    // system.
    let is_over_system_limit =
        error.kind() == io::ErrorKind::FileTooLarge && error.raw_os_error().is_some();
    is_over_system_limit
        || matches!(
            error.kind(),
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded
        )
}
