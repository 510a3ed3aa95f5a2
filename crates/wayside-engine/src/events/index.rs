//! Finds the steps that an event passes, at a cost that follows what it could match.
//!
//! When many steps test the same thing against different constants, that test becomes their
//! anchor: one look-up of the event names the steps worth trying. The rest run as masks.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;
use smallvec::SmallVec;
use wayside_geo::layer::{Hit, Layer};
use wayside_geo::space::Space;
use wayside_lang::expr::{Collation, Expr, Op};
use wayside_lang::term::Probe;
use wayside_model::Text;
use wayside_model::value::{Value, ValueRef};
use wayside_model::vectors::{Comparison, LOOKAHEAD, for_each_set_bit, prefetch};

use super::bind::Site;
use super::frame::{Frame, Numbers};
use super::guard::{Guard, Kernel, Sieve, Threshold};
use super::reading::{Reading, evaluate};
use super::stage::StagePlan;
use crate::meter::{Meter, steps};

/// With fewer different constants than this, masks are faster.
const FEWEST_CONSTANTS: usize = 8;

/// What an anchor looks up, from the most selective to the least.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Form {
    /// A point, or with a trail the last point.
    Region(Option<usize>),
    Id,
    Field(usize),
    Number(Numbers),
    Kind,
    Above(Numbers),
    Below(Numbers),
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Key {
    Text(Text),
    /// A number's bits, or a region's digest.
    Bits(u64),
}

/// A step under an anchor, with its tests in a form that is quick for one row.
struct Entry {
    site: usize,
    thresholds: SmallVec<[Threshold; 1]>,
    others: Box<[Expr<Reading>]>,
}

enum Table {
    /// All the regions as one layer, and where the entries of each start.
    Atlas(Box<Layer>, Vec<u32>),
    Equal(HashMap<Key, Vec<usize>>),
    /// For each entry, its bound, negated for `Below`. They are in that order.
    Sorted(Vec<f64>),
}

pub struct Anchor {
    form: Form,
    table: Table,
    entries: Vec<Entry>,
    /// What every entry asks at least, which spares most rows the look-up.
    loosest: Vec<Threshold>,
}

fn conjuncts(guards: &[Guard], index: usize) -> Vec<usize> {
    match &guards[index] {
        Guard::All(parts) => parts.iter().flat_map(|&part| conjuncts(guards, part)).collect(),
        _ => vec![index],
    }
}

fn to_expr(guards: &[Guard], index: usize) -> Expr<Reading> {
    let each = |parts: &[usize]| parts.iter().map(|&part| to_expr(guards, part)).collect();
    match &guards[index] {
        Guard::Test(expr, _) => expr.clone(),
        Guard::All(parts) => Expr::Apply(Op::And, each(parts)),
        Guard::Any(parts) => Expr::Apply(Op::Or, each(parts)),
    }
}

fn side_of(threshold: &Threshold) -> Option<(Form, f64)> {
    match threshold.how {
        Comparison::Greater | Comparison::AtLeast => {
            Some((Form::Above(threshold.numbers), threshold.bound))
        }
        Comparison::Less | Comparison::AtMost => {
            Some((Form::Below(threshold.numbers), -threshold.bound))
        }
        _ => None,
    }
}

/// How a guard could be an anchor: a row passes it only under one of these keys.
fn anchor_of(guards: &[Guard], index: usize) -> Option<(Form, Vec<Key>)> {
    match &guards[index] {
        Guard::Test(_, Kernel::Raster { layer, trail, .. }) if layer.zones.len() == 1 => {
            Some((Form::Region(*trail), vec![Key::Bits(layer.digest)]))
        }
        Guard::Test(_, Kernel::Threshold(it)) if it.how.is_ordering() => {
            side_of(it).map(|(form, bound)| (form, vec![Key::Bits(bound.to_bits())]))
        }
        Guard::Test(..) | Guard::Any(_) => equality(&to_expr(guards, index)),
        Guard::All(_) => None,
    }
}

fn equality(expr: &Expr<Reading>) -> Option<(Form, Vec<Key>)> {
    let (collation, sides) = match expr {
        Expr::Apply(Op::Or, choices) => {
            let found = choices.iter().map(equality).collect::<Option<Vec<_>>>()?;
            let form = found.first()?.0;
            return found
                .iter()
                .all(|it| it.0 == form)
                .then(|| (form, found.into_iter().flat_map(|it| it.1).collect()));
        }
        Expr::Apply(Op::Compare(Comparison::Equal, collation), sides) => (*collation, sides),
        _ => return None,
    };
    let ([Expr::Leaf(reading), Expr::Const(value)] | [Expr::Const(value), Expr::Leaf(reading)]) =
        &sides[..]
    else {
        return None;
    };
    let (form, key) = match (reading, value, collation) {
        (Reading::Id, Value::Text(text), Collation::Text) => (Form::Id, Key::Text(text.clone())),
        (Reading::Field(field), Value::Text(text), Collation::Text) => {
            (Form::Field(*field), Key::Text(text.clone()))
        }
        (Reading::Kind, Value::Text(text), _) => {
            (Form::Kind, Key::Text(text.chars().flat_map(char::to_lowercase).collect()))
        }
        (Reading::Number(numbers), Value::Number(number), _) => {
            (Form::Number(*numbers), Key::Bits(number.to_bits()))
        }
        _ => return None,
    };
    Some((form, vec![key]))
}

