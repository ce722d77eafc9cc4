//! Pins: third-party packages at exact versions. See `docs/third-party.md`.
//!
//! [`resolve_tree`] asks the registry for a pin's [`DependencyTree`], and [`PinLock`] stores it.
//! [`PinResolver`] joins a target to its tree as a [`LockedPin`], which installs into a cache. No
//! code of a package runs until a target starts it.

mod cache;
mod error;
mod installed_pin;
mod installer;
mod lock;
mod lock_entry;
mod locked_pin;
mod npm;
mod npm_config;
mod pip_config;
mod pypi;
mod resolver;
mod runtime;
mod tree;

pub use self::error::PinError;
pub use self::installed_pin::{InstalledPin, PIN_DIRECTORY_IN_IMAGE};
pub use self::lock::PinLock;
pub use self::locked_pin::{LockedPin, resolve_tree};
pub use self::resolver::{PinReferenceError, PinResolver};
pub use self::tree::DependencyTree;
