//! Stores each secret in all the forms to search for. It also holds the secrets that all redactors
//! of a process share.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, OnceLock};

use base64::prelude::{BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD, Engine};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::decoders::Encoding;
use super::search::{ANCHOR_BYTES, Needle, NeedleContext, SecretIndex};
use crate::{RawJson, lock};

/// The minimum length of a secret. A shorter value, such as `1` or `true`, would match ordinary
/// text.
pub const MIN_SECRET_BYTES: usize = 6;
const PERCENT_ENCODED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');

/// How many global secrets remain after the oldest are evicted. A gateway has at most 1,000 servers
/// with three secrets each, so an evicted token has already been replaced.
const MAX_GLOBAL_SECRETS: usize = 4096;
const EVICTION_BATCH_SIZE: usize = 256;

static GLOBAL_SECRETS: Mutex<GlobalSecrets> = Mutex::new(GlobalSecrets {
    secrets: Vec::new(),
    set: SecretSet::new(),
});

/// The secrets that this process obtained while running, such as OAuth tokens.
struct GlobalSecrets {
    /// Oldest first.
    secrets: Vec<String>,
    set: SecretSet,
}

/// Makes every redactor remove `secret`, including the redactors that already exist.
pub fn register_global_secret(secret: &str) {
    let GlobalSecrets { secrets, set } = &mut *lock(&GLOBAL_SECRETS);
    if secrets.iter().any(|existing| existing == secret) {
        return;
    }

    if secrets.len() == MAX_GLOBAL_SECRETS + EVICTION_BATCH_SIZE {
        secrets.drain(..EVICTION_BATCH_SIZE);
        *set = SecretSet::new();
        for remaining in secrets.iter() {
            set.add_secret(remaining);
        }
    }

    secrets.push(secret.into());
    set.add_secret(secret);
}

pub fn has_global_secrets() -> bool {
    !lock(&GLOBAL_SECRETS).set.is_empty()
}

pub fn get_global_index() -> Option<Arc<SecretIndex>> {
    lock(&GLOBAL_SECRETS).set.get_index()
}

#[derive(Clone, Default)]
pub struct SecretSet {
    needles: BTreeSet<Arc<Needle>>,
    /// Built at the first search after a change.
    index: OnceLock<Arc<SecretIndex>>,
}

impl SecretSet {
    const fn new() -> Self {
        Self {
            needles: BTreeSet::new(),
            index: OnceLock::new(),
        }
    }

    pub fn add_secret(&mut self, secret: &str) {
        if secret.len() < MIN_SECRET_BYTES {
            return;
        }

        // A log may put a prefix before each line of a multi-line key.
        if secret.contains('\n') {
            for line in secret.lines() {
                self.add_secret(line.trim());
            }
        }

        let is_path = secret.contains("://")
            || secret.contains(":\\")
            || secret
                .strip_prefix('/')
                .is_some_and(|rest| rest.contains('/'));

        // The search does not decode Base64, so add the Base64 of the secret's plain, JSON and
        // percent-encoded forms.
        let quoted = RawJson::from_value(secret);
        let percent_encoded = utf8_percent_encode(secret, PERCENT_ENCODED).to_string();
        let plain_forms = BTreeSet::from([
            secret,
            &quoted.as_text()[1..quoted.as_text().len() - 1],
            &percent_encoded,
        ]);
        for form in plain_forms
            .into_iter()
            .flat_map(list_base64_encodings)
            .chain([secret.into()])
        {
            self.insert_needle(Needle {
                bytes: remove_filler(&form).into(),
                is_path,
                context: None,
            });
        }
    }

    /// Adds a `secret` that is too short or too common to be removed everywhere. It is found only
    /// after `prefix` and before `suffix`, which both stay in the text.
    pub fn add_secret_with_context(&mut self, prefix: &str, secret: &str, suffix: &str) {
        let [prefix, secret, suffix] = [prefix, secret, suffix].map(remove_filler);
        if secret.is_empty() {
            return;
        }

        let context = Some(NeedleContext {
            prefix_length: prefix.len(),
            suffix_length: suffix.len(),
        });
        self.insert_needle(Needle {
            bytes: [prefix, secret, suffix].concat().into(),
            is_path: false,
            context,
        });
    }

    fn insert_needle(&mut self, needle: Needle) {
        if needle.bytes.len() < ANCHOR_BYTES {
            return;
        }

        let is_new = self.needles.insert(Arc::new(needle));
        if is_new {
            self.index.take();
        }
    }

    pub fn extend(&mut self, other: &Self) {
        self.needles.extend(other.needles.iter().cloned());
        self.index.take();
    }

    pub fn is_empty(&self) -> bool {
        self.needles.is_empty()
    }

    /// Returns the search index, or `None` if the set is empty.
    pub fn get_index(&self) -> Option<Arc<SecretIndex>> {
        if self.needles.is_empty() {
            return None;
        }
        Some(
            self.index
                .get_or_init(|| SecretIndex::new(&self.needles).into())
                .clone(),
        )
    }
}

/// Returns the Base64 encodings of `text` at each of its three possible alignments inside larger
/// data. The characters at each end that also depend on the neighbouring bytes are omitted.
fn list_base64_encodings(text: &str) -> impl Iterator<Item = String> {
    (0..3).flat_map(move |offset: usize| {
        let shifted = [&[0; 2][..offset], text.as_bytes()].concat();
        let stable_range = (offset * 8).div_ceil(6)..shifted.len() * 8 / 6;
        [BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD]
            .map(|engine| engine.encode(&shifted)[stable_range.clone()].into())
    })
}

fn remove_filler(text: &str) -> Vec<u8> {
    Encoding::Filler
        .decode(text.as_bytes())
        .unwrap_or_else(|| text.into())
}
