//! `gateway audit verify`: checks that a chain of audit records is intact.

use std::io::BufReader;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, ensure};
use mcproof_wire::support::text::{escape_control_characters, open_regular_file};
use serde_json::json;

use super::output::{print_json, print_line};
use super::profile::ProfileArguments;
use crate::audit::chain::{RECORDS_FILE, has_manifest, is_hash};
use crate::audit::verify::{ChainReport, verify_chain};
use crate::config::omcp::AuditSetting;

#[derive(Debug, clap::Subcommand)]
pub enum AuditCommand {
    /// Find the first broken link in a chain of audit records
    Verify(VerifyArguments),
}

#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  mcproof gateway audit verify
  mcproof gateway audit verify --profile work --json")]
pub struct VerifyArguments {
    /// An audit directory, or a file of records [default: the profile's]
    path: Option<PathBuf>,
    /// A hash that you stored elsewhere, which the last record must have
    #[arg(long, value_name = "HASH", value_parser = parse_hash)]
    head: Option<String>,
    /// A hash that any record must have, for a chain that has grown since you stored it
    #[arg(long, value_name = "HASH", value_parser = parse_hash, conflicts_with = "head")]
    contains: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

fn parse_hash(text: &str) -> anyhow::Result<String> {
    let hash = text.trim().to_ascii_lowercase();
    ensure!(is_hash(&hash), "expected 64 hexadecimal digits");
    Ok(hash)
}

/// The status of a chain. Each value is the command's exit code.
#[derive(Clone, Copy, PartialEq, Eq)]
enum ChainStatus {
    Intact = 0,
    Invalid = 1,
    Empty = 3,
}

pub fn verify_records(
    profile_arguments: &ProfileArguments,
    arguments: VerifyArguments,
) -> anyhow::Result<ExitCode> {
    let path = locate_records(profile_arguments, &arguments)?;
    let expected_hash = arguments.head.as_deref().or(arguments.contains.as_deref());
    let report = open_regular_file(&path)
        .and_then(|file| verify_chain(BufReader::new(file), expected_hash))
        .with_context(|| format!("cannot read audit records from {}", path.display()))?;
    let (status, message) = summarize_report(&report, &arguments);

    if arguments.json {
        let mut output = json!(report);
        output["intact"] = (status == ChainStatus::Intact).into();
        output["message"] = message.into();
        print_json(&output.to_string());
    } else {
        print_line(escape_control_characters(&format!(
            "{}: {message}",
            path.display()
        )));
        if report.has_partial_record {
            print_line(
                "A half-written record follows. The next writer will remove it, and record that \
                 it did.",
            );
        }
    }
    Ok(ExitCode::from(status as u8))
}

/// Returns the path of the records file.
fn locate_records(
    profile_arguments: &ProfileArguments,
    arguments: &VerifyArguments,
) -> anyhow::Result<PathBuf> {
    let path = match &arguments.path {
        Some(path) => path.clone(),
        None => {
            let (_, profile) = profile_arguments.locate_profile()?;
            let config = profile_arguments.read_config(&profile)?;
            AuditSetting::resolve_directory(config.settings.audit.as_ref(), &profile)
        }
    };
    if !path.is_dir() {
        return Ok(path);
    }

    // A missing manifest is acceptable, but one with an unsupported format is an error.
    has_manifest(&path)?;
    Ok(path.join(RECORDS_FILE))
}

fn summarize_report(report: &ChainReport, arguments: &VerifyArguments) -> (ChainStatus, String) {
    if let Some(link) = &report.broken_link {
        return (
            ChainStatus::Invalid,
            format!("broken at line {}: {}", link.line_number, link.problem),
        );
    }

    let last_line = report.record_count;
    let has_expected_hash = arguments.head.is_some() || arguments.contains.is_some();
    match report.expected_hash_line {
        None if has_expected_hash => {
            let message =
                "no record has the expected hash, so the chain was truncated or rewritten";
            return (ChainStatus::Invalid, message.into());
        }
        Some(line) if arguments.head.is_some() && line != last_line => {
            let message = format!(
                "the expected hash is at line {line} of {last_line}; if the chain may have grown, \
                 use --contains"
            );
            return (ChainStatus::Invalid, message);
        }
        _ => {}
    }

    match &report.head {
        Some(head) => (
            ChainStatus::Intact,
            format!("intact up to line {last_line}, the head: {head}"),
        ),
        None => (ChainStatus::Empty, "there is no record".into()),
    }
}
