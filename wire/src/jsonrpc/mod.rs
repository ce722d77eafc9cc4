//! JSON-RPC messages, whose payloads are kept as unparsed JSON.

pub mod frame;
pub mod raw_json;
mod scanner;
