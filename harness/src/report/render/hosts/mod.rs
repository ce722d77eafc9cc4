//! Formats what each host does with a server. The terminal, Markdown and HTML renderers use these
//! parts.

mod cause_text;
mod cost_text;
mod live_text;
pub(super) mod markdown;
pub mod profile_list;
pub mod table;
pub(super) mod terminal;
mod terminal_diff;
mod terminal_grid;
mod wrapped_text;

pub(super) use self::cost_text::format_cost;
pub(super) use self::live_text::format_live_runs;
