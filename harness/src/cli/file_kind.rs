//! The kinds of file that a command replaces, and how an earlier file of each kind is recognised.

use std::collections::HashSet;
use std::fmt;
use std::io::{self, Read};
use std::path::Path;

use serde::Deserializer;
use serde::de::{IgnoredAny, MapAccess, Visitor};

use crate::commands::certify::fingerprints::Fingerprints;
use crate::load;
use crate::load::hints::Hints;
use crate::load::user_tests;

/// How much of a file is read to recognise its kind.
const HEADER_BYTES: u64 = 1024 * 1024;

/// The first lines of generated files. Such a line identifies its file, even if an edit has made
/// the rest invalid.
const TEST_COMMENTS: [&str; 3] = [
    "# Written by `mcproof fuzz`",
    "# Drafted by `mcproof init`. Run it",
    "# Recorded by `mcproof record`",
];
const HINTS_COMMENT: &str = "# Drafted by `mcproof init`. Use it";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    SavedRun,
    Junit,
    Html,
    Summary,
    Table,
    Comparison,
    HostTable,
    Badge,
    Fingerprints,
    Measurement,
    ContractLock,
    Tests,
    Hints,
}

/// What an existing file holds, compared with one [`FileKind`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Contents {
    /// Nothing but white space.
    Empty,
    SameKind,
    OtherKind,
}

impl fmt::Display for FileKind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::SavedRun => "JSON report",
            Self::Junit => "JUnit report",
            Self::Html => "HTML report",
            Self::Summary => "Markdown summary",
            Self::Table => "compatibility table",
            Self::Comparison => "comparison",
            Self::HostTable => "host table",
            Self::Badge => "badge",
            Self::Fingerprints => "fingerprint report",
            Self::Measurement => "measurement",
            Self::ContractLock => "contract lock",
            Self::Tests => "test file",
            Self::Hints => "hints file",
        })
    }
}

impl FileKind {
    /// Returns whether the file at `path` is empty, of this kind, or of another. Fails unless it is
    /// a readable regular file.
    pub fn classify_file(self, path: &Path) -> io::Result<Contents> {
        let mut bytes = Vec::new();
        mcproof_wire::support::text::open_regular_file(path)?
            .take(HEADER_BYTES)
            .read_to_end(&mut bytes)?;
        let (header, ..) = encoding_rs::UTF_8.decode(&bytes);

        let is_whole_file = (bytes.len() as u64) < HEADER_BYTES;
        Ok(if is_whole_file && header.trim().is_empty() {
            Contents::Empty
        } else if self.matches_header(header.trim_start(), path) {
            Contents::SameKind
        } else {
            Contents::OtherKind
        })
    }

    fn matches_header(self, header: &str, path: &Path) -> bool {
        match self {
            Self::SavedRun => has_json_key(header, &["cells"]),
            Self::Measurement => has_json_key(header, &["firstListMs"]),
            Self::ContractLock => has_json_key(header, &["server", "declares"]),
            Self::Fingerprints => is_fingerprint_report(header),
            Self::Junit => skip_xml_declaration(header).starts_with("<testsuite"),
            Self::Html => {
                header.starts_with("<!doctype html>") && header.contains("· mcproof</title>")
            }
            Self::Badge => {
                header.starts_with("<svg") && header.contains(r#"aria-label="mcproof: "#)
            }
            Self::Summary => find_first_paragraph(header, "# mcproof").is_some_and(is_verdict_line),
            Self::Table => {
                find_first_paragraph(header, "# Compatibility").is_some_and(is_attribution_line)
            }
            Self::Comparison => {
                find_first_paragraph(header, "# Comparison").is_some_and(is_attribution_line)
            }
            Self::HostTable => {
                find_first_paragraph(header, "# Hosts").is_some_and(is_attribution_line)
            }
            Self::Tests => {
                TEST_COMMENTS
                    .iter()
                    .any(|comment| header.starts_with(comment))
                    || is_test_file(path)
            }
            Self::Hints => {
                header.starts_with(HINTS_COMMENT) || load::read_yaml::<Hints>(path).is_ok()
            }
        }
    }
}

fn is_test_file(path: &Path) -> bool {
    mcproof_wire::support::text::read_text(path)
        .is_ok_and(|text| user_tests::parse_tests(path, "test", text).is_ok())
}

/// Whether `header` starts a fingerprint report. A matrix in JSON has the same top-level keys, so a
/// file that is longer than `header` is recognised by its first entry.
fn is_fingerprint_report(header: &str) -> bool {
    let start: String = header.split_whitespace().take(5).collect();
    start.starts_with(r#"{"format":1,"targets":[{"target":"#) || Fingerprints::parse(header).is_ok()
}

fn skip_xml_declaration(xml: &str) -> &str {
    match xml.split_once("?>") {
        Some((_, rest)) if xml.starts_with("<?xml") => rest.trim_start(),
        _ => xml,
    }
}

/// Returns the first line of text under `heading`, if `markdown` starts with that heading.
fn find_first_paragraph<'a>(markdown: &'a str, heading: &str) -> Option<&'a str> {
    let mut lines = markdown.lines().filter(|line| !line.trim().is_empty());
    if lines.next()? == heading {
        lines.next()
    } else {
        None
    }
}

/// Whether `line` has the form `✅ **Passed**: 3 passed.`
fn is_verdict_line(line: &str) -> bool {
    let Some((symbol, rest)) = line.split_once(" **") else {
        return false;
    };
    !symbol.contains(|character: char| character.is_ascii()) && rest.contains("**: ")
}

fn is_attribution_line(line: &str) -> bool {
    line.starts_with("Written by mcproof")
}

/// Whether the top-level object has `format` and one of `expected_keys`.
fn has_json_key(json: &str, expected_keys: &[&str]) -> bool {
    let mut keys = HashSet::new();
    // The keys before a syntax error count, since `json` may be truncated or hold merge conflict
    // markers.
    let _ = serde_json::Deserializer::from_str(json).deserialize_map(KeyCollector(&mut keys));
    keys.contains("format") && expected_keys.iter().any(|key| keys.contains(*key))
}

struct KeyCollector<'a>(&'a mut HashSet<String>);

impl<'de> Visitor<'de> for KeyCollector<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<(), A::Error> {
        while let Some(key) = members.next_key()? {
            self.0.insert(key);
            members.next_value::<IgnoredAny>()?;
        }
        Ok(())
    }
}
