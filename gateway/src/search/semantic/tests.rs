//! End-to-end tests of hybrid ranking, with a tiny generated BERT model. In it, related words have
//! the same embedding, and the single layer adds a small amount of context.

use std::fs;
use std::path::{Path, PathBuf};

use safetensors::Dtype;
use safetensors::tensor::TensorView;
use serde_json::json;
use tempfile::TempDir;

use super::*;
use crate::search::SearchIndex;
use crate::search::tests::{check_ranking_properties, create_tool, search_all};

const WIDTH: usize = 8;
const TOPICS: [&str; 5] = [
    "[UNK] [CLS] [SEP] the",
    "rain weather",
    "mail letter",
    "file document",
    "read open",
];
const MODEL_TIMEOUT: Duration = Duration::from_secs(60);

/// A temporary directory with the generated model and a cache.
struct TestModel(TempDir);

impl TestModel {
    fn new() -> Self {
        let test_model = Self(tempfile::tempdir().unwrap());
        write_model(&test_model.get_model_directory());
        test_model
    }

    fn get_model_directory(&self) -> PathBuf {
        self.0.path().join("model")
    }

    fn get_cache_directory(&self) -> PathBuf {
        self.0.path().join("cache")
    }

    fn create_empty_index(&self, model: ModelSource) -> SearchIndex {
        SearchIndex::new(SearchOptions {
            model,
            cache_dir: self.get_cache_directory(),
        })
    }

    fn create_index(&self) -> SearchIndex {
        let index = self.create_empty_index(ModelSource::Directory(self.get_model_directory()));
        index.replace_server(
            "s",
            vec![
                create_tool("save", "the file"),
                create_tool("sky", "the weather"),
                create_tool("mail", ""),
            ],
        );
        index
    }

    fn create_embedded_index(&self) -> SearchIndex {
        let index = self.create_index();
        assert_eq!(index.wait_for_model(MODEL_TIMEOUT), Ranking::Hybrid);
        index
    }

    fn get_cache_file(&self) -> PathBuf {
        fs::read_dir(self.get_cache_directory().join("embeddings"))
            .unwrap()
            .next()
            .unwrap()
            .unwrap()
            .path()
    }
}

fn write_model(directory: &Path) {
    let words: Vec<(&str, usize)> = TOPICS
        .iter()
        .zip(0..)
        .flat_map(|(words, topic)| words.split(' ').map(move |word| (word, topic)))
        .collect();
    let mut tensors = Vec::new();
    let mut add_tensor = |name: String, shape: &[usize], value: &dyn Fn(usize) -> f32| {
        let bytes: Vec<u8> = (0..shape.iter().product())
            .flat_map(|index| value(index).to_le_bytes())
            .collect();
        tensors.push((name, shape.to_vec(), bytes));
    };
    let compute_noise = |index: usize| 0.05 * ((index * index) as f32).sin();
    let get_topic_component = |index: usize| f32::from(words[index / WIDTH].1 == index % WIDTH);
    add_tensor(
        "embeddings.word_embeddings.weight".into(),
        &[words.len(), WIDTH],
        &get_topic_component,
    );
    add_tensor(
        "embeddings.position_embeddings.weight".into(),
        &[model::MAX_TOKENS, WIDTH],
        &compute_noise,
    );
    add_tensor(
        "embeddings.token_type_embeddings.weight".into(),
        &[1, WIDTH],
        &compute_noise,
    );
    for norm in [
        "embeddings",
        "encoder.layer.0.attention.output",
        "encoder.layer.0.output",
    ] {
        add_tensor(format!("{norm}.LayerNorm.weight"), &[WIDTH], &|_| 1.0);
        add_tensor(format!("{norm}.LayerNorm.bias"), &[WIDTH], &compute_noise);
    }
    let attention = ["self.query", "self.key", "self.value", "output.dense"]
        .map(|part| format!("attention.{part}"));
    for linear in attention
        .iter()
        .map(String::as_str)
        .chain(["intermediate.dense", "output.dense"])
    {
        add_tensor(
            format!("encoder.layer.0.{linear}.weight"),
            &[WIDTH, WIDTH],
            &compute_noise,
        );
        add_tensor(
            format!("encoder.layer.0.{linear}.bias"),
            &[WIDTH],
            &compute_noise,
        );
    }
    let views = tensors.iter().map(|(name, shape, bytes)| {
        (
            name,
            TensorView::new(Dtype::F32, shape.clone(), bytes).unwrap(),
        )
    });
    let config = json!({
        "model_type": "bert",
        "hidden_act": "gelu",
        "hidden_size": WIDTH,
        "intermediate_size": WIDTH,
        "num_attention_heads": 2,
        "num_hidden_layers": 1,
        "max_position_embeddings": model::MAX_TOKENS,
        "type_vocab_size": 1,
        "vocab_size": words.len(),
        "layer_norm_eps": 1e-12,
    });
    fs::create_dir_all(directory).unwrap();
    fs::write(
        directory.join("model.safetensors"),
        safetensors::serialize(views, None).unwrap(),
    )
    .unwrap();
    fs::write(directory.join("config.json"), config.to_string()).unwrap();
    fs::write(
        directory.join("vocab.txt"),
        TOPICS.join(" ").replace(' ', "\n"),
    )
    .unwrap();
}

