//! End-to-end tests that run the gateway and `mcproof bench` as processes, with real clients and
//! servers.

mod apps;
mod bench;
mod caching;
mod cli;
mod code;
mod code_input;
mod code_results;
mod hostile;
mod http;
#[cfg(unix)]
mod import;
mod input;
mod instructions;
mod key_placement;
mod lossless;
mod notifications;
mod oauth;
mod omcp;
mod policy;
#[cfg(unix)]
mod processes;
mod recovery;
mod routing;
mod sessions;
mod skills;
#[cfg(target_os = "linux")]
mod soak;
mod support;
mod tasks;
mod uri_routing;
