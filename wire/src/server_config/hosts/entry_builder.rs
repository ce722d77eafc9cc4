//! An entry during translation, and the steps that are the same for every host.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::context::HostContext;
use super::error::EntryError;
use super::fields::{self, Field};
use super::oauth;
use super::server::TranslatedServer;
use super::tool_filter::{convert_pattern, escape_name, include_unnormalized_names};
use super::variables::{Syntax, Translator, escape_path};
use crate::process::DEFAULT_INHERITED_VARIABLES;
use crate::server_config::entry::ServerEntry;
use crate::server_config::inherited;
use crate::server_config::jsonc::remove_quoted_value;

/// The keys of [`ServerEntry`] whose values may hold variables.
const TEMPLATE_KEYS: [&str; 8] = [
    "command", "args", "env", "envFile", "cwd", "url", "headers", "auth",
];
/// The other keys of [`ServerEntry`].
const PLAIN_KEYS: [&str; 4] = ["transport", "type", "inheritEnv", "publicOnly"];
const ALLOW_LIST_KEYS: [&str; 4] = ["tools", "includeTools", "enabledTools", "allowedTools"];
const DENY_LIST_KEYS: [&str; 3] = ["excludeTools", "disabledTools", "blockedTools"];

/// How much of its environment a host passes to a stdio server.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Inheritance {
    /// The whole environment, or everything except secrets.
    Broad,
    /// A fixed list, which the host's module reproduces.
    Fixed,
    /// The host does not document it.
    Unknown,
}

/// One entry during translation. A host's module moves settings from `keys` to `server`.
pub struct EntryBuilder {
    inheritance: Inheritance,
    pub name: String,
    /// The keys that have not been translated yet.
    pub untranslated_keys: Map<String, Value>,
    /// Where the host starts a command that has no `cwd`, if that is known.
    pub base_directory: Option<PathBuf>,
    pub server: TranslatedServer,
}

impl EntryBuilder {
    pub fn new(
        inheritance: Inheritance,
        name: &str,
        keys: Map<String, Value>,
        base_directory: Option<PathBuf>,
    ) -> Self {
        Self {
            inheritance,
            name: name.into(),
            untranslated_keys: keys,
            base_directory,
            server: TranslatedServer::default(),
        }
    }

    /// Removes `key` and returns its value.
    pub fn take_key<T: Field>(&mut self, key: &str) -> Result<Option<T>, EntryError> {
        fields::convert(key, self.untranslated_keys.shift_remove(key).as_ref())
    }

    pub fn rename_key(&mut self, old: &str, new: &str) {
        if let Some(value) = self.untranslated_keys.shift_remove(old) {
            self.untranslated_keys.insert(new.into(), value);
        }
    }

    /// Removes the key `type` if it equals `value`, which is a transport name with a host-specific
    /// meaning.
    pub fn remove_type(&mut self, value: &str) {
        if self
            .untranslated_keys
            .get("type")
            .is_some_and(|actual| actual == value)
        {
            self.untranslated_keys.shift_remove("type");
        }
    }

    pub fn add_note(&mut self, note: impl Into<String>) {
        self.server.add_note(note);
    }

    pub fn disable(&mut self, reason: impl Into<String>) {
        self.server.disabled_reasons.insert(reason.into());
    }

    pub fn mark_unsupported(&mut self, reason: impl Into<String>) {
        self.server.mark_unsupported(reason);
    }

    /// Disables the server if the list at `pointer` has its name.
    pub fn disable_if_listed(&mut self, settings: &Value, pointer: &str) -> Result<(), EntryError> {
        if fields::get_strings(settings, pointer)?.contains(&self.name) {
            self.disable(format!(
                "the host's `{}` lists it",
                fields::format_key(pointer)
            ));
        }

        Ok(())
    }

    /// Calls `apply` for each settings file. An invalid file disables the server, because it might
    /// restrict the server.
    pub fn apply_settings_files(
        &mut self,
        context: &HostContext,
        apply: impl Fn(&Value, &mut Self) -> Result<(), EntryError>,
    ) {
        for file in &context.settings_files {
            let error_message = match &file.document {
                Ok(document) => apply(document, self)
                    .err()
                    .map(|error| format!("{}: {error}", file.path.display())),
                Err(error) => Some(error.format_summary()),
            };
            if let Some(message) = error_message {
                self.disable(format!(
                    "settings that may restrict it cannot be read: {message}"
                ));
            }
        }
    }