fn get_lexical_reason(ranking: Ranking) -> String {
    match ranking {
        Ranking::Lexical { reason } => reason,
        Ranking::Hybrid => panic!("ranking is hybrid"),
    }
}

#[test]
fn finds_a_tool_that_shares_no_word_with_the_query() {
    let test_model = TestModel::new();
    let index = test_model.create_embedded_index();
    for (query, expected) in [
        ("rain", "s:sky"),
        ("the letter", "s:mail"),
        ("open document", "s:save"),
    ] {
        assert_eq!(search_all(&index, query)[0], expected, "{query}");
    }
    let results = index.search("rain", 0, 1);
    assert_eq!((results.total, results.ranking), (3, Ranking::Hybrid));
}

#[test]
fn bm25_decides_when_the_model_does_not_know_the_script() {
    let test_model = TestModel::new();
    let index = test_model.create_index();
    index.replace_server(
        "t",
        vec![
            create_tool("a", "天气预报"),
            create_tool("b", "rain letter 查询火车票"),
        ],
    );
    assert_eq!(index.wait_for_model(MODEL_TIMEOUT), Ranking::Hybrid);
    assert_eq!(search_all(&index, "火车票")[0], "t:b");
}

#[test]
fn hybrid_ranking_has_the_ranking_properties() {
    let test_model = TestModel::new();
    check_ranking_properties(|| {
        test_model.create_empty_index(ModelSource::Directory(test_model.get_model_directory()))
    });
}

#[test]
fn only_a_query_starts_the_model() {
    let test_model = TestModel::new();
    let index = test_model.create_index();
    let state = &index.semantic.state;
    assert!(get_lexical_reason(index.search("", 0, 1).ranking).contains("loads when"));
    index.find_similar_names("skye", 1);
    assert!(
        matches!(*state.lock_worker(), WorkerState::Idle)
            && state.model.get().is_none()
            && !test_model.get_cache_directory().exists()
    );

    assert_eq!(search_all(&index, "weather")[0], "s:sky");
    assert!(matches!(*state.lock_worker(), WorkerState::Running) || state.model.get().is_some());
    assert_eq!(index.wait_for_model(MODEL_TIMEOUT), Ranking::Hybrid);
}

#[test]
fn a_query_does_not_wait_for_a_fetch() {
    let test_model = TestModel::new();
    let silent_hub = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let index = test_model.create_empty_index(ModelSource::Hub {
        endpoint: format!("http://{}", silent_hub.local_addr().unwrap()),
    });
    index.replace_server("s", vec![create_tool("sky", "the weather")]);
    let results = index.search("weather", 0, 1);
    assert_eq!(results.total, 1);
    assert!(get_lexical_reason(results.ranking).contains("still being fetched"));

    drop(silent_hub.accept().unwrap());
    assert!(
        get_lexical_reason(index.wait_for_model(MODEL_TIMEOUT))
            .contains("cannot fetch config.json")
    );
    assert_eq!(search_all(&index, "weather"), ["s:sky"]);
}

#[test]
fn offline_without_a_cached_model_stays_lexical() {
    let test_model = TestModel::new();
    let index = test_model.create_empty_index(ModelSource::Offline);
    index.replace_server("s", vec![create_tool("sky", "")]);
    assert!(
        get_lexical_reason(index.wait_for_model(MODEL_TIMEOUT))
            .contains("not cached, and fetching is off")
    );
}

