//! The token counts and the cost of one model.

use crate::Usage;

const TICKS_PER_USD: f64 = 1e10;

/// Converts dollars to ticks, 10^10 to the dollar. A negative figure gives zero.
pub fn usd_ticks(usd: f64) -> u64 {
    (usd * TICKS_PER_USD).round() as u64
}

impl Usage {
    /// Four counts that do not overlap, with no cost. The model may be empty.
    pub fn new(model: &str, input: u64, output: u64, cache_read: u64, cache_write: u64) -> Self {
        Self {
            model: model.into(),
            input,
            output,
            cache_read,
            cache_write,
            cost_usd_ticks: 0,
        }
    }

    /// Sets the cost, in ticks. See [`usd_ticks`].
    pub fn cost(mut self, ticks: u64) -> Self {
        self.cost_usd_ticks = ticks;
        self
    }

    /// Whether nothing was reported.
    pub fn is_zero(&self) -> bool {
        self.input == 0
            && self.output == 0
            && self.cache_read == 0
            && self.cache_write == 0
            && self.cost_usd_ticks == 0
    }

    /// Combines each count, and the cost, with its twin in `other`.
    pub fn combine(&mut self, other: &Usage, with: fn(u64, u64) -> u64) {
        self.input = with(self.input, other.input);
        self.output = with(self.output, other.output);
        self.cache_read = with(self.cache_read, other.cache_read);
        self.cache_write = with(self.cache_write, other.cache_write);
        self.cost_usd_ticks = with(self.cost_usd_ticks, other.cost_usd_ticks);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dollars_become_whole_ticks() {
        assert_eq!(usd_ticks(0.0041469), 41_469_000);
        assert_eq!(usd_ticks(-1.0), 0);
        assert_eq!(usd_ticks(f64::NAN), 0);
    }
}
