//! The forward pass of a BERT encoder, which computes one vector for each token.
//!
//! This is the gateway's only neural network, and it needs only a few matrix products. So it uses
//! `ndarray` instead of a machine-learning framework. Shapes are validated once, when the weights
//! are loaded.

use ndarray::linalg::general_mat_mul;
use ndarray::{Array1, Array2, ArrayView2, ArrayViewMut2, Axis, s};
use safetensors::{Dtype, SafeTensors};
use serde::Deserialize;

use super::error::InvalidModel;
use super::linear::Linear;
use super::wordpiece::Token;

/// The keys of `config.json` that the encoder uses.
#[derive(Deserialize)]
pub struct BertConfig {
    model_type: String,
    hidden_act: String,
    hidden_size: usize,
    intermediate_size: usize,
    num_attention_heads: usize,
    num_hidden_layers: usize,
    max_position_embeddings: usize,
    type_vocab_size: usize,
    vocab_size: usize,
    layer_norm_eps: f32,
}

pub struct Bert {
    /// The static embedding of each token, which does not depend on its context.
    pub token_vectors: Array2<f32>,
    /// The embedding of each position, plus the embedding of segment 0, which is the only segment
    /// in use.
    position_vectors: Array2<f32>,
    input_norm: LayerNorm,
    layers: Vec<EncoderLayer>,
    head_count: usize,
}

struct EncoderLayer {
    query: Linear,
    key: Linear,
    value: Linear,
    attention_output: Linear,
    attention_norm: LayerNorm,
    intermediate: Linear,
    output: Linear,
    output_norm: LayerNorm,
}

struct LayerNorm {
    scale: Array1<f32>,
    bias: Array1<f32>,
    epsilon: f32,
}

impl BertConfig {
    fn validate(&self) -> Result<(), InvalidModel> {
        if self.model_type != "bert" || self.hidden_act != "gelu" {
            return Err(InvalidModel::UnsupportedArchitecture);
        }
        if self.hidden_size == 0 || !self.hidden_size.is_multiple_of(self.num_attention_heads) {
            return Err(InvalidModel::InvalidHeadCount {
                head_count: self.num_attention_heads,
                hidden_size: self.hidden_size,
            });
        }
        if self.intermediate_size == 0 || self.type_vocab_size == 0 {
            return Err(InvalidModel::ZeroSize);
        }
        Ok(())
    }
}

impl Bert {
    pub fn load(config: &BertConfig, safetensors: &[u8]) -> Result<Self, InvalidModel> {
        config.validate()?;
        let tensors = SafeTensors::deserialize(safetensors).map_err(InvalidModel::Weights)?;
        let weights = Weights { tensors, config };

        let segment_vectors = weights.load_embeddings("token_type", config.type_vocab_size)?;
        Ok(Self {
            token_vectors: weights.load_embeddings("word", config.vocab_size)?,
            position_vectors: weights
                .load_embeddings("position", config.max_position_embeddings)?
                + segment_vectors.row(0),
            input_norm: weights.load_layer_norm("embeddings.LayerNorm")?,
            layers: (0..config.num_hidden_layers)
                .map(|index| weights.load_layer(index))
                .collect::<Result<_, _>>()?,
            head_count: config.num_attention_heads,
        })
    }

    pub fn get_hidden_size(&self) -> usize {
        self.token_vectors.ncols()
    }

    pub fn get_max_tokens(&self) -> usize {
        self.position_vectors.nrows()
    }

    /// Returns a matrix for each text, with one row for each token.
    ///
    /// The texts are stacked without padding. They share each pass over the weights, and attend
    /// only to themselves.
    pub fn encode(&self, texts: &[&[Token]]) -> Vec<Array2<f32>> {
        let mut spans = Vec::new();
        let mut states = self.token_vectors.select(Axis(0), &texts.concat());
        let mut start = 0;
        for text in texts {
            let span = s![start..start + text.len(), ..];
            states
                .slice_mut(span)
                .scaled_add(1.0, &self.position_vectors.slice(s![..text.len(), ..]));
            spans.push(span);
            start += text.len();
        }
        states = self.input_norm.apply(states);

        for layer in &self.layers {
            let [queries, keys, values] =
                [&layer.query, &layer.key, &layer.value].map(|part| part.apply(&states));
            let mut attended = Array2::zeros(states.dim());
            for span in &spans {
                self.apply_attention(
                    queries.slice(span),
                    keys.slice(span),
                    values.slice(span),
                    attended.slice_mut(span),
                );
            }
            states = layer
                .attention_norm
                .apply(layer.attention_output.apply(&attended) + states);
            let activations = layer.intermediate.apply(&states).mapv_into(gelu);
            states = layer
                .output_norm
                .apply(layer.output.apply(&activations) + states);
        }
        spans
            .iter()
            .map(|span| states.slice(span).to_owned())
            .collect()
    }

    fn apply_attention(
        &self,
        queries: ArrayView2<f32>,
        keys: ArrayView2<f32>,
        values: ArrayView2<f32>,
        mut output: ArrayViewMut2<f32>,
    ) {
        let head_width = self.get_hidden_size() / self.head_count;
        let scale = (head_width as f32).sqrt().recip();
        for head in 0..self.head_count {
            let columns = s![.., head * head_width..(head + 1) * head_width];
            let mut attention = queries.slice(columns).dot(&keys.slice(columns).t());
            // Softmax. Subtracting the largest score prevents overflow.
            for mut row in attention.rows_mut() {
                let largest = row.fold(f32::MIN, |largest, &score| largest.max(score));
                row.mapv_inplace(|score| ((score - largest) * scale).exp());
                row /= row.sum();
            }
            general_mat_mul(
                1.0,
                &attention,
                &values.slice(columns),
                0.0,
                &mut output.slice_mut(columns),
            );
        }
    }
}

