//! The files that the command line names, and the removal of earlier reports when a command ends in
//! an error.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use mcproof_wire::support::file::is_same_file;

use super::file_kind::{Contents, FileKind};
use super::output;

/// The default of `--out`, for `certify` and `pin`.
pub const DEFAULT_OUTPUT_DIRECTORY: &str = "reports/out";

const REPORTING_COMMANDS: [&str; 12] = [
    "check",
    "check-client",
    "check-proxy",
    "hosts",
    "fuzz",
    "lock",
    "drift",
    "test",
    "parity",
    "certify",
    "report",
    "pin",
];
const REPORT_FLAGS: [(&str, FileKind); 8] = [
    ("--json", FileKind::SavedRun),
    ("--junit", FileKind::Junit),
    ("--html", FileKind::Html),
    ("--markdown", FileKind::Summary),
    ("--table", FileKind::Table),
    ("--comparison", FileKind::Comparison),
    ("--host-table", FileKind::HostTable),
    ("--badge", FileKind::Badge),
];
/// The files under `--out` that hold a verdict. `fingerprints.json` holds none, and a matrix may
/// name it as an input.
const VERDICT_FILES: [(&str, FileKind); 3] = [
    ("report.json", FileKind::SavedRun),
    ("junit.xml", FileKind::Junit),
    ("report.html", FileKind::Html),
];
/// The flags whose file is an input or an output, depending on the command. Each command adds it to
/// its `FilePlan`.
const STORED_FILE_FLAGS: [&str; 2] = ["--lock", "--baseline"];

/// The paths on the command line. They are read from the raw arguments, so a usage error does not
/// hide them.
#[derive(Debug, Default)]
pub struct NamedFiles {
    pub is_report_command: bool,
    reports: Vec<(PathBuf, FileKind)>,
    /// The values of [`STORED_FILE_FLAGS`].
    stored_files: Vec<PathBuf>,
    /// Every other argument. Any of them may be an input, of mcproof or of the server's command.
    other_arguments: Vec<PathBuf>,
}

impl NamedFiles {
    pub fn read_command_line() -> Self {
        Self::parse_arguments(std::env::args_os().skip(1))
    }

    fn parse_arguments(mut arguments: impl Iterator<Item = OsString>) -> Self {
        let command = arguments.next().unwrap_or_default();
        let mut files = Self {
            is_report_command: command == "report",
            ..Self::default()
        };
        let has_default_directory = command == "certify" || command == "pin";
        let mut output_directory =
            has_default_directory.then(|| PathBuf::from(DEFAULT_OUTPUT_DIRECTORY));
        let mut arguments = arguments.flat_map(split_flag).peekable();

        while let Some(argument) = arguments.next() {
            if argument == "--" {
                break;
            } else if argument == "--out" || argument == "-o" {
                output_directory = arguments.next_if(is_value).map(PathBuf::from);
            } else if let Some((_, kind)) = REPORT_FLAGS.iter().find(|(flag, _)| argument == *flag)
            {
                files
                    .reports
                    .extend(arguments.next_if(is_value).map(|path| (path.into(), *kind)));
            } else if STORED_FILE_FLAGS.iter().any(|flag| argument == *flag) {
                files
                    .stored_files
                    .extend(arguments.next_if(is_value).map(PathBuf::from));
            } else {
                files.other_arguments.push(argument.into());
            }
        }

        files.other_arguments.extend(arguments.map(PathBuf::from));
        // The `--out` of `fuzz` is a test file.
        if let Some(directory) = output_directory
            && command != "fuzz"
        {
            files
                .reports
                .extend(VERDICT_FILES.map(|(name, kind)| (directory.join(name), kind)));
        }
        if !REPORTING_COMMANDS.iter().any(|name| command == *name) {
            files.reports.clear();
        }
        files
    }

    /// Returns the arguments that are existing files, apart from the values of output flags.
    pub fn list_input_files(&self) -> impl Iterator<Item = &PathBuf> {
        self.other_arguments.iter().filter(|path| path.is_file())
    }

    /// Whether `path` is also named as anything but a report of this `kind`.
    fn has_other_use(&self, path: &Path, kind: FileKind) -> bool {
        let other_reports = self
            .reports
            .iter()
            .filter(|(_, other_kind)| *other_kind != kind)
            .map(|(path, _)| path);
        let mut other_paths = self
            .list_input_files()
            .chain(&self.stored_files)
            .chain(other_reports);
        other_paths.any(|other_path| is_same_file(other_path, path))
    }

    /// Empties the reports of an earlier run. A file that has another use, or another kind, is left
    /// unchanged.
    pub fn clear_stale_reports(&self) {
        for (path, kind) in &self.reports {
            let is_report = matches!(kind.classify_file(path), Ok(Contents::SameKind));
            if !is_report || self.has_other_use(path, *kind) {
                continue;
            }

            // In `report --json run.json`, the user meant `run.json` as the input, so keep it.
            let lacks_input = self.is_report_command && self.list_input_files().next().is_none();
            if lacks_input && *kind == FileKind::SavedRun {
                continue;
            }

            if let Err(error) = output::clear_report(path) {
                output::print_error(
                    &anyhow::Error::from(error)
                        .context("cannot clear the report of an earlier run"),
                );
            }
        }
    }
}

/// Splits `--flag=value` into two arguments.
fn split_flag(argument: OsString) -> Vec<OsString> {
    match argument.to_str().and_then(|text| text.split_once('=')) {
        Some((flag, value)) if flag.starts_with("--") => vec![flag.into(), value.into()],
        _ => vec![argument],
    }
}

fn is_value(argument: &OsString) -> bool {
    !argument.as_encoded_bytes().starts_with(b"--")
}

#[cfg(test)]
mod tests {
    use clap::{Args, CommandFactory};

    use super::*;
    use crate::cli::commands::Cli;
    use crate::cli::report_arguments::ReportArguments;

    #[test]
    fn the_tables_of_commands_and_flags_match_the_parser() {
        let mut parser = Cli::command();
        parser.build();
        let reporting = parser
            .get_subcommands()
            .filter(|command| command.get_arguments().any(|arg| arg.get_id() == "junit"));
        let mut commands: Vec<_> = reporting.map(clap::Command::get_name).collect();
        let mut expected_commands = REPORTING_COMMANDS;
        commands.sort_unstable();
        expected_commands.sort_unstable();
        assert_eq!(commands, expected_commands);

        let reports = ReportArguments::augment_args(clap::Command::new("reports"));
        let file_arguments = reports
            .get_arguments()
            .filter(|arg| arg.get_action().takes_values());
        let flags: Vec<_> = file_arguments
            .map(|arg| format!("--{}", arg.get_long().unwrap()))
            .collect();
        assert_eq!(flags, REPORT_FLAGS.map(|(flag, _)| flag));
    }

    #[test]
    fn a_flag_of_the_servers_command_names_no_report() {
        let arguments = [
            "check",
            "--html",
            "--junit=a.xml",
            "--",
            "server",
            "--json",
            "b.json",
        ];
        let files = NamedFiles::parse_arguments(arguments.into_iter().map(OsString::from));
        assert_eq!(files.reports, [(PathBuf::from("a.xml"), FileKind::Junit)]);
        assert!(files.other_arguments.contains(&"b.json".into()));
    }
}
