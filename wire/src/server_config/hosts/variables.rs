//! Rewrites each host's variable syntax as mcproof's. A reference to the environment stays a
//! reference, so no secret is copied.

use std::path::Path;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

use super::context::HostContext;
use super::server::TranslatedServer;
use crate::server_config::inherited;
use crate::server_config::variables::{ESCAPED_OPENING, escape_references};

/// The maximum size of the default value of a VS Code `${input:ID}` that is copied into each
/// reference to it.
const MAX_DEFAULT_BYTES: usize = 4096;
/// The variables that VS Code resolves from the state of its window, such as the open file.
const WINDOW_VARIABLES: &[&str] = &[
    "cwd",
    "execPath",
    "file",
    "fileBasename",
    "fileDirname",
    "fileWorkspaceFolder",
    "relativeFile",
    "relativeFileDirname",
    "selectedText",
];

static BRACES: LazyLock<Regex> = LazyLock::new(|| compile_pattern(r"\$\{(?<reference>[^}]*)\}"));
static SHELL: LazyLock<Regex> = LazyLock::new(|| {
    compile_pattern(r"\$(?:(?<bare>[A-Za-z_][A-Za-z0-9_]*)|\{(?<braced>\w+)(?<default>:-[^}]*)?\})")
});
static OPENCODE: LazyLock<Regex> =
    LazyLock::new(|| compile_pattern(r"\{(?<kind>env|file):(?<name>[^}]+)\}"));

fn compile_pattern(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a valid pattern")
}

/// The syntax of variable references in a host's file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Syntax {
    /// The host expands nothing.
    Literal,
    /// mcproof's own references, and those of editors, such as `${workspaceFolder}` and
    /// `${input:ID}`.
    Braces,
    /// Like `Braces`, but the host reads the environment only for `${env:NAME}`, and not for
    /// `${NAME}`.
    VsCode,
    /// `$NAME`, `${NAME}` and `${NAME:-default}`.
    Shell,
    /// `{env:NAME}` and `{file:PATH}`.
    Opencode,
}

/// Rewrites the references in one value of an entry, and adds notes about them to `server`.
pub struct Translator<'a> {
    pub context: &'a HostContext<'a>,
    pub server: &'a mut TranslatedServer,
    pub syntax: Syntax,
    /// The names in the entry's `env`. The host does not expand these in `args`, so that a shell
    /// command can do it.
    pub server_variables: &'a [String],
}

