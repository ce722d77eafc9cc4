//! Caches results of `resources/read` for as long as their `ttlMs` allows.
//!
//! The cache belongs to the gateway, so it survives reconnects. Results are separate for each
//! configured server, so a result that was read with one server's credentials is never returned for
//! another server.

use std::sync::Mutex;
use std::time::Instant;

use lru::LruCache;
use mcproof_wire::transport::server::Principal;
use mcproof_wire::{RawJson, RawObject, lock};

use super::hints::{CacheHints, parse_cache_hints};

const MAX_ENTRIES: usize = 4096;
const MAX_BYTES: usize = 32 * 1024 * 1024;
const MAX_ENTRY_BYTES: usize = MAX_BYTES / 4;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ResourceKey {
    pub server: String,
    pub uri: String,
    /// The request's parameters that can affect the result.
    pub params: RawJson,
}

#[derive(PartialEq, Eq, Hash)]
struct ScopedKey {
    resource: ResourceKey,
    /// `None` for a public result.
    principal: Option<Principal>,
}

struct CachedResult {
    result: RawJson,
    expires_at: Instant,
    byte_count: usize,
}

struct CacheState {
    /// Unbounded, because [`ResourceCache::insert`] enforces the limits on both count and size.
    results: LruCache<ScopedKey, CachedResult>,
    /// The number of invalidations. A read that started before one is not cached.
    generation: u64,
}

pub enum CacheLookup {
    /// The result, with `ttlMs` reduced to its remaining lifetime.
    Hit(RawObject),
    /// Pass `generation` to [`ResourceCache::insert`].
    Miss { generation: u64 },
}

pub struct ResourceCache(Mutex<CacheState>);

impl Default for ResourceCache {
    fn default() -> Self {
        Self(Mutex::new(CacheState {
            results: LruCache::unbounded(),
            generation: 0,
        }))
    }
}

impl ResourceCache {
    /// Looks up a result that is private to `principal`, and then a public one.
    pub fn get(&self, key: &ResourceKey, principal: &Principal) -> CacheLookup {
        let mut state = lock(&self.0);
        for principal in [Some(principal.clone()), None] {
            let Some(cached) = state.results.get(&ScopedKey {
                resource: key.clone(),
                principal,
            }) else {
                continue;
            };
            if let Some(lifetime) = cached.expires_at.checked_duration_since(Instant::now()) {
                let result = cached.result.to_object().unwrap_or_default();
                return CacheLookup::Hit(
                    result.with("ttlMs", RawJson::from_value(&lifetime.as_millis())),
                );
            }
        }
        CacheLookup::Miss {
            generation: state.generation,
        }
    }

    /// Caches `result` if it is complete and has a `ttlMs`, and if nothing was invalidated since
    /// `generation`.
    pub fn insert(
        &self,
        key: ResourceKey,
        principal: &Principal,
        result: &RawObject,
        generation: u64,
    ) {
        let CacheHints {
            lifetime: Some(lifetime),
            is_public,
        } = parse_cache_hints(result)
        else {
            return;
        };
        let is_complete = result
            .get_str("resultType")
            .is_none_or(|result_type| result_type == "complete");
        let mut state = lock(&self.0);
        if lifetime.is_zero() || !is_complete || state.generation != generation {
            return;
        }

        // Serializing copies the bytes, so the entry does not keep the whole read buffer alive.
        let result = RawJson::from(result.clone());
        let byte_count = result.as_bytes().len() + key.params.as_bytes().len() + key.uri.len();
        if byte_count > MAX_ENTRY_BYTES {
            return;
        }

        let now = Instant::now();
        let results = &mut state.results;
        results.retain(|_, cached| cached.expires_at > now);
        let key = ScopedKey {
            resource: key,
            principal: (!is_public).then(|| principal.clone()),
        };
        results.put(
            key,
            CachedResult {
                result,
                expires_at: now + lifetime,
                byte_count,
            },
        );

        let mut total_bytes: usize = results.iter().map(|(_, cached)| cached.byte_count).sum();
        while total_bytes > MAX_BYTES || results.len() > MAX_ENTRIES {
            let Some((_, evicted)) = results.pop_lru() else {
                break;
            };
            total_bytes -= evicted.byte_count;
        }
    }

    /// Removes the results of `server` whose URI matches `is_stale`.
    pub fn invalidate(&self, server: &str, is_stale: impl Fn(&str) -> bool) {
        let mut state = lock(&self.0);
        state.generation += 1;
        state
            .results
            .retain(|key, _| key.resource.server != server || !is_stale(&key.resource.uri));
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn build_key(server: &str, uri: &str) -> ResourceKey {
        ResourceKey {
            server: server.into(),
            uri: uri.into(),
            params: json!({"uri": uri}).into(),
        }
    }

    fn build_result(scope: &str, size: usize) -> RawObject {
        RawJson::from(json!({"text": "x".repeat(size), "ttlMs": 600_000, "cacheScope": scope}))
            .to_object()
            .unwrap()
    }

    fn is_cached(cache: &ResourceCache, server: &str, uri: &str, principal: &Principal) -> bool {
        matches!(
            cache.get(&build_key(server, uri), principal),
            CacheLookup::Hit(_)
        )
    }

    #[test]
    fn entries_are_scoped_to_server_and_private_ones_to_principal() {
        let cache = ResourceCache::default();
        let ann = Principal(Some("ann".into()));
        let bob = Principal(Some("bob".into()));
        cache.insert(
            build_key("a", "x:private"),
            &ann,
            &build_result("private", 1),
            0,
        );
        cache.insert(
            build_key("a", "x:public"),
            &ann,
            &build_result("public", 1),
            0,
        );

        assert!(is_cached(&cache, "a", "x:private", &ann));
        assert!(is_cached(&cache, "a", "x:public", &bob));
        assert!(!is_cached(&cache, "a", "x:private", &bob));
        assert!(!is_cached(&cache, "b", "x:private", &ann));
        assert!(!is_cached(&cache, "b", "x:public", &ann));
    }

    #[test]
    fn read_that_started_before_an_invalidation_is_not_stored() {
        let cache = ResourceCache::default();
        let principal = Principal::default();
        let CacheLookup::Miss { generation } = cache.get(&build_key("a", "x:1"), &principal) else {
            panic!("an empty cache returned a result");
        };

        cache.invalidate("a", |uri| uri == "x:1");
        cache.insert(
            build_key("a", "x:1"),
            &principal,
            &build_result("public", 1),
            generation,
        );
        assert!(!is_cached(&cache, "a", "x:1", &principal));
    }

    #[test]
    fn least_recently_used_entry_is_evicted() {
        let cache = ResourceCache::default();
        let principal = Principal::default();
        for uri in ["x:1", "x:2", "x:3", "x:4", "x:5"] {
            cache.insert(
                build_key("a", uri),
                &principal,
                &build_result("public", MAX_BYTES / 5),
                0,
            );
            assert!(is_cached(&cache, "a", "x:1", &principal));
        }

        assert!(!is_cached(&cache, "a", "x:2", &principal));
        assert!(is_cached(&cache, "a", "x:3", &principal));
    }
}
