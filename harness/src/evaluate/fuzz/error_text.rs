//! Tells an error that a tool raised by accident from one that it returned on purpose.

use std::sync::LazyLock;

use mcproof_wire::code;
use regex::Regex;
use serde_json::{Value, json};

use super::checks::{
    DATABASE_SYNTAX_ERROR, INTERNAL_ERROR, OUTPUT_VALIDATION_FAILED, UNHANDLED_EXCEPTION,
};
use super::input::visit_leaves;
use super::model::{AnsweredCall, Defect, TextLocation};
use super::signatures::{
    Signature, SignatureKind, compile_pattern, find_exception_line, get_recent_log,
    iter_signatures, shows_upstream_failure,
};
use super::tool_traits::ToolTraits;
use crate::evaluate::server::rules::find_hidden_failure;
use crate::load::requirements::Level;

const EXPECTED: &str = "a result, or a deliberate error message";
/// The maximum length of a successful result that [`FAILURE_PREFIX`] is applied to.
const MAX_FAILURE_BYTES: usize = 500;

/// The start of a successful result that reports a failure, such as `Search failed: `.
static FAILURE_PREFIX: LazyLock<Regex> = LazyLock::new(|| {
    compile_pattern(r"^[^\w{\[]{0,4}(\w+ ){0,2}(?i:failed|error|exception)\b[^\n:]{0,60}: ")
});
/// What SDKs return in place of the message of an exception.
static MASKED_EXCEPTION: LazyLock<Regex> = LazyLock::new(|| {
    compile_pattern(
        r"^(Error (executing|calling) tool '?[\w./-]+'?:? ?|An error occurred invoking '[^']+'\.)$",
    )
});
static BARE_INTERNAL_ERROR: LazyLock<Regex> = LazyLock::new(|| {
    compile_pattern(r"^(?i)(MCP error -32603: |error: )?(internal (server )?error)\.?$")
});
/// The message of Python's `KeyError` is only the quoted key.
static BARE_KEY: LazyLock<Regex> = LazyLock::new(|| {
    compile_pattern(r"^(Error( executing tool [\w./-]+| calling tool '[^']+')?: )?'([^'\n]*)'$")
});

/// One text in which a response describes a failure.
struct ErrorText<'a> {
    text: &'a str,
    location: TextLocation,
}

pub fn find_accidental_error(
    tool_name: &str,
    traits: &ToolTraits,
    call: &AnsweredCall<'_>,
) -> Option<Defect> {
    let texts = collect_error_texts(tool_name, call);
    let mut defects = texts.iter().filter_map(|error| {
        let mut signatures = iter_signatures(error.text);
        let signature = signatures.find(|found| !is_echo(call, found))?;
        let level = choose_level(traits, call, error.text, signature)?;
        Some(build_defect(call, error, signature).with_level(level))
    });

    let defect = defects.next().or_else(|| {
        let error = texts.first()?;
        find_missing_key(call, error).or_else(|| find_unexplained_error(traits, call, error))
    })?;

    if !call.is_valid {
        // The cause is the missing validation, whichever exception follows from it.
        let key = "invalid arguments".into();
        return Some(Defect { key, ..defect }.with_level(Level::Should));
    }
    if call.has_succeeded() {
        // The text may be a record that describes an error.
        return Some(defect.with_level(Level::Should));
    }
    Some(defect)
}

fn collect_error_texts<'a>(tool_name: &str, call: &AnsweredCall<'a>) -> Vec<ErrorText<'a>> {
    let mut texts = Vec::new();
    let mut details = &call.error["data"];
    if let Some(text) = call.error["message"].as_str() {
        let location = TextLocation::ErrorMessage;
        texts.push(ErrorText { text, location });
    } else if call.result["isError"] == true || is_hidden_failure(tool_name, call) {
        let location = TextLocation::Content;
        texts.extend(call.iter_texts().map(|text| ErrorText { text, location }));
        details = &call.result["structuredContent"];
    }

    visit_leaves("", details, &mut |_, value| {
        let location = TextLocation::Frame;
        texts.extend(value.as_str().map(|text| ErrorText { text, location }));
    });
    texts
}

