//! Validates image references such as `NAME:TAG`. It needs no engine.

use container_image_dist_ref::ImgRef;

const SHA256_PREFIX: &str = "sha256:";

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum ImageReferenceError {
    #[error("`{reference}` does not name an image. Write NAME, NAME:TAG or NAME@sha256:DIGEST")]
    Invalid { reference: String },
    #[error(
        "`{reference}` is a tag, which can move. Pin it as {name}@sha256:DIGEST, or give a local \
         image's id, sha256:ID"
    )]
    Mutable { reference: String, name: String },
}

pub fn parse_image_reference(reference: &str) -> Result<ImgRef<'_>, ImageReferenceError> {
    let digest = reference
        .split_once('@')
        .and_then(|(_, digest)| digest.strip_prefix(SHA256_PREFIX));
    match ImgRef::new(reference) {
        Ok(parsed) if digest.is_none_or(is_sha256) => Ok(parsed),
        _ => Err(ImageReferenceError::Invalid {
            reference: reference.into(),
        }),
    }
}

/// Fails unless `reference` has a digest or is an image id, and so always names the same image.
pub fn require_immutable(reference: &str) -> Result<(), ImageReferenceError> {
    let parsed = parse_image_reference(reference)?;
    if parsed.digest().is_some() || reference.strip_prefix(SHA256_PREFIX).is_some_and(is_sha256) {
        return Ok(());
    }
    Err(ImageReferenceError::Mutable {
        reference: reference.into(),
        name: parsed.name().to_str().into(),
    })
}

fn is_sha256(hex: &str) -> bool {
    hex.len() == 64 && hex.bytes().all(|byte| byte.is_ascii_hexdigit())
}

#[cfg(test)]
mod tests {
    use super::{ImageReferenceError, require_immutable};

    #[test]
    fn only_a_digest_or_an_id_is_immutable() {
        let digest = format!("sha256:{}", "ab".repeat(32));
        for reference in [
            digest.clone(),
            format!("node@{digest}"),
            format!("example.com:5000/a/b:22@{digest}"),
        ] {
            assert_eq!(require_immutable(&reference), Ok(()), "{reference}");
        }
        for reference in ["node", "node:22", "sha256:abab", "example.com:5000/node"] {
            assert!(
                matches!(
                    require_immutable(reference),
                    Err(ImageReferenceError::Mutable { .. })
                ),
                "{reference}"
            );
        }
        for reference in ["", "node@sha256:abab", "Node Image", "node\nRUN true"] {
            assert!(
                matches!(
                    require_immutable(reference),
                    Err(ImageReferenceError::Invalid { .. })
                ),
                "{reference}"
            );
        }
    }
}
