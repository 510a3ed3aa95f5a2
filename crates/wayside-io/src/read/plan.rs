//! How an input is to be read: the column and unit of each role, and the form of times and numbers.

use jiff::tz::TimeZone;
use wayside_model::hash::{combine, hash_bytes};
use wayside_model::schema::{Column, PlaceForm, Schema};
use wayside_model::suggest::quote;
use wayside_model::time::TimeForm;
use wayside_model::unit::Unit;
use wayside_model::vectors::Vectors;

use super::clues;
use super::counts::SWAPPED;
use super::csv::Dialect;
use super::dates::OrderEvidence;
use super::decimal::{any_number, has_decimal_comma};
use super::options::{ReadOptions, Role};
use super::roles::forms::{choose_place, choose_times};
use super::roles::{Choice, Chooser};
use super::sample::{Doubt, Sample};
use super::times::{TimeFormat, split_interval};
use super::translator::Outline;

#[derive(Clone, Debug)]
pub struct Taken {
    pub role: Role,
    pub choice: Choice,
    /// `None` if nothing states one.
    pub unit: Option<Unit>,
}

/// What makes records of the input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    Csv(Dialect),
    JsonLines,
    /// If it `is_open`, fields other than the plan's names may come.
    Translated {
        is_open: bool,
    },
}

#[derive(Clone, Debug)]
pub struct Plan {
    pub syntax: Syntax,
    pub names: Vec<String>,
    pub taken: Vec<Taken>,
    /// The units that flags give, also for JSON keys that have not come yet.
    pub said_units: [Option<Unit>; Role::ALL.len()],
    /// The roles that a flag leaves without a column.
    pub unset: Vec<Role>,
    pub place: PlaceForm,
    pub intervals: bool,
    pub time_format: TimeFormat,
    /// The format was guessed from records that others will follow.
    pub time_format_is_early_guess: bool,
    pub zone: TimeZone,
    /// Dates give no offset, and no flag gives their zone.
    pub zone_is_assumed: bool,
    pub has_decimal_comma: bool,
    /// Its records begin with the time at which they were logged.
    pub has_receipts: bool,
    pub vectors: Vectors,
    /// What looks odd, but may well be meant.
    pub remarks: Vec<String>,
    /// What the sample says about the order of day and month, if the format lacks it.
    pub evidence: OrderEvidence,
}

impl Plan {
    pub fn make(sample: &Sample, options: &ReadOptions) -> Result<Plan, Doubt> {
        if let Some((role, unit)) =
            options.units.iter().find(|(role, unit)| role.dimension() != Some(unit.dimension))
        {
            role.unit(unit.name)?;
        }
        let chooser = Chooser::new(sample, options)?;
        let mut chosen = choose_times(&chooser)?;
        chosen.push((Role::Id, chooser.choose(Role::Id).ok_or_else(|| chooser.missing(Role::Id))?));
        if let Some(doubt) = chosen.iter().find_map(|(_, choice)| choice.doubt.clone()) {
            return Err(doubt.into());
        }
        let may_come_late =
            sample.dialect.is_none() && !sample.is_whole && !options.is_unset(Role::Lon);
        let place = match choose_place(&chooser, &mut chosen)? {
            PlaceForm::Nowhere if may_come_late => PlaceForm::Degrees,
            place => place,
        };
        for role in Role::MEASURES.into_iter().chain([Role::Kind]) {
            chosen.extend(chooser.choose(role).map(|choice| (role, choice)));
        }
        chosen.sort_by_key(|(role, _)| *role);
        let names = chooser.names;
        let taken = chosen
            .into_iter()
            .map(|(role, choice)| with_unit(role, choice, &names, options))
            .collect();
        let mut plan = Plan {
            syntax: sample.dialect.map_or(Syntax::JsonLines, Syntax::Csv),
            names,
            taken,
            said_units: Role::ALL.map(|role| options.unit(role)),
            unset: Role::ALL.into_iter().filter(|&role| options.is_unset(role)).collect(),
            place,
            intervals: false,
            time_format: TimeFormat::dates(),
            time_format_is_early_guess: options.time_format.is_none() && !sample.is_whole,
            zone: options.zone(),
            zone_is_assumed: false,
            has_decimal_comma: false,
            has_receipts: false,
            remarks: Vec::new(),
            vectors: options.vectors,
            evidence: OrderEvidence::default(),
        };
        plan.settle_times(sample, options)?;
        plan.settle_decimal_comma(sample);
        plan.check_latitudes(sample)?;
        clues::heed(&mut plan, sample, options)?;
        Ok(plan)
    }

