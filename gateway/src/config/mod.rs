//! The gateway's configuration: an `mcpServers` file with additional keys, and the state directory.
//!
//! `load` reads a file, and `file` parses and validates it. `server` and `settings` define its
//! keys. `edit` and `import` change a file for the command line.

mod duration;
pub mod edit;
mod file;
pub mod import;
mod keys;
mod load;
pub mod mode;
pub mod omcp;
mod placement;
mod roots;
mod scripts;
mod server;
mod settings;
pub mod state;

pub use self::duration::Milliseconds;
pub use self::file::Config;
pub use self::load::read_config;
pub use self::roots::RootsSetting;
pub use self::scripts::ScriptLimits;
pub use self::server::{Isolation, ServerConfig, ServerOptions};
pub use self::settings::{GatewaySettings, TOKEN_VARIABLE};
