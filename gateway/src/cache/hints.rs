//! The `ttlMs` and `cacheScope` members of a result.

use std::time::Duration;

use mcproof_wire::RawObject;

/// A longer `ttlMs` is reduced to this.
const MAX_LIFETIME: Duration = Duration::from_secs(24 * 60 * 60);

pub struct CacheHints {
    /// `None` if the result has no `ttlMs`.
    pub lifetime: Option<Duration>,
    /// The result may be served to any principal.
    pub is_public: bool,
}

pub fn parse_cache_hints(result: &RawObject) -> CacheHints {
    let milliseconds = result
        .get("ttlMs")
        .and_then(|ttl| ttl.parse_as::<f64>().ok());
    CacheHints {
        lifetime: milliseconds
            .map(|milliseconds| Duration::from_millis(milliseconds as u64).min(MAX_LIFETIME)),
        is_public: result.get_str("cacheScope").as_deref() == Some("public"),
    }
}
