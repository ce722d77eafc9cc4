//! Converts each host's OAuth settings to an entry's `auth`.

use serde_json::{Map, Value, json};

use super::error::EntryError;
use super::fields;
use super::server::TranslatedServer;

/// Moves the settings in `oauth`, or in an `auth` that has no `type`, to an `auth` of type `oauth`.
pub fn convert_settings(
    keys: &mut Map<String, Value>,
    server: &mut TranslatedServer,
) -> Result<(), EntryError> {
    let has_untyped_auth = keys
        .get("auth")
        .is_some_and(|auth| auth.is_object() && auth["type"].is_null());
    if has_untyped_auth && let Some(auth) = keys.shift_remove("auth") {
        keys.insert("oauth".into(), auth);
    }

    // `"oauth": true` or `false` needs no translation, because only the `login` command starts a
    // login.
    if keys.get("oauth").is_some_and(Value::is_boolean) {
        keys.shift_remove("oauth");
    }

    let settings =
        fields::convert::<Map<String, Value>>("oauth", keys.shift_remove("oauth").as_ref())?;
    let mut auth = Map::new();
    for (key, value) in settings.unwrap_or_default() {
        let (name, value) = match key.to_ascii_lowercase().replace('_', "").as_str() {
            "clientid" => ("clientId", value),
            "clientsecret" => ("clientSecret", value),
            "issuer" => ("issuer", value),
            "callbackport" => ("redirectPort", value),
            "scope" | "scopes" => ("scopes", split_scopes(value)),
            "enabled" => continue,
            _ => {
                server.add_note(format!("its OAuth setting `{key}` was not copied"));
                continue;
            }
        };
        auth.insert(name.into(), value);
    }

    if auth.is_empty() {
        return Ok(());
    }
    if keys.contains_key("auth") {
        server.add_note("its OAuth settings were not copied, since it has another credential");
        return Ok(());
    }

    auth.insert("type".into(), "oauth".into());
    keys.insert("auth".into(), auth.into());
    server.add_note(
        "the host's OAuth tokens are not copied; run `mcproof gateway login` for this server",
    );
    Ok(())
}

/// Moves the entry's key `key` into its `oauth` object, under the name `setting`.
pub fn move_setting(keys: &mut Map<String, Value>, key: &str, setting: &str) {
    if let Some(value) = keys.shift_remove(key)
        && let Value::Object(settings) = keys.entry("oauth").or_insert(json!({}))
    {
        settings.insert(setting.into(), value);
    }
}

fn split_scopes(scopes: Value) -> Value {
    match scopes {
        Value::String(scopes) => scopes.split_whitespace().collect(),
        list => list,
    }
}