fn is_hidden_failure(tool_name: &str, call: &AnsweredCall<'_>) -> bool {
    let has_failure_prefix = |text: &str| {
        text.len() <= MAX_FAILURE_BYTES && !text.contains('\n') && FAILURE_PREFIX.is_match(text)
    };
    // The search for a signature is faster than parsing the text, and rarely finds one.
    let has_signature = |text| iter_signatures(text).next().is_some();

    call.iter_texts().next().is_some_and(|text| {
        has_signature(text)
            && (has_failure_prefix(text)
                || find_hidden_failure(tool_name, call.input.arguments, call.result).is_some())
    })
}

/// A signature may include the punctuation with which a message quotes an argument.
fn is_echo(call: &AnsweredCall<'_>, signature: &Signature<'_>) -> bool {
    let is_punctuation = |character: char| !character.is_alphanumeric();
    call.input
        .has_sent(signature.text.trim_matches(is_punctuation))
}

/// Returns `None` if `signature` is no defect of this tool.
fn choose_level(
    traits: &ToolTraits,
    call: &AnsweredCall<'_>,
    text: &str,
    signature: Signature<'_>,
) -> Option<Level> {
    let interprets_input = traits.takes_code || traits.takes_sql;
    let is_conclusive = signature.kind == SignatureKind::ProgrammingError;
    // A service's error is quoted after its status. A stack trace ends with its cause.
    let context = if is_conclusive {
        &text[..signature.offset]
    } else {
        text
    };
    if shows_upstream_failure(context) || !call.is_valid && !is_conclusive {
        return None;
    }

    match signature.kind {
        SignatureKind::OutputValidation => Some(Level::Must),
        SignatureKind::ProgrammingError if traits.takes_code => None,
        SignatureKind::ProgrammingError => Some(Level::Must),
        _ if interprets_input => None,
        SignatureKind::UnknownColumn if traits.takes_column => None,
        SignatureKind::DivisionByZero if traits.is_calculator => None,
        SignatureKind::RegexSyntax if traits.takes_regex => None,
        SignatureKind::DatabaseSyntax | SignatureKind::UnknownColumn if traits.documents_syntax => {
            Some(Level::Should)
        }
        SignatureKind::JsonSyntax if traits.takes_json => None,
        // Without a `format`, the generated text is not a date.
        SignatureKind::DateSyntax if !traits.has_date_format => None,
        SignatureKind::JsonSyntax | SignatureKind::DateSyntax => Some(Level::Should),
        SignatureKind::ConversionError if is_explained(&text[..signature.offset]) => None,
        SignatureKind::ConversionError | SignatureKind::StackTrace => Some(Level::Should),
        _ => Some(Level::Must),
    }
}

/// Returns whether `prefix` shows that the tool caught a library's error to reject an argument.
fn is_explained(prefix: &str) -> bool {
    let prefix = prefix.to_lowercase();
    let mut phrases = ["invalid", "valid ", "must ", "expected ", "parse"].into_iter();
    phrases.any(|phrase| prefix.replace("unexpected", "").contains(phrase))
}

fn build_defect(
    call: &AnsweredCall<'_>,
    error: &ErrorText<'_>,
    signature: Signature<'_>,
) -> Defect {
    let (check, key) = match signature.kind {
        SignatureKind::OutputValidation => (&OUTPUT_VALIDATION_FAILED, "output".into()),
        SignatureKind::DatabaseSyntax | SignatureKind::UnknownColumn => {
            (&DATABASE_SYNTAX_ERROR, "syntax".into())
        }
        SignatureKind::RegexSyntax => (&UNHANDLED_EXCEPTION, "regular expression".into()),
        SignatureKind::DivisionByZero => (&UNHANDLED_EXCEPTION, "division by zero".into()),
        SignatureKind::StackTrace => (&UNHANDLED_EXCEPTION, "stack trace".into()),
        _ => (&UNHANDLED_EXCEPTION, build_key(call, signature.text)),
    };

    // The frame holds the text with JSON's escapes.
    let mut parts = signature.text.split(['"', '\\', '\n']);
    let forbidden_text = match error.location {
        TextLocation::Frame => parts.find(|part| part.len() > 1).unwrap_or_default(),
        _ => signature.text,
    };
    Defect::new(check, key, EXPECTED, error.text).forbid_text(&error.location, forbidden_text)
}

