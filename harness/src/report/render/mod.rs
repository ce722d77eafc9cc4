//! The output formats. Each public module renders one format, and the private modules format parts
//! that several share.

pub mod badge;
mod change_text;
pub mod comparison;
mod failure_text;
pub mod github;
pub mod hosts;
pub mod html;
mod html_data;
pub mod junit;
mod line_limit;
pub mod markdown;
mod markdown_syntax;
pub mod reference;
mod side_by_side;
pub mod terminal;
mod terminal_grid;
mod text_table;