impl Translator<'_> {
    /// Rewrites every string in `value`.
    pub fn translate_value(&mut self, value: &mut Value) {
        match value {
            Value::Array(items) => {
                for item in items {
                    self.translate_value(item);
                }
            }
            Value::Object(members) => {
                for member in members.values_mut() {
                    self.translate_value(member);
                }
            }
            Value::String(text) => *text = self.translate_text(text),
            _ => {}
        }
    }

    fn translate_text(&mut self, text: &str) -> String {
        let translated = match self.syntax {
            Syntax::Literal => escape_references(text),
            Syntax::Braces | Syntax::VsCode => replace_matches(text, &BRACES, |captures| {
                self.resolve_braces(&captures["reference"])
            }),
            Syntax::Shell => replace_matches(text, &SHELL, |captures| self.resolve_shell(captures)),
            Syntax::Opencode => {
                replace_matches(text, &OPENCODE, |captures| self.resolve_opencode(captures))
            }
        };

        if translated.contains(ESCAPED_OPENING) {
            self.server.add_note(format!(
                "a `${{` that the host does not expand stays text, written as `{ESCAPED_OPENING}`"
            ));
        }
        translated
    }

    fn is_server_variable(&self, name: &str) -> bool {
        self.server_variables
            .iter()
            .any(|variable| variable == name)
    }

    /// Translates one match of [`SHELL`].
    fn resolve_shell(&self, captures: &Captures) -> String {
        let name = captures
            .name("bare")
            .or(captures.name("braced"))
            .map_or("", |name| name.as_str());
        let is_positional = name.starts_with(|character: char| character.is_ascii_digit());

        match captures.name("default") {
            Some(default) => format!("${{{name}{}}}", default.as_str()),
            None if self.is_server_variable(name) && captures.name("bare").is_some() => {
                format!("${{{name}:-${name}}}")
            }
            None if is_positional || self.is_server_variable(name) => {
                escape_references(&captures[0])
            }
            None => format!("${{{name}}}"),
        }
    }

    /// Translates one match of [`OPENCODE`].
    fn resolve_opencode(&mut self, captures: &Captures) -> String {
        let name = &captures["name"];
        if &captures["kind"] == "env" {
            return format!("${{{name}}}");
        }

        let variable = format!(
            "FILE_{}",
            format_variable_name(name).trim_start_matches('_')
        );
        self.server.add_note(format!(
            "set the environment variable {variable} to the content of the file {name}"
        ));
        format!("${{{variable}}}")
    }

    /// Translates `${reference}`.
    fn resolve_braces(&mut self, reference: &str) -> String {
        if let Some(id) = reference.strip_prefix("input:") {
            return self.resolve_input(id);
        }
        if let Some(value) = self.resolve_path_variable(reference) {
            return value;
        }

        let unchanged = format!("${{{reference}}}");
        let is_window_state = WINDOW_VARIABLES.contains(&reference)
            || ["command:", "config:", "workspaceFolder:"]
                .iter()
                .any(|prefix| reference.starts_with(prefix));
        if is_window_state {
            self.server.mark_unsupported(format!(
                "only the host can resolve {unchanged}; write the value in its place"
            ));
            return unchanged;
        }

        if self.syntax == Syntax::VsCode && !reference.starts_with("env:") {
            let name = reference.split(':').next().unwrap_or_default();
            if self.is_server_variable(name) {
                return escape_references(&unchanged);
            }
            self.server.add_note(format!(
                "VS Code does not expand ${{{name}}}, but the gateway does"
            ));
        }

        unchanged
    }

    /// Returns the value of a path variable such as `workspaceFolder`, or `None` if `reference` is
    /// not a path variable.
    fn resolve_path_variable(&mut self, reference: &str) -> Option<String> {
        let workspace = self.context.workspace.as_deref();
        let (value, variable) = match reference {
            "pathSeparator" | "/" => return Some(std::path::MAIN_SEPARATOR.into()),
            "userHome" => (std::env::home_dir().as_deref().map(escape_path), "HOME"),
            "workspaceFolder" | "workspaceRoot" => (workspace.map(escape_path), "WORKSPACE_FOLDER"),
            "workspaceFolderBasename" => (
                workspace
                    .and_then(Path::file_name)
                    .map(|name| escape_path(name.as_ref())),
                "WORKSPACE_NAME",
            ),
            "CLAUDE_PROJECT_DIR" => return workspace.map(escape_path),
            _ => return None,
        };

        value.or_else(|| Some(self.require_variable(variable, reference)))
    }

    /// Returns a reference to `variable`, and adds a note that the user must set it in place of the
    /// host's `reference`.
    fn require_variable(&mut self, variable: &str, reference: &str) -> String {
        self.server.add_note(format!(
            "set the environment variable {variable}, which stands for the host's ${{{reference}}}"
        ));
        format!("${{{variable}}}")
    }

    /// Translates `${input:id}`, for which VS Code prompts the user, to a reference to an
    /// environment variable.
    fn resolve_input(&mut self, id: &str) -> String {
        let inputs = find_inputs(self.context.document);
        let variable = choose_input_variable(id, inputs);
        let input = inputs.iter().find(|input| input["id"] == id);
        let default = input.and_then(|input| input["default"].as_str());
        let Some(default) = default.filter(|default| default.len() <= MAX_DEFAULT_BYTES) else {
            return self.require_variable(&variable, &format!("input:{id}"));
        };

        let default = replace_matches(default, &BRACES, |captures| {
            self.resolve_path_variable(&captures["reference"])
                .unwrap_or_else(|| captures[0].into())
        });

        // References do not nest, so a default that contains a brace cannot be part of one.
        if default.contains('}') {
            self.server.add_note(format!(
                "the host's ${{input:{id}}} is replaced by its default"
            ));
            return default;
        }

        self.server.add_note(format!(
            "the host's ${{input:{id}}} has its default, unless you set {variable}"
        ));
        format!("${{{variable}:-{default}}}")
    }
}

fn find_inputs(document: &Value) -> &[Value] {
    let pointers = [
        "/inputs",
        "/mcp/inputs",
        "/mcp.inputs",
        "/settings/mcp/inputs",
    ];
    pointers
        .iter()
        .find_map(|pointer| document.pointer(pointer)?.as_array())
        .map_or(&[], Vec::as_slice)
}

fn format_variable_name(text: &str) -> String {
    text.replace(|character: char| !character.is_ascii_alphanumeric(), "_")
        .to_ascii_uppercase()
}

/// Returns the environment variable for the input `id`. It gets the prefix `INPUT_` if the system
/// may use the same name, and a numeric suffix if an earlier input does.
fn choose_input_variable(id: &str, inputs: &[Value]) -> String {
    let name = format_variable_name(id);
    let is_single_word = !name.contains('_');
    let is_inherited = inherited::GROUPS
        .iter()
        .any(|group| group.variables.contains(&name.as_str()));
    let prefix = if is_single_word || is_inherited {
        "INPUT_"
    } else {
        ""
    };

    let ids = inputs.iter().filter_map(|input| input["id"].as_str());
    match ids
        .filter(|other| format_variable_name(other) == name)
        .position(|other| other == id)
    {
        Some(index @ 1..) => format!("{prefix}{name}_{}", index + 1),
        _ => format!("{prefix}{name}"),
    }
}

/// Returns `path` as text in which nothing is expanded as a variable reference.
pub fn escape_path(path: &Path) -> String {
    escape_references(&path.to_string_lossy())
}

/// Replaces each match of `pattern` with the result of `resolve`, and escapes the text between the
/// matches.
fn replace_matches(
    text: &str,
    pattern: &Regex,
    mut resolve: impl FnMut(&Captures) -> String,
) -> String {
    let mut translated = String::new();
    let mut offset = 0;
    for captures in pattern.captures_iter(text) {
        let range = captures.get_match().range();
        translated += &escape_references(&text[offset..range.start]);
        translated += &resolve(&captures);
        offset = range.end;
    }

    translated + &escape_references(&text[offset..])
}
