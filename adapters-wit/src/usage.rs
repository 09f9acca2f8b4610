//! Token counts, added up per model.

use crate::Usage;

/// Converts dollars to ticks, 10^10 to the dollar. A negative figure gives zero.
pub fn usd_ticks(usd: f64) -> u64 {
    (usd * 1e10).round() as u64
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
        self.counts() == [0; 5]
    }

    /// Combines each count, and the cost, with its twin in `other`.
    pub fn combine(&mut self, other: &Usage, with: fn(u64, u64) -> u64) {
        let (ours, theirs) = (self.counts(), other.counts());
        self.set_counts(std::array::from_fn(|index| {
            with(ours[index], theirs[index])
        }));
    }

    fn counts(&self) -> [u64; 5] {
        [
            self.input,
            self.output,
            self.cache_read,
            self.cache_write,
            self.cost_usd_ticks,
        ]
    }

    fn set_counts(&mut self, counts: [u64; 5]) {
        [
            self.input,
            self.output,
            self.cache_read,
            self.cache_write,
            self.cost_usd_ticks,
        ] = counts;
    }
}

/// Usage per model. Pass `&tally` to [`Output::usage`](crate::Output::usage).
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tally(Vec<Usage>);

impl Tally {
    /// Adds to a model's counts.
    pub fn add(&mut self, usage: Usage) {
        match self.0.iter_mut().find(|known| known.model == usage.model) {
            Some(known) => known.combine(&usage, u64::saturating_add),
            None if usage.is_zero() => {}
            None => self.0.push(usage),
        }
    }

    /// Whether nothing was reported.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// What was used after `earlier`, for an agent that reports the totals of its whole session.
    pub fn since(&self, earlier: &Tally) -> Tally {
        let rest = self.0.iter().cloned().map(|mut usage| {
            if let Some(before) = earlier.0.iter().find(|before| before.model == usage.model) {
                usage.combine(before, u64::saturating_sub);
            }
            usage
        });
        rest.collect()
    }

    /// The text to store with [`Output::remember`](crate::Output::remember).
    pub fn to_memo(&self) -> String {
        crate::json::to_string(
            &self
                .0
                .iter()
                .map(|usage| (&usage.model, usage.counts()))
                .collect::<Vec<_>>(),
        )
    }

    /// Reads what [`Tally::to_memo`] wrote. Anything else gives an empty tally.
    pub fn from_memo(memo: Option<&str>) -> Tally {
        let rows: Vec<(String, [u64; 5])> = memo.and_then(crate::json::parse).unwrap_or_default();
        let usage = |(model, counts): (String, [u64; 5])| {
            let mut usage = Usage::new(&model, 0, 0, 0, 0);
            usage.set_counts(counts);
            usage
        };
        rows.into_iter().map(usage).collect()
    }
}

impl FromIterator<Usage> for Tally {
    fn from_iter<I: IntoIterator<Item = Usage>>(all: I) -> Self {
        let mut tally = Self::default();
        all.into_iter().for_each(|usage| tally.add(usage));
        tally
    }
}

impl From<&Tally> for Vec<Usage> {
    fn from(tally: &Tally) -> Self {
        tally.0.clone()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_resumed_run_counts_only_what_came_after_the_memo() {
        let first: Tally = [Usage::new("a", 10, 5, 3, 0).cost(7)].into_iter().collect();
        let total: Tally = [
            Usage::new("a", 25, 4, 3, 1).cost(9),
            Usage::new("b", 1, 1, 0, 0),
        ]
        .into_iter()
        .collect();
        let rest = total.since(&Tally::from_memo(Some(&first.to_memo())));
        assert_eq!(
            Vec::from(&rest),
            [
                Usage::new("a", 15, 0, 0, 1).cost(2),
                Usage::new("b", 1, 1, 0, 0)
            ]
        );
    }

    #[test]
    fn dollars_become_whole_ticks() {
        assert_eq!(
            [0.0041469, -1.0, f64::NAN].map(usd_ticks),
            [41_469_000, 0, 0]
        );
    }
}
