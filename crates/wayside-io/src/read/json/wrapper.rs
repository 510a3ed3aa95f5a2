//! Finds the array of records inside an object, as in `{"updated": 1, "vehicles": [{...}]}`.

use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use crate::read::jsonl::flatten;
use crate::read::names::{Name, Rank};
use crate::read::options::{ReadOptions, Role};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Wrapper {
    /// The keys that lead to the records. Empty if nothing is around them but an array.
    pub path: Vec<String>,
    /// The dotted paths of the id or the time, where only the wrapper has one.
    pub inherited: Vec<String>,
    /// The keys that give a record's id, time and place, each in quotes. They tell the same records
    /// in another array.
    pub marks: Vec<String>,
    pub has_own_time: bool,
}

/// What the start of a document shows. It outlasts the error with which a cut document ends.
#[derive(Default)]
struct Survey {
    path: Vec<String>,
    /// The dotted paths of the values outside any array.
    outer: Vec<String>,
    arrays: Vec<Array>,
}

struct Array {
    path: Vec<String>,
    /// The names in its first item.
    names: Vec<String>,
    /// How many of the outer values came before it.
    outer_before: usize,
}

impl Wrapper {
    /// An object that has an id and a time of its own is a record, whatever arrays it holds, unless
    /// their name says that they hold agents.
    pub fn find(head: &str, options: &ReadOptions) -> Option<Wrapper> {
        let start = head.trim_start();
        let mut values =
            serde_json::Deserializer::from_str(start.strip_prefix('[').unwrap_or(start));
        loop {
            let mut survey = Survey::default();
            let is_whole = (&mut survey).deserialize(&mut values).is_ok();
            // The first polls of a day may find nobody.
            let is_hollow =
                !survey.arrays.is_empty() && survey.arrays.iter().all(|it| it.names.is_empty());
            let is_record = [Role::Id, Role::Lat, Role::Y]
                .iter()
                .any(|&role| survey.outer.iter().any(|it| plays(it, role, options)));
            if !is_whole || !is_hollow || is_record {
                return Wrapper::of(survey, options);
            }
        }
    }

    fn of(survey: Survey, options: &ReadOptions) -> Option<Wrapper> {
        let has = |names: &[String], role| names.iter().any(|name| plays(name, role, options));
        let has_place = |names: &[String]| has(names, Role::Lat) || has(names, Role::Y);
        let has_time = |names: &[String]| has(names, Role::Time) || has(names, Role::End);
        let is_event = |names: &[String]| has(names, Role::Id) && has_time(names);
        let Survey { outer, arrays, .. } = survey;
        let of = |test: &dyn Fn(&Array) -> bool| arrays.iter().find(|it| test(it));
        let features = of(&|it| it.path == ["features"] && !has_place(&outer));
        let others = || {
            let found = of(&|it| has_place(&it.names) && has_time(&it.names))
                .or_else(|| of(&|it| has_place(&it.names) || is_event(&it.names)))?;
            let holds_agents =
                is_event(&found.names) && Name::new(&found.path.join(".")).is_about_agents();
            (!has_place(&outer) && (holds_agents || !is_event(&outer))).then_some(found)
        };
        let array = features.or_else(others)?;
        let lacked = [Role::Id, Role::Time].into_iter().filter(|&role| !has(&array.names, role));
        let before = &outer[..array.outer_before];
        let inherited = lacked.flat_map(|role| {
            let is_named = move |name: &String| plays(&format!("outer.{name}"), role, options);
            before.iter().filter(move |name| is_named(name) || plays(name, role, options))
        });
        let marks = [Role::Id, Role::Time, Role::Lat, Role::Y].into_iter().filter_map(|role| {
            let name = array.names.iter().find(|name| plays(name, role, options))?;
            Some(format!("\"{}\"", name.strip_suffix(".1").unwrap_or(name).rsplit('.').next()?))
        });
        Some(Wrapper {
            path: array.path.clone(),
            inherited: inherited.cloned().collect(),
            marks: marks.collect(),
            has_own_time: has_time(&array.names),
        })
    }

    pub fn is_geojson(&self) -> bool {
        self.path == ["features"]
    }
}

fn plays(name: &str, role: Role, options: &ReadOptions) -> bool {
    match options.column(role) {
        Some(said) => said.split('+').any(|it| it.trim().eq_ignore_ascii_case(name)),
        None => Name::new(name).fit(role).is_some_and(|fit| fit.rank < Rank::Foreign),
    }
}

impl<'de> DeserializeSeed<'de> for &mut Survey {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

macro_rules! visit_scalars {
    ($($method:ident($($value:ty)?)),*) => {$(
        fn $method<E>(self $(, _: $value)?) -> Result<(), E> {
            self.outer.push(self.path.join("."));
            Ok(())
        }
    )*};
}

impl<'de> Visitor<'de> for &mut Survey {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    visit_scalars!(
        visit_bool(bool),
        visit_i64(i64),
        visit_u64(u64),
        visit_f64(f64),
        visit_str(&str),
        visit_unit()
    );

    fn visit_map<M: MapAccess<'de>>(self, mut members: M) -> Result<(), M::Error> {
        while let Some(key) = members.next_key()? {
            self.path.push(key);
            members.next_value_seed(&mut *self)?;
            self.path.pop();
        }
        Ok(())
    }

    fn visit_seq<S: SeqAccess<'de>>(self, mut items: S) -> Result<(), S::Error> {
        let first = items.next_element::<&RawValue>()?;
        let mut names = Vec::new();
        let first = first.map_or("", RawValue::get);
        if flatten(first, &mut String::new(), &mut |name, _| names.push(name.into())).is_err() {
            // It may be a position, whose items have these names.
            self.outer.push(format!("{}.1", self.path.join(".")));
        }
        self.arrays.push(Array { path: self.path.clone(), names, outer_before: self.outer.len() });
        while !first.is_empty() && items.next_element::<&RawValue>()?.is_some() {}
        Ok(())
    }
}
