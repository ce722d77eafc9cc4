//! The syntax of a command test (`drill` in a matrix): a command, its input files, and how it must
//! end.

use std::path::PathBuf;

use indexmap::IndexMap;
use mcproof_wire::process::Signal;
use serde::Deserialize;

use super::check_definition::Pattern;

/// The maximum size of an input file or of stdin. It is above every size limit that a command test
/// may need to exceed.
const MAX_CONTENT_BYTES: usize = 256 << 20;

#[derive(Debug, thiserror::Error)]
#[error("the content is over the limit of {} MiB", MAX_CONTENT_BYTES >> 20)]
pub struct ContentTooLargeError;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct CommandTest {
    /// The argument `{target}` expands to the arguments that name the target's server.
    pub command: Vec<String>,
    #[serde(default)]
    pub env: IndexMap<String, String>,
    /// The input files, by their paths in the working directory. In text, `{mcproof}` is this
    /// executable.
    #[serde(default)]
    pub files: IndexMap<PathBuf, FileContent>,
    pub stdin: Option<FileContent>,
    /// The signals to send to the command, in order.
    #[serde(default)]
    pub signals: Vec<SignalStep>,
    /// The operating system that the test needs. `signals` implies Unix.
    pub needs: Option<OperatingSystem>,
    /// A pattern for `{exit, output, files, megabytes}`.
    pub expect: Pattern,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct SignalStep {
    pub send: Signal,
    /// The signal waits until this file exists in the working directory.
    pub once_file: Option<PathBuf>,
    /// The signal waits until the command's output contains this text.
    pub once_output: Option<String>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum OperatingSystem {
    Unix,
    Linux,
}

impl CommandTest {
    /// Returns the name of the operating system that the test needs, unless it is the current one.
    pub fn get_missing_system(&self) -> Option<&'static str> {
        let implied_system = (!self.signals.is_empty()).then_some(OperatingSystem::Unix);
        match self.needs.or(implied_system)? {
            OperatingSystem::Unix => cfg!(not(unix)).then_some("Unix"),
            OperatingSystem::Linux => cfg!(not(target_os = "linux")).then_some("Linux"),
        }
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(
    untagged,
    expecting = "write the content as text, or as a list of texts, {repeat, times} and {utf-16}"
)]
pub enum FileContent {
    Text(String),
    Repeated {
        repeat: String,
        times: usize,
    },
    /// Little-endian, after a byte order mark.
    Utf16 {
        #[serde(rename = "utf-16")]
        text: String,
    },
    Parts(Vec<FileContent>),
}

impl FileContent {
    /// Returns the encoded content. `fill` replaces the placeholders in each text.
    pub fn to_bytes(
        &self,
        fill: &impl Fn(&str) -> String,
    ) -> Result<Vec<u8>, ContentTooLargeError> {
        let mut bytes = Vec::new();
        self.append_bytes(&mut bytes, fill)?;
        Ok(bytes)
    }

    fn append_bytes(
        &self,
        bytes: &mut Vec<u8>,
        fill: &impl Fn(&str) -> String,
    ) -> Result<(), ContentTooLargeError> {
        match self {
            Self::Text(text) => bytes.extend(fill(text).bytes()),
            Self::Repeated { repeat, times } => {
                let total_length = repeat
                    .len()
                    .saturating_mul(*times)
                    .saturating_add(bytes.len());
                if total_length > MAX_CONTENT_BYTES {
                    return Err(ContentTooLargeError);
                }
                bytes.extend_from_slice(&repeat.as_bytes().repeat(*times));
            }
            Self::Utf16 { text } => {
                bytes.extend(
                    format!("\u{feff}{}", fill(text))
                        .encode_utf16()
                        .flat_map(u16::to_le_bytes),
                );
            }
            Self::Parts(parts) => {
                for part in parts {
                    part.append_bytes(bytes, fill)?;
                }
            }
        }
        Ok(())
    }
}
