//! Which proposals a colony's bees make, and which they review.

use crate::base::problem::Problem;
use crate::config::bee::Bee;
use crate::model::event::{EventType, Proposal};
use crate::yaml::Declared;

#[derive(Default)]
pub struct Proposals {
    made: Vec<Declared<Proposal>>,
    reviewed: Vec<Proposal>,
    has_subscriber: bool,
}

impl Proposals {
    pub fn note(&mut self, bee: &Bee) {
        for pattern in &bee.publishes {
            if let Some(proposal) = pattern.value.proposal() {
                self.made.push(pattern.with(proposal));
            }
        }
        for proposal in Proposal::ALL {
            let is_new = !self.reviewed.contains(&proposal);
            if is_new && bee.subscribes(EventType::Mutation, proposal.kind()) {
                self.reviewed.push(proposal);
            }
        }
        self.has_subscriber |= !bee.subscribes.is_empty();
    }

    pub fn unanswered(&self) -> Vec<Problem> {
        let mut warnings = Vec::new();
        // A colony with no subscriptions is run by hand, and needs no reviewer.
        if !self.has_subscriber {
            return warnings;
        }
        for Declared {
            value: proposal,
            at,
        } in &self.made
        {
            if !self.reviewed.contains(proposal) {
                let problem = Problem::new(format!("no bee subscribes to `{}`", proposal.kind()));
                warnings.push(
                    problem
                        .at(at)
                        .hint("add a guard bee, or review its changes yourself"),
                );
            }
        }
        warnings
    }
}