/// The anchors, and the sites that have none.
pub fn build(guards: &[Guard], sites: &[Site], space: Space) -> (Vec<Anchor>, Vec<usize>) {
    let options = |site: &Site| -> Vec<(usize, Form, Vec<Key>)> {
        let tests = site.guard.iter().flat_map(|&guard| conjuncts(guards, guard));
        tests
            .filter_map(|test| anchor_of(guards, test).map(|(form, keys)| (test, form, keys)))
            .collect()
    };
    let options: Vec<_> = sites.iter().map(options).collect();
    let mut constants: BTreeMap<Form, BTreeSet<&Vec<Key>>> = BTreeMap::new();
    for (_, form, keys) in options.iter().flatten() {
        constants.entry(*form).or_default().insert(keys);
    }
    let (mut chosen, mut loose) = (BTreeMap::<Form, Vec<_>>::new(), Vec::new());
    for (site, options) in options.iter().enumerate() {
        match options
            .iter()
            .filter(|it| constants[&it.1].len() >= FEWEST_CONSTANTS)
            .min_by_key(|it| it.1)
        {
            Some((test, form, keys)) => {
                chosen.entry(*form).or_default().push((site, *test, &keys[..]))
            }
            None => loose.push(site),
        }
    }
    (
        chosen
            .into_iter()
            .map(|(form, members)| Anchor::new(form, members, guards, sites, space))
            .collect(),
        loose,
    )
}

impl Anchor {
    /// Each member is a site, its anchoring test and that test's keys.
    fn new(
        form: Form,
        mut members: Vec<(usize, usize, &[Key])>,
        guards: &[Guard],
        sites: &[Site],
        space: Space,
    ) -> Anchor {
        let bound =
            |keys: &[Key]| if let [Key::Bits(bits)] = keys { f64::from_bits(*bits) } else { 0.0 };
        let is_sorted = matches!(form, Form::Above(_) | Form::Below(_));
        if is_sorted {
            members.sort_by(|a, b| bound(a.2).total_cmp(&bound(b.2)));
        }
        let table = match form {
            _ if is_sorted => Table::Sorted(members.iter().map(|member| bound(member.2)).collect()),
            Form::Region(_) => {
                members.sort_by_key(|member| member.2);
                let (mut shapes, mut starts) = (Vec::new(), vec![0]);
                for alike in members.chunk_by(|a, b| a.2 == b.2) {
                    if let Guard::Test(_, Kernel::Raster { layer, .. }) = &guards[alike[0].1] {
                        shapes.push(layer.zones[0].shape.clone());
                        starts.push(starts[starts.len() - 1] + alike.len() as u32);
                    }
                }
                Table::Atlas(Layer::of_shapes(shapes, space).into(), starts)
            }
            _ => {
                let mut by_key: HashMap<Key, Vec<usize>> = HashMap::default();
                for (entry, (.., keys)) in members.iter().enumerate() {
                    for key in BTreeSet::from_iter(*keys) {
                        by_key.entry(key.clone()).or_default().push(entry);
                    }
                }
                Table::Equal(by_key)
            }
        };
        let entries: Vec<Entry> =
            members.iter().map(|&(site, test, _)| Entry::new(site, test, guards, sites)).collect();
        let loosest = entries[0]
            .thresholds
            .iter()
            .filter_map(|threshold| loosest(threshold, &entries))
            .collect();
        Anchor { form, table, entries, loosest }
    }

