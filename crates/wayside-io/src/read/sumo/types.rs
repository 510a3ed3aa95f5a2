//! The `vType`s of route and additional files, which give an agent its kind and size.

use std::collections::BTreeMap;

use wayside_model::number::parse_number;
use wayside_model::suggest::quote;

use super::classes::{CAR, Class};
use crate::read::recognise::Found;
use crate::read::xml::{Piece, Xml};
use crate::{Definitions, ReadError, ReadOptions};

/// Each type's class, with the size that the type gives it.
#[derive(Clone, Debug, Default)]
pub struct VehicleTypes(BTreeMap<String, Class>);

impl VehicleTypes {
    /// A type that was changed for one vehicle is called `TYPE@VEHICLE`.
    pub(super) fn get(&self, id: &str) -> Option<Class> {
        let exactly = |id| self.0.get(id).copied().or_else(|| Class::of_built_in_type(id));
        exactly(id).or_else(|| exactly(id.split_once('@')?.0))
    }

    pub fn merge(&mut self, more: VehicleTypes) -> Result<(), String> {
        more.0.into_iter().try_for_each(|(id, class)| self.define(id, class))
    }

    fn define(&mut self, id: String, class: Class) -> Result<(), String> {
        if self.0.get(&id).is_some_and(|known| *known != class) {
            let id = quote(&id);
            return Err(format!("the type {id} is already defined, with another class or size"));
        }
        self.0.insert(id, class);
        Ok(())
    }

    fn read(&mut self, xml: &Xml) -> Result<(), String> {
        let [id, class, length, width, base] =
            xml.values(["id", "vClass", "length", "width", "refId"])?;
        let id = id.ok_or("a `vType` has no id")?;
        let base = base.map(|base| {
            let unknown = || format!("{} is not defined earlier in this file", quote(&base));
            self.get(&base).ok_or_else(unknown)
        });
        let class = class.map(|name| {
            Class::named(&name).ok_or_else(|| format!("{} is not a `vClass`", quote(&name)))
        });
        let class = match (base.transpose()?, class.transpose()?) {
            (Some(base), Some(class)) => Class { length: base.length, width: base.width, ..class },
            // Even a built-in type that is defined anew is a car unless it says otherwise.
            (base, class) => base.or(class).unwrap_or(CAR),
        };
        let size = |what: &str, text: Option<String>, usual: f64| {
            let Some(text) = text else { return Ok(usual) };
            Some(parse_number(text.trim()))
                .filter(|size| size.is_finite() && *size > 0.0)
                .ok_or_else(|| format!("the {what} {} is not a number above 0", quote(&text)))
        };
        let length = size("length", length, class.length)?;
        let width = size("width", width, class.width)?;
        self.define(id, Class { length, width, ..class })
    }
}

/// Any damage stops the run, since it might hide a type. One in a `vTypeDistribution` is like any
/// other, because the output names the type that was drawn.
pub fn open_types(mut xml: Xml, _: &ReadOptions) -> Result<Found, ReadError> {
    let mut vehicle_types = VehicleTypes::default();
    loop {
        match xml.next(true)? {
            Piece::Open | Piece::Empty if xml.tag() == "vType" => {
                vehicle_types.read(&xml).map_err(|reason| xml.refuse_line(&reason))?;
            }
            Piece::Broken(reason) => return Err(xml.refuse_line(reason)),
            Piece::End => return Ok(Found::Definitions(Definitions { vehicle_types })),
            _ => {}
        }
    }
}
