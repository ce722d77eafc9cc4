//! Converts a script to a JavaScript function, and maps stack traces back to the script's original
//! lines.

use std::sync::{Arc, OnceLock};

use swc_common::errors::{DiagnosticBuilder, Emitter, HANDLER, Handler};
use swc_common::sync::Lrc;
use swc_common::{GLOBALS, SourceMap, Span};
use swc_ts_fast_strip::{ErrorCode, Mode, Options, operate};

use crate::code::message::ScriptError;

/// The name of the script in stack traces.
pub const SCRIPT_FILE_NAME: &str = "<script>";

pub struct ScriptSource {
    /// An expression that evaluates to the script as an async function. The script starts on its
    /// second line.
    pub text: String,
    /// `None` if every line has kept its position.
    source_map: Option<swc_sourcemap::SourceMap>,
    line_count: usize,
}

/// Collects the message and position of the compiler's first diagnostic.
#[derive(Clone, Default)]
struct FirstDiagnostic(Arc<OnceLock<(String, Option<Span>)>>);

impl Emitter for FirstDiagnostic {
    fn emit(&mut self, diagnostic: &mut DiagnosticBuilder<'_>) {
        let _ = self
            .0
            .set((diagnostic.message(), diagnostic.span.primary_span()));
    }
}

impl ScriptSource {
    pub fn from_javascript(code: &str) -> Self {
        Self {
            text: format!("(async function () {{\n{code}\n}})"),
            source_map: None,
            line_count: code.lines().count(),
        }
    }

    /// Replaces the types with spaces. If the code has enums or similar syntax, transforms it
    /// completely.
    pub fn from_typescript(code: &str) -> Result<Self, ScriptError> {
        let original = Self::from_javascript(code);
        let result = match original.transpile(Mode::StripOnly) {
            Err((ErrorCode::UnsupportedSyntax, _)) => original.transpile(Mode::Transform),
            result => result,
        };
        result.map_err(|(_, error)| error)
    }

    fn transpile(&self, mode: Mode) -> Result<Self, (ErrorCode, ScriptError)> {
        let files = Lrc::<SourceMap>::default();
        let diagnostic = FirstDiagnostic::default();
        let handler = Handler::with_emitter(false, false, Box::new(diagnostic.clone()));
        let options = Options {
            module: Some(false),
            mode,
            source_map: true,
            ..Options::default()
        };

        let run_compiler = || {
            HANDLER.set(&handler, || {
                operate(&files, &handler, self.text.clone(), options)
            })
        };
        let output = GLOBALS
            .set(&Default::default(), run_compiler)
            .map_err(|error| {
                let (message, span) = diagnostic.0.get().cloned().unwrap_or((error.message, None));
                let location = span.and_then(|span| files.try_lookup_char_pos(span.lo).ok());
                let line = location.map(|location| self.to_original_line(location.line));
                (
                    error.code,
                    ScriptError {
                        message: format!("SyntaxError: {message}"),
                        line,
                    },
                )
            })?;

        let source_map = output
            .map
            .and_then(|map| swc_sourcemap::SourceMap::from_slice(map.as_bytes()).ok());
        Ok(Self {
            text: output.code,
            source_map,
            line_count: self.line_count,
        })
    }

    /// Converts a line number of the wrapped code to one of the script. An error in the wrapper,
    /// such as one for a missing `}`, is assigned to the script's nearest line.
    fn to_original_line(&self, wrapped_line: usize) -> usize {
        wrapped_line.saturating_sub(1).min(self.line_count).max(1)
    }

    /// Creates an error with the line of the innermost frame of `stack` that is in the script.
    pub fn locate_error(&self, message: &str, stack: &str) -> ScriptError {
        let line = self
            .find_wrapped_line(stack)
            .map(|line| self.to_original_line(line as usize));
        ScriptError {
            message: message.into(),
            line,
        }
    }

    fn find_wrapped_line(&self, stack: &str) -> Option<u32> {
        // A frame has the form `<script>:LINE:COLUMN`. Both numbers start at 1.
        let (_, position) = stack.split_once(&format!("{SCRIPT_FILE_NAME}:"))?;
        let mut numbers = position.split(|c: char| !c.is_ascii_digit());
        let line: u32 = numbers.next()?.parse().ok()?;
        let column: u32 = numbers
            .next()
            .and_then(|column| column.parse().ok())
            .unwrap_or(u32::MAX);
        let Some(source_map) = &self.source_map else {
            return Some(line);
        };

        // Before a line's first token, the lookup returns a token of the previous line. Use the
        // line's last token then.
        let line_index = line.checked_sub(1)?;
        let token = source_map
            .lookup_token(line_index, column.saturating_sub(1))
            .filter(|token| token.get_dst_line() == line_index)
            .or_else(|| source_map.lookup_token(line_index, u32::MAX))?;
        Some(token.get_src_line() + 1)
    }
}
