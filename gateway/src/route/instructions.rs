//! Selects and truncates the servers' instructions in meta exposure.
//!
//! A server's instructions are unknown until it has started once, and several hosts never show
//! `instructions` to the model. So the handshake includes the known instructions, and each result
//! of `find` includes those for its tools.

use mcproof_wire::support::text::truncate;

use super::server_set::ServerSet;
use crate::downstream::Server;

const GATEWAY_INSTRUCTIONS: &str = "This gateway stands in front of many servers. Call `find` with a description of what you \
     need, and then `run` with a tool's name and parameters, or `code` to combine several calls. \
     `find` also gives the instructions of each server whose tools it returns.";

/// The maximum length of the gateway's `instructions`. Claude Code truncates them at 4,096
/// characters.
const MAX_HANDSHAKE_BYTES: usize = 4096;
/// The maximum length of one server's instructions.
const MAX_SERVER_BYTES: usize = 4096;
/// The maximum total length of the instructions in one result of `find`.
const MAX_FIND_BYTES: usize = 2 * MAX_SERVER_BYTES;
/// The minimum number of bytes allotted to each server. If there are too many servers for that, the
/// last are omitted.
const MIN_EXCERPT_BYTES: usize = 256;
const TRUNCATION_MARK: char = '…';

/// The instructions of one server, possibly truncated.
pub struct Excerpt<'a> {
    pub server: &'a str,
    pub text: String,
}

impl Excerpt<'_> {
    fn format_section(&self) -> String {
        format!("\n\n# {}\n\n{}", self.server, self.text)
    }
}

/// Formats the `instructions` of the gateway's handshake result, without starting any server.
pub fn format_meta_instructions(servers: &ServerSet) -> String {
    let names: Vec<_> = servers.iter().map(|server| &*server.name).collect();
    let mut instructions = format!(
        "{GATEWAY_INSTRUCTIONS} The servers are: {}.",
        names.join(", ")
    );

    let byte_limit = MAX_HANDSHAKE_BYTES.saturating_sub(instructions.len());
    let excerpts = collect_excerpts(servers.iter().map(|server| &**server), byte_limit);
    instructions.extend(excerpts.iter().map(Excerpt::format_section));
    instructions
}

/// Collects the instructions for a result of `find`. `servers` has each server once, with the best
/// match first.
pub fn collect_find_excerpts<'a>(servers: impl Iterator<Item = &'a Server>) -> Vec<Excerpt<'a>> {
    collect_excerpts(servers, MAX_FIND_BYTES)
}

/// Collects excerpts whose sections total at most `byte_limit`. Short texts are kept complete, and
/// the remaining bytes are divided equally among the long texts.
fn collect_excerpts<'a>(
    servers: impl Iterator<Item = &'a Server>,
    byte_limit: usize,
) -> Vec<Excerpt<'a>> {
    let all_excerpts = servers.filter_map(|server| {
        Some(Excerpt {
            server: &server.name,
            text: get_instructions(server)?,
        })
    });
    let mut excerpts: Vec<_> = all_excerpts.take(byte_limit / MIN_EXCERPT_BYTES).collect();

    let mut shortest_first: Vec<_> = excerpts.iter_mut().collect();
    shortest_first.sort_by_key(|excerpt| excerpt.text.len());

    let excerpt_count = shortest_first.len();
    let mut remaining_bytes = byte_limit;
    for (index, excerpt) in shortest_first.into_iter().enumerate() {
        let heading_bytes = excerpt.format_section().len() - excerpt.text.len();
        let fair_share = remaining_bytes / (excerpt_count - index);
        let text_limit = MAX_SERVER_BYTES.min(fair_share - heading_bytes);
        if excerpt.text.len() > text_limit {
            excerpt.text =
                truncate(&excerpt.text, text_limit - TRUNCATION_MARK.len_utf8()).into_owned();
        }
        remaining_bytes -= heading_bytes + excerpt.text.len();
    }
    excerpts
}

/// Returns the instructions that `server` last sent, to this process or to an earlier one.
fn get_instructions(server: &Server) -> Option<String> {
    let instructions = match server.get_last_handshake() {
        Some(handshake) => handshake.instructions.clone(),
        None => server.disk_cache.load_instructions(server.as_config()),
    };
    // One byte over the limit is kept, so that the truncation is marked.
    let instructions = truncate(instructions?.trim(), MAX_SERVER_BYTES + 1).into_owned();
    (!instructions.is_empty()).then_some(instructions)
}
