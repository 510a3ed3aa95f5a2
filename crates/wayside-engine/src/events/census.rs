//! Watches for what would make a rule silent: a name that never occurs, or long silences.

use wayside_lang::program::Expectation;
use wayside_model::time::Duration;
use wayside_model::value::same_letters;

use super::agents::Arrivals;
use super::frame::Block;
use crate::stats::Stats;

pub struct Census {
    /// Kinds and fields.
    unseen: Vec<Expectation>,
    unseen_agents: foldhash::HashSet<wayside_model::Text>,
}

impl Census {
    pub fn new(expectations: &[Expectation]) -> Census {
        let mut census = Census { unseen: Vec::new(), unseen_agents: Default::default() };
        for expectation in expectations {
            match expectation {
                Expectation::Agent(id) => drop(census.unseen_agents.insert(id.clone())),
                other => census.unseen.push(other.clone()),
            }
        }
        census
    }

    pub fn note(
        &mut self,
        block: &Block<'_>,
        arrivals: &Arrivals,
        gaps: &[Duration],
        stats: &mut Stats,
    ) {
        let batch = block.batch;
        let rows = || arrivals.rows.iter().map(|&row| block.offset + row as usize);
        if !gaps.is_empty() {
            let steps = || {
                arrivals
                    .list
                    .iter()
                    .map(|it| it.silence)
                    .filter(|&it| it != Duration::ZERO && it != Duration::FOREVER)
            };
            stats.steps += steps().count() as u64;
            for &gap in gaps {
                *stats.long_steps.entry(gap).or_default() +=
                    steps().filter(|&silence| silence > gap).count() as u64;
            }
        }
        if !self.unseen_agents.is_empty() {
            for arrival in
                arrivals.list.iter().filter(|arrival| arrival.silence == Duration::FOREVER)
            {
                let id = self.unseen_agents.take(batch.id(block.offset + arrival.row as usize));
                stats.confirmed.extend(id.map(Expectation::Agent));
            }
        }
        let mut kinds: Vec<&str> = Vec::new();
        if self.unseen.iter().any(|it| matches!(it, Expectation::Kind(_))) {
            kinds.extend(rows().map(|row| batch.kind(row)).collect::<foldhash::HashSet<_>>());
            kinds.iter().for_each(|kind| stats.note_kind(kind));
        }
        let occurs = |expectation: &mut Expectation| match expectation {
            Expectation::Kind(wanted) => {
                kinds.iter().any(|kind| same_letters(kind, wanted) || same_letters(wanted, kind))
            }
            Expectation::Field(name) => {
                let column = batch.layout.fields.iter().position(|it| it == name.as_str());
                column.is_some_and(|column| {
                    rows().any(|row| !batch.fields[column][row].range().is_empty())
                })
            }
            Expectation::Agent(_) => false,
        };
        stats.confirmed.extend(self.unseen.extract_if(.., occurs));
    }
}
