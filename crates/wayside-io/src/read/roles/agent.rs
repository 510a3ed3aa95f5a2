//! Tells the agent's column from a row number, and from the id of something else.

use foldhash::HashSet;
use wayside_model::suggest::{list, quote};

use super::{Choice, Chooser};
use crate::read::names::{Fit, Rank};
use crate::read::options::Role;
use crate::read::sample::FEW_RECORDS;

impl Chooser<'_> {
    pub(super) fn choose_agent(&self, mut candidates: Vec<(usize, Fit)>) -> Option<Choice> {
        let rows = self.distinct_rows();
        let open_question = self.drop_row_number(&mut candidates, &rows);
        let best = candidates.iter().map(|(_, fit)| fit.rank).min()?;
        candidates.retain(|(_, fit)| fit.rank == best);
        // Of two that agree so far, `vehicle_id` is surer to go on naming the agent than `id`.
        candidates.sort_by_key(|(column, _)| self.parsed[*column].is("id"));
        let (column, fit) = candidates.first()?;
        // Any two columns pair off over a few rows.
        let is_too_soon = !self.sample.is_whole && rows.len() < FEW_RECORDS;
        let differs = |(other, _): &(usize, Fit)| {
            !self.are_equal(*column, *other) && (is_too_soon || !self.pair_off(*column, *other))
        };
        let doubt = open_question
            .or_else(|| candidates.iter().any(differs).then(|| self.any_of(Role::Id, &candidates)))
            .or_else(|| {
                (!self.names_agent(*column, fit)).then(|| {
                    format!(
                        "{} may not be the id of what moves; name that with `--column id=NAME`. \
                         The columns are {}",
                        quote(&self.names[*column]),
                        list(self.names.iter().map(String::as_str))
                    )
                })
            });
        Some(Choice { doubt, ..Choice::of(*column, fit) })
    }

    fn names_agent(&self, column: usize, fit: &Fit) -> bool {
        fit.rank < Rank::UnknownPrefix || self.parsed[column].is_about_a_mover()
    }

    /// A record that was sent twice says nothing about its columns.
    fn distinct_rows(&self) -> Vec<usize> {
        let (records, mut seen) = (&self.sample.records, HashSet::default());
        (0..records.len()).filter(|&row| seen.insert(records.str(records.spans[row]))).collect()
    }

    fn is_nearly_unique(&self, column: usize, rows: &[usize]) -> bool {
        let cells = rows.iter().map(|&row| self.sample.cell(column, row));
        let values: Vec<&str> = cells.filter(|cell| !cell.is_empty()).collect();
        values.iter().collect::<HashSet<_>>().len() * 10 >= values.len() * 9
    }

    /// Whether a column seldom repeats within one instant, as an agent's id does.
    fn is_once_an_instant(&self, column: usize, rows: &[usize]) -> bool {
        let Some(time) = self.choose(Role::Time).or_else(|| self.choose(Role::End)) else {
            return false;
        };
        let time = time.joined.unwrap_or(time.column);
        let pair = |&row: &usize| (self.sample.cell(column, row), self.sample.cell(time, row));
        rows.iter().map(pair).collect::<HashSet<_>>().len() * 10 >= rows.len() * 8
    }

    /// A bare `id` that differs on nearly every row names the row, if another column can be the
    /// agent. Gives the question to ask if the sample cannot tell.
    fn drop_row_number(
        &self,
        candidates: &mut Vec<(usize, Fit)>,
        rows: &[usize],
    ) -> Option<String> {
        let is_bare = |column: usize| self.parsed[column].is("id");
        let (bare, _) =
            *candidates.iter().find(|(it, _)| is_bare(*it) && self.is_nearly_unique(*it, rows))?;
        // A few rows may well be a few agents, unless they are numbered.
        let is_few = rows.len() < FEW_RECORDS;
        let is_telling = !is_few || self.sample.values(bare).all(|it| it.parse::<u64>().is_ok());
        let values: HashSet<_> = rows.iter().map(|&row| self.sample.cell(bare, row)).collect();
        let has_repeats = values.len() < rows.len();
        let (mut has_other, mut is_open) = (false, false);
        for (column, fit) in candidates.iter().filter(|(column, _)| !is_bare(*column)) {
            let is_unique = self.is_nearly_unique(*column, rows);
            let recurs = !is_unique && self.is_once_an_instant(*column, rows);
            let may_yet_recur = !self.sample.is_whole && (is_few || is_unique);
            has_other |= fit.rank == Rank::Usual || (is_telling && recurs);
            // In a large fleet few agents come twice, but both columns show it when one does.
            let keeps_step =
                self.are_equal(bare, *column) || (has_repeats && self.pair_off(bare, *column));
            is_open |= (may_yet_recur && !keeps_step) || (recurs && self.names_agent(*column, fit));
        }
        candidates.retain(|(column, _)| !has_other || *column != bare);
        (is_open && !has_other).then(|| self.any_of(Role::Id, candidates))
    }

    /// Whether two columns divide the records among agents in the same way.
    fn pair_off(&self, first: usize, second: usize) -> bool {
        let (mut forth, mut back) = (foldhash::HashMap::default(), foldhash::HashMap::default());
        (self.sample.cells(first).zip(self.sample.cells(second)))
            .all(|(a, b)| *forth.entry(a).or_insert(b) == b && *back.entry(b).or_insert(a) == a)
    }
}