/// Returns `signature` without its numbers, and without the quoted words that are arguments.
fn build_key(call: &AnsweredCall<'_>, signature: &str) -> String {
    let is_argument = |part: &str| call.input.has_leaf(|_, value| value == part);
    let parts = signature.split('\'').filter(|part| !is_argument(part));
    let characters = parts.flat_map(str::chars);
    characters
        .filter(|character| !character.is_ascii_digit() && *character != '-')
        .collect()
}

/// Finds a Python `KeyError` without its class name.
fn find_missing_key(call: &AnsweredCall<'_>, error: &ErrorText<'_>) -> Option<Defect> {
    let missing_key = BARE_KEY.captures(error.text)?.get(3)?.as_str();
    // Python escapes some characters of the key.
    let is_argument = missing_key.contains('\\')
        || (call.input.get_text().to_lowercase()).contains(&missing_key.to_lowercase());

    let observed = format!("{} (the message of a Python KeyError)", error.text);
    let defect = if is_argument {
        Defect::new(&UNHANDLED_EXCEPTION, "KeyError", EXPECTED, &observed).with_level(Level::Should)
    } else {
        let key = format!("KeyError {missing_key}");
        Defect::new(&UNHANDLED_EXCEPTION, key, EXPECTED, &observed)
    };
    Some(forbid_whole_text(defect, error))
}

/// Finds an error of a valid call whose text has no signature, but which is not deliberate either.
fn find_unexplained_error(
    traits: &ToolTraits,
    call: &AnsweredCall<'_>,
    error: &ErrorText<'_>,
) -> Option<Defect> {
    let is_masked = MASKED_EXCEPTION.is_match(error.text);
    let is_bare = error.text.is_empty() || BARE_INTERNAL_ERROR.is_match(error.text);
    let has_internal_code = call.error["code"] == code::INTERNAL_ERROR;
    if !call.is_valid || !(is_masked || is_bare || has_internal_code) {
        return None;
    }

    let log = get_recent_log(call.stderr);
    let details = format!("{} {}\n{log}", error.text, call.error["data"]);
    if shows_upstream_failure(&details) {
        return None;
    }
    if !is_masked && !is_bare {
        let observed = format!("the error -32603: {}", error.text);
        let defect = Defect::new(&INTERNAL_ERROR, "protocol error", EXPECTED, &observed);
        let pattern = json!({"code": code::INTERNAL_ERROR});
        return Some(defect.with_level(Level::Should).forbid("error", pattern));
    }

    let logged_level = iter_signatures(log)
        .next()
        .and_then(|signature| choose_level(traits, call, log, signature));
    let is_conclusive = logged_level == Some(Level::Must) || has_internal_code && is_bare;
    let level = if is_conclusive {
        Level::Must
    } else {
        Level::Should
    };
    let observed = match find_exception_line(call.stderr) {
        Some(line) => format!("{:?}; stderr has: {line}", error.text),
        None => format!("{:?}, with no reason", error.text),
    };

    let check = if is_masked {
        &UNHANDLED_EXCEPTION
    } else {
        &INTERNAL_ERROR
    };
    let defect = Defect::new(check, "no reason", EXPECTED, &observed).with_level(level);
    Some(forbid_whole_text(defect, error))
}

fn forbid_whole_text(defect: Defect, error: &ErrorText<'_>) -> Defect {
    match error.location {
        TextLocation::Content => {
            let content = json!({"$contains": {"text": error.text}});
            defect.forbid("result", json!({"content": content}))
        }
        TextLocation::ErrorMessage => defect.forbid("error", json!({"message": error.text})),
        TextLocation::Frame => defect.require("succeeded", Value::Bool(true)),
    }
}
