//! Token counts, added up per model.

use crate::{Usage, json};

/// Usage per model. Pass `&tally` to [`Output::usage`](crate::Output::usage).
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tally(Vec<Usage>);

impl Tally {
    /// Adds to a model's counts.
    pub fn add(&mut self, usage: Usage) {
        let known = self.0.iter_mut().find(|known| known.model == usage.model);
        if let Some(known) = known {
            known.combine(&usage, u64::saturating_add);
        } else if !usage.is_zero() {
            self.0.push(usage);
        }
    }

    /// Whether nothing was reported.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// What was used after `earlier`, for an agent that reports the totals of its whole session.
    pub fn since(&self, earlier: &Tally) -> Tally {
        let mut difference = Tally::default();
        for total in &self.0 {
            let mut usage = total.clone();
            if let Some(before) = earlier.usage_of(&total.model) {
                usage.combine(before, u64::saturating_sub);
            }
            difference.add(usage);
        }
        difference
    }

    /// The text to store with [`Output::remember`](crate::Output::remember).
    pub fn to_memo(&self) -> String {
        let rows: Vec<MemoRow> = self.0.iter().map(to_memo_row).collect();
        json::to_string(&rows)
    }

    /// Reads what [`Tally::to_memo`] wrote. Anything else gives an empty tally.
    pub fn from_memo(memo: Option<&str>) -> Tally {
        let rows: Vec<MemoRow> = memo.and_then(json::parse).unwrap_or_default();
        rows.into_iter().map(from_memo_row).collect()
    }

    fn usage_of(&self, model: &str) -> Option<&Usage> {
        self.0.iter().find(|usage| usage.model == model)
    }
}

impl FromIterator<Usage> for Tally {
    fn from_iter<I: IntoIterator<Item = Usage>>(all: I) -> Self {
        let mut tally = Self::default();
        for usage in all {
            tally.add(usage);
        }
        tally
    }
}

impl From<&Tally> for Vec<Usage> {
    fn from(tally: &Tally) -> Self {
        tally.0.clone()
    }
}

/// A model, with its four counts and its cost. Stored sessions hold this shape, so it must stay.
type MemoRow = (String, [u64; 5]);

fn to_memo_row(usage: &Usage) -> MemoRow {
    let counts = [
        usage.input,
        usage.output,
        usage.cache_read,
        usage.cache_write,
        usage.cost_usd_ticks,
    ];
    (usage.model.clone(), counts)
}

fn from_memo_row((model, counts): MemoRow) -> Usage {
    let [input, output, cache_read, cache_write, cost] = counts;
    Usage::new(&model, input, output, cache_read, cache_write).cost(cost)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_resumed_run_counts_only_what_came_after_the_memo() {
        let mut first = Tally::default();
        first.add(Usage::new("a", 10, 5, 3, 0).cost(7));
        let memo = first.to_memo();

        let mut total = Tally::default();
        total.add(Usage::new("a", 25, 4, 3, 1).cost(9));
        total.add(Usage::new("b", 1, 1, 0, 0));

        let rest = total.since(&Tally::from_memo(Some(&memo)));
        assert_eq!(
            Vec::from(&rest),
            [
                Usage::new("a", 15, 0, 0, 1).cost(2),
                Usage::new("b", 1, 1, 0, 0)
            ]
        );
    }
}
