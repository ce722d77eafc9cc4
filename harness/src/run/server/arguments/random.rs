//! A seeded random number generator whose sequence is the same on every platform.

use fastrand::Rng;

/// Draws only 64-bit numbers, because a draw of `usize` depends on the platform's pointer width.
#[derive(Clone, Debug)]
pub struct Random(Rng);

impl Random {
    /// Creates a generator. Each `stream_name` gives an independent sequence for the same `seed`.
    pub fn new(seed: u64, stream_name: &str) -> Self {
        let mut rng = Rng::with_seed(seed);
        for byte in stream_name.bytes() {
            rng = Rng::with_seed(rng.u64(..) ^ u64::from(byte));
        }
        Self(rng)
    }

    /// Returns a number less than `count`, or 0 if `count` is 0.
    pub fn pick_index(&mut self, count: usize) -> usize {
        self.0.u64(..count.max(1) as u64) as usize
    }

    pub fn pick_item<'a, T>(&mut self, items: &'a [T]) -> Option<&'a T> {
        items.get(self.pick_index(items.len()))
    }

    /// Returns true with a probability of 1 in `count`.
    pub fn is_one_in(&mut self, count: usize) -> bool {
        self.pick_index(count) == 0
    }

    /// Returns a number that is at least 0 and less than 1.
    pub fn pick_fraction(&mut self) -> f64 {
        self.pick_index(1 << 30) as f64 / f64::from(1 << 30)
    }
}
