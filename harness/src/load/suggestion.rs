//! Suggests a known name for a mistyped one.

/// The maximum length of a name that is compared. A comparison takes time proportional to the
/// product of the lengths.
const MAX_COMPARED_BYTES: usize = 128;
const MAX_COMPARED_NAMES: usize = 5000;
const MIN_SIMILARITY: f64 = 0.6;
const MIN_ABBREVIATION_BYTES: usize = 3;

/// Returns "; did you mean `X`?" if one of `known_names` is similar to `name`, and otherwise an
/// empty string.
pub fn suggest_name<'a>(name: &str, known_names: impl IntoIterator<Item = &'a str>) -> String {
    find_similar_name(name, known_names)
        .map_or_default(|similar_name| format!("; did you mean `{similar_name}`?"))
}

/// Returns the one of `known_names` that is most similar to `name`. Of several equally similar
/// names, returns the last.
pub(super) fn find_similar_name<'a>(
    name: &str,
    known_names: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    let mut best_name = None;
    let mut best_similarity = MIN_SIMILARITY;

    for known_name in known_names.into_iter().take(MAX_COMPARED_NAMES) {
        if name.len().max(known_name.len()) > MAX_COMPARED_BYTES {
            continue;
        }
        let similarity = compute_similarity(name, known_name);
        if similarity >= best_similarity {
            best_name = Some(known_name);
            best_similarity = similarity;
        }
    }
    best_name
}

/// An abbreviation, such as `args` for `arguments`, gets at least the minimum similarity. So it
/// ranks below a typo.
fn compute_similarity(name: &str, known_name: &str) -> f64 {
    let similarity = strsim::normalized_damerau_levenshtein(name, known_name);

    let stem = name.trim_end_matches('s');
    let is_abbreviation = stem.len() >= MIN_ABBREVIATION_BYTES && known_name.starts_with(stem);
    if is_abbreviation {
        similarity.max(MIN_SIMILARITY)
    } else {
        similarity
    }
}