    /// Denies the tools whose names match `glob` after the host has normalized them.
    pub fn deny_normalized_tool_names(&mut self, glob: &str) {
        self.server
            .tools
            .deny
            .push(include_unnormalized_names(glob));
    }

    /// Adds a note that the host's setting `key` requires approval for some of this server's tools.
    pub fn add_approval_note(&mut self, key: &str) {
        self.add_note(format!(
            "the host's `{key}` requires approval for some of its tools, and the gateway does not \
             ask; add them to `deny`, or serve with `--expose direct` and repeat the rule in the \
             host"
        ));
    }

    /// Sets both the idle and the total timeout of a call, for a host in which progress does not
    /// extend the timeout.
    pub fn set_call_timeout(&mut self, milliseconds: Option<f64>) {
        self.server.timeouts.idle_call = milliseconds;
        self.server.timeouts.total_call = milliseconds;
    }

    /// Builds the [`ServerEntry`] from the keys in [`TEMPLATE_KEYS`] and [`PLAIN_KEYS`]. `syntax`
    /// is the host's syntax for variable references.
    pub fn read_connection(
        &mut self,
        context: &HostContext,
        syntax: Syntax,
    ) -> Result<(), EntryError> {
        if !self.untranslated_keys.contains_key("url") {
            self.rename_key("serverUrl", "url");
        }
        oauth::convert_settings(&mut self.untranslated_keys, &mut self.server)?;
        let unset_variables = self.take_null_variables();
        let server_variables = self.list_server_variables();

        let mut connection = Map::new();
        for key in TEMPLATE_KEYS.into_iter().chain(PLAIN_KEYS) {
            let Some(mut value) = self.untranslated_keys.shift_remove(key) else {
                continue;
            };
            if TEMPLATE_KEYS.contains(&key) {
                let server_variables = if key == "args" {
                    &server_variables[..]
                } else {
                    &[]
                };
                Translator {
                    context,
                    server: &mut self.server,
                    syntax,
                    server_variables,
                }
                .translate_value(&mut value);
            }
            connection.insert(key.into(), value);

            // Parsing after each key attributes an error to that key.
            self.server.entry = ServerEntry::deserialize(json!(connection)).map_err(|error| {
                EntryError::InvalidValue {
                    key,
                    cause: remove_quoted_value(&error.to_string()),
                }
            })?;
        }

        self.server.entry.validate()?;
        if self.server.entry.command.is_some() {
            self.inherit_variables(&unset_variables);
        }

        Ok(())
    }

    /// Removes the variables that are `null` in `env`, which unsets them, and returns their names.
    fn take_null_variables(&mut self) -> Vec<String> {
        let Some(Value::Object(env)) = self.untranslated_keys.get_mut("env") else {
            return Vec::new();
        };
        let names = env
            .iter()
            .filter(|(_, value)| value.is_null())
            .map(|(name, _)| name.clone())
            .collect();

        env.retain(|_, value| !value.is_null());
        names
    }

    /// Returns the names in `env`, except those that only pass a variable through, as in
    /// `"KEY": "$KEY"`.
    fn list_server_variables(&self) -> Vec<String> {
        let env = self
            .untranslated_keys
            .get("env")
            .and_then(Value::as_object)
            .into_iter()
            .flatten();
        let is_copy = |name: &str, value: &Value| {
            *value == format!("${name}") || *value == format!("${{{name}}}")
        };

        env.filter(|(name, value)| !is_copy(name, value))
            .map(|(name, _)| name.clone())
            .collect()
    }

    /// Fills `inheritEnv` according to the host's [`Inheritance`], and excludes `unset_variables`.
    fn inherit_variables(&mut self, unset_variables: &[String]) {
        let items = &mut self.server.entry.inherit_env;
        if self.inheritance == Inheritance::Broad && items.is_empty() {
            items.extend(inherited::GROUPS.iter().map(|group| group.name.to_owned()));
        }
        inherited::remove_variables(items, |name| {
            unset_variables.iter().any(|unset| unset == name)
        });

        for name in unset_variables
            .iter()
            .filter(|name| DEFAULT_INHERITED_VARIABLES.contains(&name.as_str()))
        {
            self.server.entry.env.insert(name.clone(), String::new());
            self.add_note(format!(
                "the host unsets {name}; the gateway always passes it, so it is set to \"\""
            ));
        }
    }