#[test]
fn a_changed_tool_is_embedded_again() {
    let test_model = TestModel::new();
    let index = test_model.create_embedded_index();
    index.replace_server(
        "s",
        vec![
            create_tool("save", "the weather"),
            create_tool("sky", "the file"),
        ],
    );
    assert_eq!(index.wait_for_model(MODEL_TIMEOUT), Ranking::Hybrid);
    assert_eq!(search_all(&index, "rain"), ["s:save", "s:sky"]);
}

#[test]
fn a_complete_cache_is_not_rewritten_and_a_corrupt_one_is_rebuilt() {
    let test_model = TestModel::new();
    let ranked = search_all(&test_model.create_embedded_index(), "rain");
    let file = test_model.get_cache_file();
    let intact = fs::read(&file).unwrap();

    fs::File::options()
        .write(true)
        .open(&file)
        .unwrap()
        .set_modified(std::time::UNIX_EPOCH)
        .unwrap();
    assert_eq!(
        search_all(&test_model.create_embedded_index(), "rain"),
        ranked
    );
    assert_eq!(
        file.metadata().unwrap().modified().unwrap(),
        std::time::UNIX_EPOCH
    );

    fs::write(&file, &intact[..intact.len() / 2]).unwrap();
    assert_eq!(
        search_all(&test_model.create_embedded_index(), "rain"),
        ranked
    );
    assert_eq!(fs::read(&file).unwrap(), intact);
}

#[test]
fn a_cache_that_cannot_be_written_does_not_stop_ranking() {
    let test_model = TestModel::new();
    fs::write(
        test_model.get_cache_directory(),
        "a file where the directory should be",
    )
    .unwrap();
    assert_eq!(
        search_all(&test_model.create_embedded_index(), "rain")[0],
        "s:sky"
    );
}

#[test]
fn an_invalid_model_directory_is_explained() {
    for (file, from, to, expected) in [
        ("config.json", "bert", "mpnet", "not a BERT model"),
        (
            "config.json",
            r#""num_attention_heads":2"#,
            r#""num_attention_heads":0"#,
            "attention heads",
        ),
        (
            "config.json",
            r#""num_hidden_layers":1"#,
            r#""num_hidden_layers":2"#,
            "no tensor encoder.layer.1.",
        ),
        (
            "config.json",
            r#""hidden_size":8"#,
            r#""hidden_size":4"#,
            "has shape [1, 8], not [1, 4]",
        ),
        ("vocab.txt", "[CLS]", "start", "has no [CLS]"),
        ("vocab.txt", "rain", "rain\nsnow", "too long"),
    ] {
        let test_model = TestModel::new();
        let path = test_model.get_model_directory().join(file);
        fs::write(&path, fs::read_to_string(&path).unwrap().replace(from, to)).unwrap();
        let reason = get_lexical_reason(test_model.create_index().wait_for_model(MODEL_TIMEOUT));
        assert!(reason.contains(expected), "{reason}");
    }
}

#[test]
fn a_failure_is_not_retried_before_its_retry_time() {
    let test_model = TestModel::new();
    fs::remove_file(test_model.get_model_directory().join("model.safetensors")).unwrap();
    let index = test_model.create_index();
    assert!(get_lexical_reason(index.wait_for_model(MODEL_TIMEOUT)).contains("model.safetensors"));

    write_model(&test_model.get_model_directory());
    assert_eq!(index.wait_for_model(MODEL_TIMEOUT).as_str(), "lexical");
    if let WorkerState::Failed { retry_at, .. } = &mut *index.semantic.state.lock_worker() {
        *retry_at = Instant::now();
    }
    assert_eq!(index.wait_for_model(MODEL_TIMEOUT), Ranking::Hybrid);
}

#[test]
fn encoding_depends_on_context_but_not_on_batching() {
    let model = Model::read_directory(&TestModel::new().get_model_directory()).unwrap();
    let [rain, mail] = ["the rain", "the mail file"].map(|text| model.tokenizer.encode(text, 16));
    let batch = model.encoder.encode(&[&mail, &rain]);
    let alone = &model.encoder.encode(&[&rain])[0];
    assert!(
        (&batch[1] - alone)
            .iter()
            .all(|difference| difference.abs() < 1e-5)
    );
    assert!(
        (&batch[0].row(1) - &alone.row(1))
            .iter()
            .any(|difference| difference.abs() > 1e-3)
    );
}
