//! Calls the library as a Rust test would, in a separate process, so that `bench/run` can time it.

use std::hint::black_box;

use anyhow::{Result, bail};
use mcproof::Server;
use mcproof::hosts::cost::measure_context_cost;
use mcproof::hosts::{DEFAULT_SERVER_NAME, ProfileSet, ServerSnapshot, predict};
use serde_json::Value;

const USAGE: &str =
    "usage: library_bench check COMMAND... | test PATH COMMAND... | predict TOOLS | cost TOOLS";

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let argument_slices: Vec<&str> = arguments.iter().map(String::as_str).collect();
    let report = match argument_slices.as_slice() {
        ["check", program, rest @ ..] => Server::command(program, rest.iter().copied()).check()?,
        ["test", path, program, rest @ ..] => {
            Server::command(program, rest.iter().copied()).test(path)?
        }
        ["predict", path] => return analyze_tools(path, predict_all_hosts),
        ["cost", path] => return analyze_tools(path, print_total_tokens),
        _ => bail!(USAGE),
    };
    // Exit code 1 means an error, so the verdict is printed instead.
    println!("{:?}", report.get_exit_code());
    Ok(())
}

/// Calls `analyze` with a server that lists the JSON array of tools in the file `path`.
fn analyze_tools(path: &str, analyze: fn(&ServerSnapshot<'_>)) -> Result<()> {
    let tools: Vec<Value> = serde_json::from_slice(&std::fs::read(path)?)?;
    analyze(&ServerSnapshot::from_definitions(
        DEFAULT_SERVER_NAME,
        &tools,
    ));
    Ok(())
}

/// Applies every embedded profile, including the opt-in ones.
fn predict_all_hosts(server: &ServerSnapshot<'_>) {
    let profiles: Vec<_> = ProfileSet::get_embedded().iter().cloned().collect();
    let predictions = black_box(predict(&profiles, server));
    println!("{} hosts", predictions.len());
}

fn print_total_tokens(server: &ServerSnapshot<'_>) {
    let cost = black_box(measure_context_cost(server));
    println!("{} tokens", cost.get_total_tokens());
}
