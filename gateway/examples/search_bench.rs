//! Measures the ranking behind `find`: recall, the time to embed, and the CPU time of a query.
//!
//! `MCPROOF_REFERENCE_DATA` names a directory in which each `data/tool-search/SET/` contains
//! `tools.json` and `queries.jsonl`. The pinned model is downloaded into the temporary directory,
//! unless the first argument names a model directory.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};
use cpu_time::ProcessTime;
use mcproof_gateway::search::{ModelSource, Ranking, SearchIndex, SearchOptions, Tool};
use serde::Deserialize;
use serde_json::Value;

const FIRST_EMBEDDING_TOOLS: usize = 500;
const LARGE_CATALOGUE_TOOLS: usize = 10_000;

struct DataSet {
    name: String,
    /// Descriptors, each with a `server` field.
    tools: Vec<Value>,
    queries: Vec<Query>,
}

#[derive(Deserialize)]
struct Query {
    query: String,
    expected: Vec<String>,
}

fn main() -> Result<()> {
    let data = env::var_os("MCPROOF_REFERENCE_DATA").context("set MCPROOF_REFERENCE_DATA")?;
    let sets = read_sets(&Path::new(&data).join("data/tool-search"))?;
    let model = env::args_os()
        .nth(1)
        .map_or_else(ModelSource::from_env, |directory| {
            ModelSource::Directory(directory.into())
        });
    let hybrid = SearchOptions {
        model,
        cache_dir: env::temp_dir().join("mcproof-search-bench"),
    };
    let lexical = SearchOptions {
        model: ModelSource::Disabled,
        ..hybrid.clone()
    };

    for set in &sets {
        println!(
            "{}: {} tools, {} queries",
            set.name,
            set.tools.len(),
            set.queries.len()
        );
        report_recall("lexical", &build_index(&lexical, &set.tools)?, &set.queries);
        report_recall(
            "hybrid",
            &wait_until_embedded(build_index(&hybrid, &set.tools)?)?,
            &set.queries,
        );
    }

    let largest = sets
        .iter()
        .max_by_key(|set| set.tools.len())
        .context("there is no data set")?;
    let tools = repeat_tools(&largest.tools, FIRST_EMBEDDING_TOOLS);
    fs::remove_dir_all(hybrid.cache_dir.join("embeddings"))?;
    for cache_state in ["empty", "full"] {
        let wall_start = Instant::now();
        let cpu_start = ProcessTime::now();
        wait_until_embedded(build_index(&hybrid, &tools)?)?;
        let wall_time = wall_start.elapsed();
        let cpu_time = cpu_start.elapsed();
        println!(
            "load the model and embed {} tools, {cache_state} cache: {wall_time:.1?}, \
             {cpu_time:.1?} of CPU",
            tools.len()
        );
    }

    let tools = repeat_tools(
        &sets
            .iter()
            .flat_map(|set| set.tools.clone())
            .collect::<Vec<_>>(),
        LARGE_CATALOGUE_TOOLS,
    );
    let queries: Vec<&str> = sets
        .iter()
        .flat_map(|set| &set.queries)
        .map(|query| query.query.as_str())
        .collect();
    println!(
        "CPU time of {} queries over {} tools",
        queries.len(),
        tools.len()
    );
    report_cpu_time("lexical", &build_index(&lexical, &tools)?, &queries)?;
    report_cpu_time(
        "hybrid",
        &wait_until_embedded(build_index(&hybrid, &tools)?)?,
        &queries,
    )
}

fn read_sets(root: &Path) -> Result<Vec<DataSet>> {
    let entries = fs::read_dir(root).with_context(|| format!("cannot read {}", root.display()))?;
    let mut directories: Vec<PathBuf> = entries
        .flatten()
        .map(|entry| entry.path())
        .filter(|path| path.is_dir())
        .collect();
    directories.sort();

    let read_set = |directory: &PathBuf| {
        let queries = fs::read_to_string(directory.join("queries.jsonl"))?;
        Ok(DataSet {
            name: directory.strip_prefix(root)?.display().to_string(),
            tools: serde_json::from_slice(&fs::read(directory.join("tools.json"))?)?,
            queries: queries
                .lines()
                .map(serde_json::from_str)
                .collect::<Result<_, _>>()?,
        })
    };
    directories.iter().map(read_set).collect()
}

/// Returns `count` tools, by repeating `tools` with a new server name in each repetition.
fn repeat_tools(tools: &[Value], count: usize) -> Vec<Value> {
    let copy_tool = |(index, tool): (usize, &Value)| {
        let mut tool = tool.clone();
        tool["server"] = format!(
            "{}-{}",
            tool["server"].as_str().unwrap_or_default(),
            index / tools.len()
        )
        .into();
        tool
    };
    tools
        .iter()
        .cycle()
        .take(count)
        .enumerate()
        .map(copy_tool)
        .collect()
}

fn build_index(options: &SearchOptions, tools: &[Value]) -> Result<SearchIndex> {
    let mut servers: BTreeMap<&str, Vec<Tool>> = BTreeMap::new();
    for tool in tools {
        let server = tool["server"].as_str().context("a tool has no server")?;
        servers
            .entry(server)
            .or_default()
            .push(Tool::from_descriptor(tool).context("a tool has no name")?);
    }

    let index = SearchIndex::new(options.clone());
    for (server, tools) in servers {
        index.replace_server(server, tools);
    }
    Ok(index)
}

fn wait_until_embedded(index: SearchIndex) -> Result<SearchIndex> {
    match index.wait_for_model(Duration::from_secs(3_600)) {
        Ranking::Hybrid => Ok(index),
        Ranking::Lexical { reason } => bail!(reason),
    }
}

fn report_recall(label: &str, index: &SearchIndex, queries: &[Query]) {
    let find_expected_rank = |query: &Query| {
        index
            .search(&query.query, 0, 5)
            .hits
            .iter()
            .position(|hit| query.expected.contains(&hit.to_string()))
    };
    let ranks: Vec<usize> = queries.iter().filter_map(find_expected_rank).collect();
    let compute_recall = |cutoff| {
        100.0 * ranks.iter().filter(|&&rank| rank < cutoff).count() as f64 / queries.len() as f64
    };
    println!(
        "  {label:8} recall@1 {:.1}, recall@5 {:.1}",
        compute_recall(1),
        compute_recall(5)
    );
}

fn report_cpu_time(label: &str, index: &SearchIndex, queries: &[&str]) -> Result<()> {
    ensure!(queries.len() > 1, "there are too few queries to time");
    let measure_query = |query: &&str| {
        let start = ProcessTime::now();
        std::hint::black_box(index.search(query, 0, 10));
        start.elapsed()
    };
    let mut times: Vec<Duration> = queries.iter().map(measure_query).collect();

    // The first query also builds the BM25 index.
    let first = times.remove(0);
    times.sort();
    let [median, p99, maximum] =
        [50, 99, 100].map(|percentile| times[(times.len() - 1) * percentile / 100]);
    println!(
        "  {label:8} median {median:.1?}, p99 {p99:.1?}, maximum {maximum:.1?}; first query, with \
         indexing, {first:.1?}"
    );
    Ok(())
}
