//! Watches for what would make a rule silent: a name that never occurs, a column that never
//! parses, a place far from every agent, or long silences.

use foldhash::HashSet;

use wayside_lang::program::Expectation;
use wayside_model::Text;

use wayside_model::time::Duration;
use wayside_model::value::same_letters;

use super::StreamPlan;
use super::arrivals::Arrivals;
use super::frame::Block;
use crate::stats::{SPARSE, Stats};

#[derive(Default)]
pub struct Census {
    unseen: Vec<Expectation>,
    unseen_agents: HashSet<Text>,
    /// Of each of these, none has been seen.
    unseen_groups: Vec<Vec<Text>>,
}

impl Census {
    pub fn new(expectations: &[Expectation]) -> Census {
        let mut census = Census::default();
        for expectation in expectations {
            match expectation {
                Expectation::Agent(id) => drop(census.unseen_agents.insert(id.clone())),
                Expectation::AnyAgent(ids) => census.unseen_groups.push(ids.clone()),
                other => census.unseen.push(other.clone()),
            }
        }
        census
    }

    pub fn note(
        &mut self,
        block: &Block<'_>,
        arrivals: &Arrivals,
        (stream, forget): (&StreamPlan, Duration),
        stats: &mut Stats,
    ) {
        if !stream.linking_gaps.is_empty() || stream.needs_frequent_events {
            // After a longer one an agent may or may not still be known, depending on its shard.
            let silences = || {
                arrivals
                    .list
                    .iter()
                    .map(|it| it.silence)
                    .filter(|&it| it <= forget.max(stream.forget))
            };
            let longer_than = |gap| silences().filter(|&silence| silence > gap).count() as u64;
            stats.steps += longer_than(Duration::ZERO);
            stats.sparse_steps +=
                if stream.needs_frequent_events { longer_than(SPARSE) } else { 0 };
            stream
                .linking_gaps
                .iter()
                .for_each(|&gap| *stats.long_steps.entry(gap).or_default() += longer_than(gap));
        }
        let points = arrivals.points(block);
        for row in arrivals.firsts.iter().map(|&row| row as usize) {
            let id = block.batch.id(block.offset + row);
            stats.confirmed.extend(self.unseen_agents.take(id).map(Expectation::Agent));
            let has_it =
                |ids: &mut Vec<Text>| ids.binary_search_by(|it| it.as_str().cmp(id)).is_ok();
            stats
                .confirmed
                .extend(self.unseen_groups.extract_if(.., has_it).map(Expectation::AnyAgent));
            points
                .get(row)
                .and_then(|point| point.known())
                .into_iter()
                .for_each(|point| stats.note_start(point));
        }
        if !self.unseen.is_empty() {
            self.look_for_names(block, arrivals, stats);
        }
    }

    fn look_for_names(&mut self, block: &Block<'_>, arrivals: &Arrivals, stats: &mut Stats) {
        let batch = block.batch;
        let rows = || arrivals.rows.iter().map(|&row| block.offset + row as usize);
        let mut kinds: HashSet<&str> = HashSet::default();
        if self.unseen.iter().any(|it| matches!(it, Expectation::Kind(_))) {
            kinds.extend(rows().map(|row| batch.kind(row)));
            kinds.iter().for_each(|kind| stats.note_kind(kind));
        }
        let values = |name: &str| {
            let column = batch.layout.fields.iter().position(|it| it == name);
            column
                .into_iter()
                .flat_map(|column| rows().map(move |row| batch.str(batch.fields[column][row])))
                .filter(|it| !it.is_empty())
        };
        self.unseen.retain(|expectation| {
            let occurs = match expectation {
                Expectation::Kind(wanted) => kinds
                    .iter()
                    .any(|kind| same_letters(kind, wanted) || same_letters(wanted, kind)),
                Expectation::Field(name) => values(name).next().is_some(),
                Expectation::Parses(parsing, name) => values(name).any(|text| parsing.reads(text)),
                Expectation::Agent(_) | Expectation::AnyAgent(_) => false,
            };
            if occurs {
                stats.confirmed.insert(expectation.clone());
            } else if let Expectation::Parses(_, name) = expectation {
                values(name)
                    .min()
                    .into_iter()
                    .for_each(|example| stats.note_unparsed(name, example));
            }
            !occurs
        });
    }
}
