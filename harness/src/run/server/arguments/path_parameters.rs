//! Recognises the parameters that take a path, from their name, `format` and description.

use std::sync::LazyLock;

use heck::ToSnakeCase;
use regex::Regex;

const OUTPUT_WORDS: [&str; 10] = [
    "out",
    "output",
    "dest",
    "destination",
    "dst",
    "save",
    "export",
    "download",
    "write",
    "dump",
];
/// Names that mean an output path with no further evidence.
const OUTPUT_NAMES: [&str; 12] = [
    "out",
    "output",
    "outfile",
    "outdir",
    "outpath",
    "dst",
    "save_to",
    "save_as",
    "write_to",
    "export_to",
    "output_to",
    "download_to",
];
const FILE_WORDS: [&str; 6] = [
    "file",
    "files",
    "filename",
    "filenames",
    "filepath",
    "outfile",
];
const DIRECTORY_WORDS: [&str; 7] = [
    "dir",
    "dirs",
    "directory",
    "directories",
    "dirname",
    "folder",
    "outdir",
];
const PATH_WORDS: [&str; 3] = ["path", "paths", "pathname"];
const PATH_FORMATS: [&str; 4] = ["path", "file-path", "directory-path", "new-path"];

static PATH_NOUN: LazyLock<Regex> =
    LazyLock::new(|| compile_regex(r"\b(file|filename|path|directory|folder)\b"));

static WRITE_VERB: LazyLock<Regex> = LazyLock::new(|| {
    compile_regex(
        r"\b(saves?|saving|writes?|writing|overwrit\w+|be (saved|written|stored|created))\b",
    )
});

/// Matches a description of a parameter that names the destination of the tool's output.
static OUTPUT_DESCRIPTION: LazyLock<Regex> = LazyLock::new(|| {
    let noun = "(file|filename|path|directory|folder)";
    let verb = "(save|write|store|export|download|dump)";
    let phrases = [
        format!(r"\b(output|destination) {noun}\b"),
        format!(
            r"\b{noun}( name)? (to|in which to|where to|for) ({verb}|saving|writing|the output)\b"
        ),
        format!(
            r"\b{noun}\b[^.]{{0,60}}\b(will|should|to) be (saved|written|stored|exported|downloaded)\b"
        ),
        format!(r"\bwhere to {verb}\b"),
        format!(r"^{verb}s?\b[^.]{{0,60}}\b(to|in|into|as)\b[^.]{{0,30}}\b{noun}\b"),
    ];
    compile_regex(&phrases.join("|"))
});

fn compile_regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PathKind {
    OutputFile,
    OutputDirectory,
    /// A file that the tool may read or write.
    File,
}

/// Returns `None` for a parameter that is not a path, and for an input path that may be a
/// directory.
pub fn classify_parameter(name: &str, format: &str, description: &str) -> Option<PathKind> {
    let name = name.to_snake_case();
    let description = description.to_lowercase();
    let noun = name
        .trim_end_matches("_name")
        .rsplit('_')
        .next()
        .unwrap_or_default();

    let is_file = FILE_WORDS.contains(&noun) || format == "file-path";
    let is_directory = DIRECTORY_WORDS.contains(&noun) || format == "directory-path";
    let is_path =
        is_file || is_directory || PATH_WORDS.contains(&noun) || PATH_FORMATS.contains(&format);

    let is_output_by_name = if has_output_word(&name) {
        is_path || PATH_NOUN.is_match(&description) || OUTPUT_NAMES.contains(&name.as_str())
    } else {
        OUTPUT_NAMES.contains(&name.as_str())
    };
    let is_output_by_description =
        OUTPUT_DESCRIPTION.is_match(&description) || (is_path && WRITE_VERB.is_match(&description));
    let is_output = is_output_by_name || is_output_by_description || format == "new-path";

    if is_output && is_directory {
        Some(PathKind::OutputDirectory)
    } else if is_output {
        Some(PathKind::OutputFile)
    } else {
        is_file.then_some(PathKind::File)
    }
}

/// Returns the name by which the member `name` of an object is classified. `output.path` is
/// classified as `output_path`.
pub fn qualify_name(object_name: &str, name: &str) -> String {
    if has_output_word(object_name) {
        format!("output_{name}")
    } else {
        name.into()
    }
}

fn has_output_word(name: &str) -> bool {
    name.to_snake_case()
        .split('_')
        .any(|word| OUTPUT_WORDS.contains(&word))
}

#[cfg(test)]
mod tests {
    use super::PathKind::{File, OutputDirectory, OutputFile};
    use super::*;

    #[test]
    fn parameters_are_classified_by_name_format_and_description() {
        for (name, format, description, expected) in [
            ("outputPath", "", "", Some(OutputFile)),
            ("save_to", "", "", Some(OutputFile)),
            ("download_dir", "", "", Some(OutputDirectory)),
            ("destination", "", "Path of the copy", Some(OutputFile)),
            (
                "name",
                "",
                "File name to save the screenshot to",
                Some(OutputFile),
            ),
            ("target", "", "Where to write the report", Some(OutputFile)),
            (
                "sink",
                "",
                "Save the snapshot to a markdown file",
                Some(OutputFile),
            ),
            (
                "path",
                "",
                "The folder in which the pages will be stored",
                Some(OutputFile),
            ),
            (
                "folder",
                "",
                "The tool writes its images here",
                Some(OutputDirectory),
            ),
            ("report", "new-path", "", Some(OutputFile)),
            ("fileName", "", "", Some(File)),
            ("source", "file-path", "", Some(File)),
            ("path", "", "The directory to list", None),
            (
                "repo_path",
                "",
                "Path to the directory where the repository is stored",
                None,
            ),
            ("destination", "", "The city to travel to", None),
            ("output_format", "", "How to print the rows", None),
            (
                "query",
                "",
                "Finds each file that was created after a date",
                None,
            ),
            ("profile", "", "", None),
        ] {
            assert_eq!(
                classify_parameter(name, format, description),
                expected,
                "{name}: {description}"
            );
        }
    }
}
