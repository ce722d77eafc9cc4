//! The second stage of a request: finds the server, or servers, for each client request.
//!
//! Start at [`Gateway`], which dispatches each method to a handler:
//!
//! | Methods                                  | Module              |
//! |------------------------------------------|---------------------|
//! | `initialize`, `server/discover`          | `capabilities`      |
//! | The lists of tools, prompts, resources   | `lists`             |
//! | `tools/call`, `prompts/get`              | `tools_and_prompts` |
//! | `tools/call` for `find`, `run` or `code` | `meta_tools`        |
//! | `resources/read`                         | `resources`         |
//! | `skills/list`, `skills/get`              | `skills`            |
//! | `completion/complete`                    | `completion`        |
//! | Subscribing and unsubscribing            | `subscriptions`     |
//!
//! A handler that has found a server calls [`crate::policy::authorize`], and passes the permit to
//! `sender`, which passes the request to [`crate::relay`].
//!
//! "Meta exposure" is `--expose meta`, in which the gateway lists its own tools `find`, `run` and
//! `code`. "Direct exposure" is `--expose direct`, in which it lists the servers' tools. See
//! [`Exposure`].

mod apps;
mod capabilities;
mod completion;
mod gateway;
mod instructions;
mod links;
mod list_merge;
mod lists;
mod lookup;
mod meta_tools;
mod params;
mod resources;
mod sender;
mod server_lists;
mod server_set;
mod skills;
mod subscriptions;
mod tools_and_prompts;
mod uri;
mod uri_router;

pub use self::gateway::{Gateway, GatewayOptions};
pub use self::server_lists::count_tools;
pub use self::server_set::Exposure;
