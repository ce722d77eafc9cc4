//! Gets the cases of a seed from `mcproof fixture-corpus generate`.

use std::io;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::process::Command;

pub const DEFAULT_SEED: u64 = 1;
pub const DEFAULT_CASE_COUNT: u16 = 500;

#[derive(Debug, thiserror::Error)]
pub enum CorpusError {
    #[error("cannot start the generator of the corpus")]
    Spawn(#[from] io::Error),
    #[error("the generator of the corpus failed: {stderr}")]
    Failed { stderr: String },
    #[error("the output of the generator of the corpus is invalid")]
    InvalidOutput(#[from] serde_json::Error),
}

/// One tool, with the arguments and the result of one call.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Case {
    pub id: String,
    /// Adjacent cases with the same group must be listed by the same server.
    pub group: usize,
    /// What distinguishes the tool from an ordinary one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mutation: Option<Value>,
    pub tool: Value,
    pub arguments: Value,
    pub result: Value,
}

impl Case {
    /// Returns a case that every host supports, whose tool is named `id`.
    pub fn new_plain(id: String) -> Self {
        Self {
            group: 0,
            mutation: None,
            tool: json!({
                "name": id,
                "description": format!("{id} returns its status."),
                "inputSchema": {"type": "object", "properties": {}},
                "annotations": {"readOnlyHint": true},
            }),
            arguments: json!({}),
            result: json!({"content": [{"type": "text", "text": format!("{id} is ready.")}]}),
            id,
        }
    }
}

pub struct Corpus {
    pub seed: u64,
    pub cases: Vec<Case>,
}

/// `executable` is the `mcproof` program.
pub async fn generate_corpus(
    executable: &Path,
    seed: u64,
    case_count: u16,
) -> Result<Corpus, CorpusError> {
    let output = Command::new(executable)
        .args(["fixture-corpus", "generate"])
        .args([format!("--seed={seed}"), format!("--count={case_count}")])
        .kill_on_drop(true)
        .output()
        .await?;
    if !output.status.success() {
        let stderr = String::from_utf8_lossy(&output.stderr).trim().to_owned();
        return Err(CorpusError::Failed { stderr });
    }

    let cases = serde_json::from_slice(&output.stdout)?;
    Ok(Corpus { seed, cases })
}
