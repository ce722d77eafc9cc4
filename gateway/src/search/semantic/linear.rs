//! A dense layer. The encoder spends most of its time here.
//!
//! A general matrix product repacks its operands on every call. For a query of a few tokens,
//! repacking the weights costs as much as multiplying by them. So this layer packs its weights
//! once, when the model is loaded.

use std::array;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f32x16};
use ndarray::{Array2, Axis};

/// The size of the output tile that is accumulated at once. It fits the vector registers of AVX2,
/// AVX-512 and NEON.
const TILE_ROWS: usize = 6;
const TILE_COLUMNS: usize = 16;

pub struct Linear {
    panels: Vec<Panel>,
    output_count: usize,
}

/// The bias and weights for `TILE_COLUMNS` outputs, padded with zeros, in the order in which they
/// are read.
struct Panel {
    bias: [f32; TILE_COLUMNS],
    weights_by_input: Vec<[f32; TILE_COLUMNS]>,
}

impl Linear {
    /// `weight` has one row for each output, and `bias` has one value for each output.
    pub fn new(weight: &Array2<f32>, bias: &[f32]) -> Self {
        let mut panels = Vec::new();
        for (weights_by_input, panel_bias) in interleave_rows(weight).zip(bias.chunks(TILE_COLUMNS))
        {
            let padded_bias =
                array::from_fn(|column| panel_bias.get(column).copied().unwrap_or_default());
            panels.push(Panel {
                bias: padded_bias,
                weights_by_input,
            });
        }
        Self {
            panels,
            output_count: bias.len(),
        }
    }

    /// Returns one row of outputs for each row of `input`.
    pub fn apply(&self, input: &Array2<f32>) -> Array2<f32> {
        let blocks: Vec<_> = interleave_rows(input).collect();
        let mut output = vec![0.0; input.nrows() * self.output_count];
        dispatch!(Level::new(), simd => self.multiply(simd, &blocks, &mut output));
        Array2::from_shape_vec((input.nrows(), self.output_count), output)
            .expect("it was allocated with this shape")
    }

    /// Always inlined, so that it is compiled for each instruction set that `dispatch!` may pick.
    #[inline(always)]
    fn multiply<S: Simd>(&self, simd: S, blocks: &[Vec<[f32; TILE_ROWS]>], output: &mut [f32]) {
        for (panel, first_column) in self.panels.iter().zip((0..).step_by(TILE_COLUMNS)) {
            let column_count = TILE_COLUMNS.min(self.output_count - first_column);
            for (block, rows) in blocks
                .iter()
                .zip(output.chunks_mut(TILE_ROWS * self.output_count))
            {
                let mut sums = [f32x16::simd_from(simd, panel.bias); TILE_ROWS];
                for (&weights, inputs) in panel.weights_by_input.iter().zip(block) {
                    let weights = f32x16::simd_from(simd, weights);
                    for (sum, &input) in sums.iter_mut().zip(inputs) {
                        *sum = weights.mul_add(f32x16::splat(simd, input), *sum);
                    }
                }
                for (row, sum) in rows.chunks_mut(self.output_count).zip(sums) {
                    row[first_column..first_column + column_count]
                        .copy_from_slice(&sum.as_slice()[..column_count]);
                }
            }
        }
    }
}

/// Splits `matrix` into blocks of `N` rows, and returns each block column by column. The last is
/// padded with zeros.
fn interleave_rows<const N: usize>(matrix: &Array2<f32>) -> impl Iterator<Item = Vec<[f32; N]>> {
    matrix.axis_chunks_iter(Axis(0), N).map(|rows| {
        let mut columns = vec![[0.0; N]; rows.ncols()];
        for (row_index, row) in rows.outer_iter().enumerate() {
            for (column, &value) in columns.iter_mut().zip(row) {
                column[row_index] = value;
            }
        }
        columns
    })
}

#[cfg(test)]
mod tests {
    use ndarray::Array1;

    use super::*;

    #[test]
    fn equals_the_plain_product_for_whole_and_partial_tiles() {
        // Small integers multiply and add exactly, in any order.
        let create_matrix = |row_count, column_count| {
            Array2::from_shape_fn((row_count, column_count), |(row, column)| {
                ((row * 7 + column * column) % 11) as f32 - 5.0
            })
        };
        for rows in [1, TILE_ROWS, 2 * TILE_ROWS + 1] {
            for outputs in [1, TILE_COLUMNS, 2 * TILE_COLUMNS + 3] {
                let input = create_matrix(rows, 9);
                let weight = create_matrix(outputs, 9);
                let bias: Vec<f32> = (0..outputs).map(|output| output as f32).collect();
                let actual = Linear::new(&weight, &bias).apply(&input);
                assert_eq!(
                    actual,
                    input.dot(&weight.t()) + Array1::from(bias),
                    "{rows} by {outputs}"
                );
            }
        }
    }
}