impl LayerNorm {
    fn apply(&self, mut states: Array2<f32>) -> Array2<f32> {
        let width = states.ncols() as f32;
        for mut row in states.rows_mut() {
            row -= row.sum() / width;
            row *= (row.dot(&row) / width + self.epsilon).sqrt().recip();
        }
        states * &self.scale + &self.bias
    }
}

/// Returns `x` times the standard normal distribution function at `x`. `erf` is formula 7.1.28 of
/// Abramowitz and Stegun, which calls no library function, so the compiler can vectorise it.
fn gelu(x: f32) -> f32 {
    const COEFFICIENTS: [f32; 6] = [
        4.30638e-5,
        2.765672e-4,
        1.520143e-4,
        9.270527e-3,
        4.228201e-2,
        7.052308e-2,
    ];
    let z = x.abs() * std::f32::consts::FRAC_1_SQRT_2;
    let polynomial = 1.0
        + COEFFICIENTS
            .iter()
            .fold(0.0, |sum, coefficient| (sum + coefficient) * z);
    let erf = 1.0 - polynomial.powi(16).recip();
    0.5 * (x + x.abs() * erf)
}

/// Reads tensors by name, and validates their types and shapes.
struct Weights<'a> {
    tensors: SafeTensors<'a>,
    config: &'a BertConfig,
}

impl Weights<'_> {
    fn load_embeddings(&self, kind: &str, row_count: usize) -> Result<Array2<f32>, InvalidModel> {
        self.load_matrix(
            &format!("embeddings.{kind}_embeddings.weight"),
            row_count,
            self.config.hidden_size,
        )
    }

    fn load_layer(&self, index: usize) -> Result<EncoderLayer, InvalidModel> {
        let BertConfig {
            hidden_size,
            intermediate_size,
            ..
        } = *self.config;
        let qualify = |name: &str| format!("encoder.layer.{index}.{name}");
        Ok(EncoderLayer {
            query: self.load_linear(&qualify("attention.self.query"), hidden_size, hidden_size)?,
            key: self.load_linear(&qualify("attention.self.key"), hidden_size, hidden_size)?,
            value: self.load_linear(&qualify("attention.self.value"), hidden_size, hidden_size)?,
            attention_output: self.load_linear(
                &qualify("attention.output.dense"),
                hidden_size,
                hidden_size,
            )?,
            attention_norm: self.load_layer_norm(&qualify("attention.output.LayerNorm"))?,
            intermediate: self.load_linear(
                &qualify("intermediate.dense"),
                hidden_size,
                intermediate_size,
            )?,
            output: self.load_linear(&qualify("output.dense"), intermediate_size, hidden_size)?,
            output_norm: self.load_layer_norm(&qualify("output.LayerNorm"))?,
        })
    }

    fn load_linear(
        &self,
        name: &str,
        input_count: usize,
        output_count: usize,
    ) -> Result<Linear, InvalidModel> {
        let weight = self.load_matrix(&format!("{name}.weight"), output_count, input_count)?;
        let bias = self.load_values(&format!("{name}.bias"), &[output_count])?;
        Ok(Linear::new(&weight, &bias))
    }

    fn load_layer_norm(&self, name: &str) -> Result<LayerNorm, InvalidModel> {
        let shape = [self.config.hidden_size];
        let scale = self.load_values(&format!("{name}.weight"), &shape)?.into();
        let bias = self.load_values(&format!("{name}.bias"), &shape)?.into();
        Ok(LayerNorm {
            scale,
            bias,
            epsilon: self.config.layer_norm_eps,
        })
    }

    fn load_matrix(
        &self,
        name: &str,
        row_count: usize,
        column_count: usize,
    ) -> Result<Array2<f32>, InvalidModel> {
        let values = self.load_values(name, &[row_count, column_count])?;
        Array2::from_shape_vec((row_count, column_count), values).map_err(|cause| {
            InvalidModel::InvalidMatrix {
                name: name.into(),
                cause,
            }
        })
    }

    fn load_values(&self, name: &str, shape: &[usize]) -> Result<Vec<f32>, InvalidModel> {
        let Ok(tensor) = self.tensors.tensor(name) else {
            return Err(InvalidModel::MissingTensor { name: name.into() });
        };
        if tensor.dtype() != Dtype::F32 {
            return Err(InvalidModel::WrongTensorType { name: name.into() });
        }
        if tensor.shape() != shape {
            return Err(InvalidModel::WrongTensorShape {
                name: name.into(),
                actual: tensor.shape().into(),
                expected: shape.into(),
            });
        }
        Ok(decode_floats(tensor.data()))
    }
}

/// Decodes little-endian `f32` values.
pub fn decode_floats(bytes: &[u8]) -> Vec<f32> {
    bytes
        .as_chunks()
        .0
        .iter()
        .map(|&number| f32::from_le_bytes(number))
        .collect()
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::*;

    #[test]
    fn gelu_matches_the_normal_distribution() {
        for (x, probability) in [
            (-40.0, 0.0),
            (-2.0, 0.022_750),
            (0.5, 0.691_462),
            (1.0, 0.841_345),
            (1e6, 1.0),
        ] {
            assert!(
                (gelu(x) - x * probability).abs() < 1e-5,
                "gelu({x}) = {}",
                gelu(x)
            );
        }
    }

    #[test]
    fn layer_norm_standardises_each_row_and_then_scales_it() {
        let norm = LayerNorm {
            scale: array![2.0, 3.0],
            bias: array![10.0, 20.0],
            epsilon: 0.0,
        };
        assert_eq!(
            norm.apply(array![[1.0, 5.0], [8.0, 0.0]]),
            array![[8.0, 23.0], [12.0, 17.0]]
        );
    }
}