    /// Applies `enabled`, `disabled` and the tool lists, which mean the same in every host's file,
    /// and resolves `cwd`.
    pub fn finish(mut self, context: &HostContext) -> Result<TranslatedServer, EntryError> {
        self.normalize_restriction_keys()?;
        if self.take_key::<bool>("enabled")? == Some(false) {
            self.disable("its `enabled` is false");
        }
        if self.take_key::<bool>("disabled")? == Some(true) {
            self.disable("its `disabled` is true");
        }
        self.disable_if_listed(context.document, "/disabledMcpServers")?;
        self.read_tool_lists()?;

        if self.server.entry.command.is_some() {
            self.resolve_paths();
        }
        if self.untranslated_keys.shift_remove("timeout").is_some() {
            self.add_note(
                "its `timeout` was not copied, since hosts differ in the unit; set `callTimeoutMs`",
            );
        }

        self.server.other_keys = self.untranslated_keys;
        Ok(self.server)
    }

    /// Renames a variant of `enabled`, `disabled` or a tool list's key, such as `disabled_tools`,
    /// to its standard form.
    fn normalize_restriction_keys(&mut self) -> Result<(), EntryError> {
        let standard_keys = || {
            ["enabled", "disabled"]
                .into_iter()
                .chain(ALLOW_LIST_KEYS)
                .chain(DENY_LIST_KEYS)
        };

        for key in self.untranslated_keys.keys().cloned().collect::<Vec<_>>() {
            let key_without_separators = key.replace(['_', '-'], "");
            let standard = standard_keys().find(|standard| {
                *standard != key && standard.eq_ignore_ascii_case(&key_without_separators)
            });
            let Some(standard) = standard else { continue };

            if self.untranslated_keys.contains_key(standard) {
                return Err(EntryError::DuplicateKey {
                    key,
                    standard_key: standard,
                });
            }
            self.rename_key(&key, standard);
        }

        Ok(())
    }

    /// Translates the keys in [`ALLOW_LIST_KEYS`] and [`DENY_LIST_KEYS`].
    fn read_tool_lists(&mut self) -> Result<(), EntryError> {
        for key in ALLOW_LIST_KEYS {
            let Some(names) = self.take_key::<Vec<String>>(key)? else {
                continue;
            };
            if names.iter().any(|name| name == "*") {
                continue;
            }
            if names.iter().any(|name| name.contains('*')) {
                self.add_note(format!(
                    "`*` in a name of its `{key}` is escaped; remove the backslash for a wildcard"
                ));
            }
            self.server
                .tools
                .restrict_to(names.iter().map(|name| escape_name(name)));
        }

        for key in DENY_LIST_KEYS {
            let patterns = self.take_key::<Vec<String>>(key)?.unwrap_or_default();
            self.server
                .tools
                .deny
                .extend(patterns.iter().map(|pattern| convert_pattern(pattern)));
        }

        Ok(())
    }

    /// Makes `cwd` and `envFile` absolute, since the gateway may run in another directory than the
    /// host.
    fn resolve_paths(&mut self) {
        let entry = &mut self.server.entry;
        let is_relative =
            |path: &Path| path.is_relative() && !path.to_string_lossy().starts_with("${");

        let Some(base_directory) = &self.base_directory else {
            let is_relative_path = |argument: &String| {
                argument == "." || argument.starts_with("./") || argument.starts_with("../")
            };
            let depends_on_directory = match &entry.cwd {
                Some(cwd) => is_relative(cwd),
                None => entry
                    .command
                    .iter()
                    .chain(&entry.args)
                    .any(is_relative_path),
            };
            if depends_on_directory {
                self.add_note(
                    "its relative paths start where the gateway runs; set an absolute `cwd` to \
                     fix them",
                );
            }
            return;
        };

        let base_directory = PathBuf::from(escape_path(base_directory));
        entry.cwd.get_or_insert_default();
        for path in [&mut entry.cwd, &mut entry.env_file].into_iter().flatten() {
            if is_relative(path) {
                *path = base_directory.join(&path).components().collect();
            }
        }
    }
}
