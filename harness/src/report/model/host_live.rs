//! What `hosts --live` observed with a real host, compared with the prediction.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(tag = "outcome", rename_all = "kebab-case")]
pub enum LiveRun {
    /// The host could not be installed or started, or it sent no request to the model.
    Blocked { cause: String },
    Observed {
        /// The release of the host that ran.
        version: String,
        /// One for each tool, and one for each tool whose result the model received.
        comparisons: Vec<LiveComparison>,
    },
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct LiveComparison {
    /// The tool's name in the server's list.
    pub tool: String,
    pub subject: LiveSubject,
    /// A short phrase, such as `dropped`.
    pub predicted: String,
    pub observed: String,
    /// Whether the observation confirms the prediction.
    pub agrees: bool,
    /// The start of the text that the model received for a call.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub received: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum LiveSubject {
    Definition,
    Result,
}