    /// The format fixes every role and unit, so only the kind may be taken from another column.
    pub fn of_outline(outline: Outline, options: &ReadOptions) -> Result<Plan, String> {
        let Outline { format, place, roles, fields, is_open, time_format } = outline;
        let is_fixed = |role: Role| role != Role::Kind && !role.is_place();
        let column = options.columns.iter().find(|(role, name)| is_fixed(*role) || name.is_empty());
        let flag = (column.map(|(role, _)| format!("--column {role}")))
            .or(options.units.first().map(|(role, _)| format!("--unit {role}")))
            // Only a simulation's plain seconds may stand for something else.
            .or((options.time_format.is_some() && time_format.form() != TimeForm::Seconds)
                .then(|| "--time-format".into()));
        if let Some(flag) = flag {
            return Err(format!("it is {format}, which leaves nothing for `{flag}` to settle"));
        }
        let mut names: Vec<String> = roles.iter().map(|role| role.name().into()).collect();
        names.extend(fields);
        let mut taken = Vec::new();
        for (mut column, role) in roles.into_iter().enumerate() {
            if let Some(name) = options.column(role).filter(|_| role == Role::Kind) {
                column = (names.iter().position(|it| it.eq_ignore_ascii_case(name))).ok_or_else(
                    || {
                        format!(
                            "no field is named {}, which `--column kind=` asks for",
                            quote(name)
                        )
                    },
                )?;
            }
            let choice =
                Choice { column, joined: None, unit: None, unavailable: None, doubt: None };
            taken.push(Taken { role, choice, unit: None });
        }
        taken.sort_by_key(|it| it.role);
        Ok(Plan {
            syntax: Syntax::Translated { is_open },
            names,
            taken,
            said_units: [None; Role::ALL.len()],
            unset: Vec::new(),
            place,
            intervals: false,
            time_format: options.time_format.clone().unwrap_or(time_format),
            time_format_is_early_guess: false,
            zone: options.zone(),
            zone_is_assumed: false,
            has_decimal_comma: false,
            has_receipts: false,
            remarks: Vec::new(),
            vectors: options.vectors,
            evidence: OrderEvidence::default(),
        })
    }

    pub fn dialect(&self) -> Option<Dialect> {
        if let Syntax::Csv(dialect) = self.syntax { Some(dialect) } else { None }
    }

    pub fn get(&self, role: Role) -> Option<&Taken> {
        self.taken.iter().find(|taken| taken.role == role)
    }

    /// The name of a role's column, for a message.
    pub fn name_of(&self, choice: &Choice) -> String {
        let first = &self.names[choice.column];
        choice.joined.map_or(first.clone(), |second| format!("{first}+{}", self.names[second]))
    }

    fn settle_times(&mut self, sample: &Sample, options: &ReadOptions) -> Result<(), Doubt> {
        let Some(taken) = self.get(Role::Time).or(self.get(Role::End)) else { return Ok(()) };
        let Choice { column, joined, unit, .. } = &taken.choice;
        let cells: Vec<String> = match *joined {
            Some(second) => sample
                .cells(*column)
                .zip(sample.cells(second))
                .map(|(a, b)| format!("{a} {b}"))
                .collect(),
            None => sample.values(*column).map(String::from).collect(),
        };
        let unit = options.unit(taken.role).map(|unit| unit.name).or(unit.as_deref());
        let name = self.name_of(&taken.choice);
        let guess = || TimeFormat::guess(cells.iter().map(String::as_str), unit);
        self.time_format = match (
            options.time_format.clone().or_else(guess),
            cells.first(),
            sample.records.rejects.first(),
        ) {
            (Some(format), ..) => format,
            (None, Some(cell), _) => {
                return Err(Doubt::for_now(format!(
                    "{} in the column {} is not a time in a form that is known; describe it with \
                     `--time-format`, as in `--time-format \"%d/%m/%y %H:%M\"`, or name another column \
                     with `--column time=NAME`",
                    quote(cell),
                    quote(&name)
                )));
            }
            (None, None, Some(first)) if sample.records.len() == 0 => {
                return Err(Doubt::for_now(format!(
                    "no record could be read\n  line {}: {}",
                    first.line, first.reason
                )));
            }
            (None, None, _) if sample.is_whole && sample.seen() == 0 => TimeFormat::dates(),
            (None, None, _) => {
                let help = "name the time with `--column time=NAME`";
                return Err(Doubt::for_now(format!(
                    "the column {} is empty; {help}",
                    quote(&name)
                )));
            }
        };
        let as_time = name.replace('+', " ");
        if sample.header_line > 0 && TimeFormat::guess([&*as_time].into_iter(), None).is_some() {
            let line = sample.header_line;
            return Err(format!(
                "line {line} holds a time, so it is not a header; add `--no-header`"
            )
            .into());
        }
        self.intervals = self.get(Role::Start).is_some()
            || cells.iter().any(|cell| split_interval(cell).is_some());
        let mut ends = cells.iter().map(|cell| split_interval(cell).map_or(&**cell, |it| it.1));
        self.zone_is_assumed = options.timezone.is_none()
            && self.time_format.spells_dates()
            && ends.any(|cell| self.time_format.lacks_zone(cell));
        if self.time_format.lacks_order() {
            cells
                .iter()
                .for_each(|cell| self.evidence.add(split_interval(cell).map_or(cell, |it| it.1)));
        }
        Ok(())
    }

