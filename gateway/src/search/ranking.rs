//! The kind of ranking that a search used, and sorting by score.

/// How results are ordered.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Ranking {
    /// By embeddings and BM25 together. This requires every tool to be embedded.
    Hybrid,
    /// By BM25 only. `reason` tells the user why the embeddings were not used.
    Lexical { reason: String },
}

impl Ranking {
    pub fn as_str(&self) -> &'static str {
        match self {
            Self::Hybrid => "hybrid",
            Self::Lexical { .. } => "lexical",
        }
    }
}

/// Returns the indexes of `scores`, highest score first. Equal scores keep their order, so that
/// pages are stable.
pub fn sort_indexes_by_score(scores: &[f32]) -> Vec<usize> {
    let mut indexes: Vec<usize> = (0..scores.len()).collect();
    indexes.sort_by(|&left, &right| scores[right].total_cmp(&scores[left]));
    indexes
}

/// Like [`sort_indexes_by_score`], but omits the indexes whose score is not positive.
pub fn sort_matches_by_score(scores: &[f32]) -> Vec<usize> {
    sort_indexes_by_score(scores)
        .into_iter()
        .take_while(|&index| scores[index] > 0.0)
        .collect()
}
