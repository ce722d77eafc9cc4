//! `gateway code`: runs a script that calls tools.

use std::io::{Read, read_to_string, stdin};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::ensure;
use mcproof_wire::RawJson;
use mcproof_wire::support::text::{MAX_FILE_BYTES, read_text};
use serde_json::json;

use super::client::{build_query_options, get_exit_code, print_result, run_query};
use super::profile::{ModelArguments, ProfileArguments};
use crate::code::INLINE_MEDIA_KEY;

#[derive(Debug, clap::Args)]
#[command(group = clap::ArgGroup::new("script").required(true))]
#[command(after_help = r#"Examples:
  mcproof gateway code report.ts
  mcproof gateway code --eval 'return await files.list_directory({path: "/tmp"})'"#)]
pub struct CodeArguments {
    /// A file with the body of an async function, or `-` for stdin
    #[arg(group = "script")]
    file: Option<PathBuf>,
    /// The script itself
    #[arg(long, short, value_name = "CODE", group = "script")]
    eval: Option<String>,
    /// How long the script may run [default: the configuration's, or 30s]
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
    timeout: Option<Duration>,
    /// Print the structured result
    #[arg(long)]
    json: bool,
}

pub fn run_script(
    profile_arguments: &ProfileArguments,
    arguments: CodeArguments,
) -> anyhow::Result<ExitCode> {
    let CodeArguments {
        file,
        eval,
        timeout,
        json,
    } = arguments;
    let code = match file {
        Some(file) => Some(read_script(&file)?),
        None => eval,
    };
    let timeout_milliseconds = timeout.map(|timeout| timeout.as_secs_f64() * 1e3);
    let tool_arguments = json!({"code": code, "timeout": timeout_milliseconds});

    let options = build_query_options(profile_arguments, ModelArguments::default())?;
    run_query(options, async |client| {
        let mut call = client.build_tool_call("code", tool_arguments.into());
        if json {
            call.meta.set(INLINE_MEDIA_KEY, RawJson::from_value(&true));
        }

        let result = client.send_call(call).await?;
        print_result(&result, json);
        Ok(get_exit_code(&result))
    })
}

fn read_script(file: &Path) -> anyhow::Result<String> {
    if file == Path::new("-") {
        return Ok(read_to_string(stdin().take(MAX_FILE_BYTES))?);
    }
    ensure!(
        file.exists(),
        "there is no file {}; --eval takes the script itself",
        file.display()
    );
    Ok(read_text(file)?)
}
