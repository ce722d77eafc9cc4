//! Functions that classify resource URIs.

/// Returns whether `uri` has the scheme `ui`, which Apps use for their UI resources.
pub fn is_ui_resource(uri: &str) -> bool {
    uri.get(.."ui://".len())
        .is_some_and(|scheme| scheme.eq_ignore_ascii_case("ui://"))
}

pub fn get_scheme(uri: &str) -> Option<&str> {
    uri.split_once(':').map(|(scheme, _)| scheme)
}

/// Returns whether `uri` contains the literal parts of `template`, in order. The server validates
/// the variable parts.
pub fn matches_template(template: &str, uri: &str) -> bool {
    let mut segments = template.split('{');
    let prefix = segments.next().unwrap_or_default();
    let Some(mut remainder) = uri.strip_prefix(prefix) else {
        return false;
    };

    // Each remaining segment has the form `variable}literal`.
    let mut literals = segments.map(|segment| {
        segment
            .split_once('}')
            .map_or(segment, |(_, literal)| literal)
    });
    let Some(suffix) = literals.next_back() else {
        return remainder.is_empty();
    };
    for literal in literals {
        let Some((_, after_literal)) = remainder.split_once(literal) else {
            return false;
        };
        remainder = after_literal;
    }
    remainder.ends_with(suffix)
}

#[cfg(test)]
mod tests {
    use super::matches_template;

    #[test]
    fn uri_matches_the_literal_parts_of_a_template() {
        assert!(matches_template(
            "db://{table}/rows/{id}.json",
            "db://users/rows/7.json"
        ));
        assert!(matches_template(
            "file:///{+path}{?rev}",
            "file:///a/b?rev=2"
        ));
        assert!(!matches_template(
            "db://{table}/rows/{id}.json",
            "db://users/columns/7.json"
        ));
        assert!(!matches_template("db://users", "db://users/7"));
    }
}
