//! Budgets and prices, as files write them.

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};

use crate::base::problem::Problem;
use crate::base::text;
use crate::model::usage::{TICKS_PER_DOLLAR, Usage};
use crate::yaml::{Declared, raise};

/// Far beyond any budget, and small enough to count in ticks.
const MOST_DOLLARS: f64 = 1e8;

/// A limit on spending. Either key may be left out.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Budget {
    /// US dollars.
    pub usd: Option<Declared<Dollars>>,
    /// The sum of input, output, cache reads and cache writes.
    pub tokens: Option<Declared<Tokens>>,
}

/// Limits that many runs share.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Budgets {
    /// For all runs of one trace.
    pub trace: Budget,
    /// For all of the colony's runs from midnight to midnight, local time.
    pub day: Budget,
}

/// US dollars for a million tokens, for a model whose agent reports no cost.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Price {
    input: Dollars,
    output: Dollars,
    /// The default is `input`.
    cache_read: Option<Dollars>,
    /// The default is `input`.
    cache_write: Option<Dollars>,
}

impl Price {
    /// In ticks.
    pub fn cost_of(&self, usage: &Usage) -> u64 {
        let parts = [
            (usage.input_tokens, self.input),
            (usage.output_tokens, self.output),
            (
                usage.cache_read_tokens,
                self.cache_read.unwrap_or(self.input),
            ),
            (
                usage.cache_write_tokens,
                self.cache_write.unwrap_or(self.input),
            ),
        ];
        let mut ticks = 0.0;
        for (tokens, price) in parts {
            ticks += tokens as f64 * price.ticks() as f64 / 1e6;
        }
        ticks.round() as u64
    }
}

#[derive(Clone, Copy, Debug, PartialEq, JsonSchema)]
pub struct Dollars(pub f64);

impl Dollars {
    pub fn parse(written: &str) -> Result<Self, Problem> {
        let number = written.trim().trim_start_matches('$');
        match number.parse::<f64>() {
            Ok(amount) if (0.0..=MOST_DOLLARS).contains(&amount) => Ok(Self(amount)),
            _ => {
                let message = format!(
                    "`{}` is not an amount of dollars",
                    text::one_line(written, 60)
                );
                Err(Problem::new(message)
                    .hint("write a number from 0 up, with a point before the cents, such as 2.50"))
            }
        }
    }

    pub fn ticks(self) -> u64 {
        (self.0 * TICKS_PER_DOLLAR).round() as u64
    }
}

impl<'de> Deserialize<'de> for Dollars {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::parse(&String::deserialize(deserializer)?).map_err(raise)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, JsonSchema)]
pub struct Tokens(pub u64);

impl Tokens {
    /// It takes `5000000`, `5_000_000`, `5e6` and `5M`.
    pub fn parse(written: &str) -> Result<Self, Problem> {
        let plain = written.trim().replace('_', "").to_ascii_lowercase();
        let number = plain.replace('k', "e3").replace('m', "e6");
        match number.parse::<f64>() {
            Ok(count) if (0.0..=1e15).contains(&count) && count.fract() == 0.0 => {
                Ok(Self(count as u64))
            }
            _ => {
                let message = format!(
                    "`{}` is not a number of tokens",
                    text::one_line(written, 60)
                );
                Err(Problem::new(message).hint("write a whole number, such as 5000000 or 5M"))
            }
        }
    }
}

impl<'de> Deserialize<'de> for Tokens {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::parse(&String::deserialize(deserializer)?).map_err(raise)
    }
}