    /// Once `evidence` is all that there will be. `is_whole` says that it covers every record.
    pub fn settle_date_order(&mut self, is_whole: bool) -> Result<(), String> {
        const HELP: &str =
            "say which with `--time-format day-first` or `--time-format month-first`";
        let OrderEvidence { day_first, month_first, either, .. } = &self.evidence;
        match (self.evidence.order(), day_first.as_ref().zip(month_first.as_ref()), either) {
            (Some(order), ..) => self.time_format = TimeFormat::ordered(order),
            (None, Some((day, month)), _) => {
                return Err(format!(
                    "{} has the day first, but {} has the month first; {HELP}",
                    quote(day),
                    quote(month)
                ));
            }
            (None, None, Some(date)) => {
                return Err(format!(
                    "{} could have the day or the month first, and no other date settles it; {HELP}",
                    quote(date)
                ));
            }
            (None, None, None) if self.evidence.wants_more() && !is_whole => {
                return Err(format!(
                    "the first dates do not show whether the day or the month comes first; {HELP}"
                ));
            }
            _ => {}
        }
        Ok(())
    }

    fn settle_decimal_comma(&mut self, sample: &Sample) {
        let Some(Dialect { separator, .. }) = self.dialect() else { return };
        // Between commas, a quoted `1,2` in any other column is more likely a list.
        let is_numeric = |column| {
            self.taken.iter().any(|it| it.choice.column == column && it.role.dimension().is_some())
        };
        let columns =
            (0..self.names.len()).filter(|&column| separator != b',' || is_numeric(column));
        self.has_decimal_comma = has_decimal_comma(
            columns.flat_map(|column| sample.cells(column).take(1000)),
            separator,
        );
    }

    /// Stops before any work is done. [`crate::ReadCounts::check`] has the last word.
    fn check_latitudes(&self, sample: &Sample) -> Result<(), String> {
        let Some(taken) = self.get(Role::Lat).filter(|_| sample.is_whole) else { return Ok(()) };
        let numbers = sample
            .values(taken.choice.column)
            .filter_map(|it| any_number(it, self.has_decimal_comma));
        let (bad, good): (Vec<f64>, Vec<f64>) =
            numbers.partition(|&latitude| is_bad_latitude(latitude));
        if bad.len() > good.len() { Err(SWAPPED.into()) } else { Ok(()) }
    }

    /// A hash of what the columns are, since equal bytes under another header are another record.
    /// Other formats name their values in every record.
    pub fn header_digest(&self) -> u64 {
        let meaning = |(index, name): (usize, &String)| match self
            .taken
            .iter()
            .find(|it| it.choice.column == index)
        {
            Some(it) => format!("={} {}", it.role, it.unit.map_or("", |unit| unit.name)),
            None => name.to_lowercase(),
        };
        let columns = self.names.iter().enumerate().filter(|_| self.dialect().is_some());
        columns.map(meaning).fold(0, |digest, it| combine(digest, hash_bytes(it.as_bytes())))
    }

    pub fn schema(&self) -> Schema {
        let open = matches!(self.syntax, Syntax::JsonLines | Syntax::Translated { is_open: true });
        let column = |(index, name): (usize, &String)| {
            let holds = |it: &&Taken| it.choice.column == index || it.choice.joined == Some(index);
            Column {
                name: name.clone(),
                is_coordinate: self.taken.iter().filter(holds).any(|it| it.role.is_coordinate()),
            }
        };
        let may_have = |role| self.get(role).is_some() || (open && !self.unset.contains(&role));
        Schema {
            time: self.time_format.form(),
            intervals: self.intervals,
            place: self.place,
            kinds: may_have(Role::Kind),
            reports: Role::MEASURES.map(may_have),
            // No rule can name a column that has no name.
            columns: self
                .names
                .iter()
                .enumerate()
                .filter(|(_, name)| !name.is_empty())
                .map(column)
                .collect(),
            open,
        }
    }
}

/// Exactly 91 is how AIS says "unavailable".
#[inline]
pub fn is_bad_latitude(latitude: f64) -> bool {
    latitude.abs() > 90.0 && latitude != 91.0
}

fn with_unit(role: Role, mut choice: Choice, names: &[String], options: &ReadOptions) -> Taken {
    let mut unit = options.unit(role);
    // What follows a time or a latitude in brackets is mostly a zone or a datum.
    let is_scaled = role.measure().is_some() || matches!(role, Role::X | Role::Y);
    if let (None, Some(said), true) = (unit, &choice.unit, is_scaled) {
        match role.unit(said) {
            Ok(known) => unit = Some(known),
            Err(cause) => {
                let name = quote(&names[choice.column]);
                choice.doubt = Some(format!(
                    "in the column {name}, {cause}; state its unit with `--unit {role}=UNIT`"
                ));
            }
        }
    }
    Taken { role, choice, unit }
}
