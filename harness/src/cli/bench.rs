//! `mcproof bench`.

use std::path::PathBuf;
use std::time::Duration;

use mcproof_wire::support::text::escape_for_log;
use mcproof_wire::{RawObject, Revision};

use super::file_kind::FileKind;
use super::file_plan::FilePlan;
use super::output;
use super::target::TargetArguments;
use super::timeout::{DEFAULT_TIMEOUT_TEXT, parse_timeout};
use crate::commands::bench::{BenchSettings, RunLength, run_benchmark};
use crate::report::Exit;
use crate::secrets::collect_secrets;

#[derive(Debug, clap::Args)]
#[command(after_help = r#"Examples:
  mcproof bench -- node server.js
  mcproof bench http://localhost:3000/mcp --tool echo --arguments '{"text": "hi"}' --concurrency 32"#)]
pub struct Arguments {
    /// The tool to call [default: measure tools/list]
    #[arg(long, alias = "call-tool", value_name = "NAME")]
    tool: Option<String>,
    /// The tool's arguments
    #[arg(long, alias = "args", value_name = "JSON", requires = "tool", value_parser = parse_json_object)]
    arguments: Option<RawObject>,
    /// The capabilities that the client declares
    #[arg(long, value_name = "JSON", default_value = "{}", value_parser = parse_json_object)]
    capabilities: RawObject,
    /// The number of concurrent requests
    #[arg(long, short, default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=4096))]
    concurrency: u32,
    /// How long to measure
    #[arg(long, default_value = "3s", value_parser = parse_timeout)]
    duration: Duration,
    /// Send exactly this many requests, with no warm-up
    #[arg(long, short = 'n', conflicts_with_all = ["duration", "warmup"], value_parser = clap::value_parser!(u64).range(1..))]
    requests: Option<u64>,
    /// How long to send requests before measuring
    #[arg(long, value_name = "DURATION", default_value = "300ms", value_parser = humantime::parse_duration)]
    warmup: Duration,
    /// The protocol revision to use [default: the newest that the server accepts]
    #[arg(long)]
    revision: Option<Revision>,
    /// The timeout for each response; startup may take three times as long
    #[arg(long, value_name = "DURATION", default_value = DEFAULT_TIMEOUT_TEXT, value_parser = parse_timeout)]
    timeout: Duration,
    /// Write the measurement as JSON (`-` is stdout)
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    #[command(flatten)]
    target: TargetArguments,
}

fn parse_json_object(text: &str) -> anyhow::Result<RawObject> {
    Ok(RawObject::parse(&text.to_owned().into())?)
}

pub async fn run(arguments: Arguments) -> anyhow::Result<Exit> {
    if let Some(path) = &arguments.json {
        let mut plan = FilePlan::default();
        plan.add_output(path, FileKind::Measurement);
        plan.validate()?;
    }

    let (endpoint, name) = arguments.target.resolve_endpoint(arguments.timeout).await?;
    let prints_json = arguments.json.as_deref().is_some_and(output::is_stdout);
    let json_file = if prints_json { None } else { arguments.json };
    if let Some(path) = &json_file {
        output::clear_report(path)?;
    }

    let secrets = collect_secrets(&endpoint);
    let sanitize = |text: &str| escape_for_log(&secrets.redact(text));
    let (warmup, run_length) = match arguments.requests {
        Some(count) => (Duration::ZERO, RunLength::Requests(count)),
        None => (arguments.warmup, RunLength::Time(arguments.duration)),
    };
    let settings = BenchSettings {
        endpoint,
        revision: arguments.revision,
        call: arguments
            .tool
            .map(|tool| (tool, arguments.arguments.unwrap_or_default())),
        capabilities: arguments.capabilities,
        concurrency: arguments.concurrency,
        warmup,
        run_length,
        timeout: arguments.timeout,
    };

    let measurement = match run_benchmark(&settings).await {
        Ok(measurement) => measurement.sanitize(&name, sanitize),
        Err(error) => {
            output::print_stderr_line(&sanitize(&format!("cannot measure {name}: {error}")));
            return Ok(Exit::Inconclusive);
        }
    };

    let json = serde_json::to_string_pretty(&measurement)? + "\n";
    if let Some(path) = &json_file {
        output::write_report(path, &json)?;
    }
    output::write_report(
        "-".as_ref(),
        &if prints_json {
            json
        } else {
            measurement.to_string()
        },
    )?;

    Ok(match (measurement.requests, measurement.errors) {
        (0, _) => Exit::Inconclusive,
        (_, 0) => Exit::Passed,
        _ => Exit::Failed,
    })
}