    fn for_each_hit(
        &self,
        frame: &Frame<'_>,
        mut rows: Vec<u64>,
        sieve: &mut Sieve,
        (sites, meter): (&[Site], &mut Meter),
        hit: &mut impl FnMut(usize, usize),
    ) {
        self.loosest.iter().for_each(|&threshold| sieve.keep_passing(threshold, frame, &mut rows));
        let mut offer = |entry: &Entry, row: usize| {
            let cost = || 2 + entry.others.iter().map(steps).sum::<usize>();
            if (!meter.is_on() || meter.spend(sites[entry.site].transition, cost()))
                && entry
                    .thresholds
                    .iter()
                    .all(|it| it.how.holds(frame.numbers(it.numbers)[row], it.bound))
                && entry.others.iter().all(|test| evaluate(test, frame, row, &[]).is_true())
            {
                hit(entry.site, row);
            }
        };
        match (&self.table, self.form) {
            (Table::Atlas(atlas, starts), Form::Region(trail)) => {
                let found = sieve.look_up(atlas, trail, frame, &rows);
                for (index, &Hit { row, zone }) in found.iter().enumerate() {
                    let later = found.get(index + LOOKAHEAD).map(|it| starts[it.zone as usize]);
                    prefetch(later.and_then(|start| self.entries.get(start as usize)));
                    let own = starts[zone as usize] as usize..starts[zone as usize + 1] as usize;
                    self.entries[own].iter().for_each(|entry| offer(entry, row as usize));
                }
            }
            (Table::Sorted(bounds), Form::Above(numbers) | Form::Below(numbers)) => {
                for_each_set_bit(&rows, |row| {
                    let value = frame.numbers(numbers)[row]
                        * if self.form == Form::Above(numbers) { 1.0 } else { -1.0 };
                    let reached = bounds.partition_point(|&bound| bound <= value);
                    self.entries[..reached].iter().for_each(|entry| offer(entry, row));
                })
            }
            (Table::Equal(by_key), form) => for_each_set_bit(&rows, |row| {
                let entries = key_of(form, frame, row).and_then(|key| by_key.get(&key));
                entries.into_iter().flatten().for_each(|&entry| offer(&self.entries[entry], row));
            }),
            _ => {}
        }
    }
}

impl Entry {
    fn new(site: usize, anchor: usize, guards: &[Guard], sites: &[Site]) -> Entry {
        let (mut thresholds, mut others) = (SmallVec::new(), Vec::new());
        for test in sites[site].guard.iter().flat_map(|&guard| conjuncts(guards, guard)) {
            match &guards[test] {
                Guard::Test(_, Kernel::Threshold(threshold)) => thresholds.push(*threshold),
                // The look-up settles it.
                Guard::Test(_, Kernel::Raster { probe: Probe::In, .. }) if test == anchor => {}
                _ => others.push(to_expr(guards, test)),
            }
        }
        Entry { site, thresholds, others: others.into() }
    }
}

/// The least that all entries ask of the same side of the same column, if they all ask something.
fn loosest(like: &Threshold, entries: &[Entry]) -> Option<Threshold> {
    let form = side_of(like)?.0;
    let asked = |entry: &Entry| {
        entry.thresholds.iter().filter_map(side_of).find(|it| it.0 == form).map(|it| it.1)
    };
    let least =
        entries.iter().try_fold(f64::INFINITY, |least, entry| Some(least.min(asked(entry)?)))?;
    Some(match form {
        Form::Above(_) => Threshold { how: Comparison::AtLeast, bound: least, ..*like },
        _ => Threshold { how: Comparison::AtMost, bound: -least, ..*like },
    })
}

fn key_of(form: Form, frame: &Frame<'_>, row: usize) -> Option<Key> {
    let reading = match form {
        Form::Field(field) => Reading::Field(field),
        Form::Number(numbers) => Reading::Number(numbers),
        Form::Kind => Reading::Kind,
        _ => Reading::Id,
    };
    match reading.read(frame, row, &[]) {
        ValueRef::Number(number) => Some(Key::Bits(number.to_bits())),
        ValueRef::Text(text) if form == Form::Kind => {
            Some(Key::Text(text.chars().flat_map(char::to_lowercase).collect()))
        }
        ValueRef::Text(text) => Some(Key::Text(text.into())),
        _ => None,
    }
}

/// Makes `hits` each of `rows` with each step whose guard it passes. A step's rows are in order.
pub fn find_hits(
    stage: &StagePlan,
    (guards, sieve): (&[Guard], &mut Sieve),
    frame: &Frame<'_>,
    rows: &[u64],
    meter: &mut Meter,
    hits: &mut Vec<(u32, u32)>,
) {
    sieve.next_block();
    hits.clear();
    let mut left = Vec::new();
    for &index in &stage.unanchored {
        let site = &stage.sites[index];
        if meter.is_stopped(site.transition) {
            continue;
        }
        rows.clone_into(&mut left);
        site.keep_tied(frame, &mut left);
        site.guard.iter().for_each(|&guard| sieve.narrow(guards, guard, frame, &mut left));
        let tests = std::mem::take(&mut sieve.steps);
        let passed = sieve.list(&left);
        if meter.spend(site.transition, 1 + tests + 2 * passed.len()) {
            hits.extend(passed.iter().map(|&row| (row, index as u32)));
        }
    }
    for anchor in &stage.anchors {
        let mut hit = |site: usize, row: usize| hits.push((row as u32, site as u32));
        anchor.for_each_hit(frame, rows.to_vec(), sieve, (&stage.sites, meter), &mut hit);
    }
}
