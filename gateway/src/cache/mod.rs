//! Caches of the servers' lists and resources, in memory and on disk. Nothing here sends a request.

mod disk_cache;
mod hints;
mod item_list;
mod list_cache;
mod list_item;
mod list_key;
mod name_prefix;
mod resource_cache;

pub use self::disk_cache::ListDiskCache;
pub use self::hints::parse_cache_hints;
pub use self::item_list::{ItemList, ServerConfigRef};
pub use self::list_cache::{Freshness, ListCache};
pub use self::list_item::ListItem;
pub use self::list_key::ListKey;
pub use self::name_prefix::NamePrefix;
pub use self::resource_cache::{CacheLookup, ResourceCache, ResourceKey};
