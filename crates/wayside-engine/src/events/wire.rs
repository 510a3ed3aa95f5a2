//! How the long lists of [`super::Sightings`] travel between processes.

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use wayside_model::id::IdKey;
use wayside_model::location::Point;
use wayside_model::terse::Terse;
use wayside_model::terse::Word::{Number, Whole};
use wayside_model::time::{Duration, Time};

use super::watch::{Pose, Sighting};

pub fn put_list<S: Serializer>(list: &[Sighting], to: S) -> Result<S::Ok, S::Error> {
    let kinds = [Whole, Whole, Number, Number, Number, Number, Number, Number];
    let row = |&Sighting { at, silence, pose: Pose { point, speed, heading, size } }: &Sighting| {
        let [x, y, speed, heading, length, width] =
            [point.x, point.y, speed, heading, size.0, size.1].map(f64::to_bits);
        [at.0 as u64, silence.0 as u64, x, y, speed, heading, length, width]
    };
    Terse::of(list, kinds, row).serialize(to)
}

pub fn take_list<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<Sighting>, D::Error> {
    Ok(Terse::<8, &[u8]>::deserialize(from)?.to_vec(|[at, silence, pose @ ..]| {
        let [x, y, speed, heading, length, width] = pose.map(f64::from_bits);
        let pose = Pose { point: Point { x, y }, speed, heading, size: (length, width) };
        Sighting { at: Time(at as i64), silence: Duration(silence as i64), pose }
    }))
}

pub fn put_slots<S: Serializer>(slots: &[u32], to: S) -> Result<S::Ok, S::Error> {
    Terse::of(slots, [Whole], |&slot| [slot.into()]).serialize(to)
}

pub fn take_slots<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<u32>, D::Error> {
    Ok(Terse::<1, &[u8]>::deserialize(from)?.to_vec(|[slot]| slot as u32))
}

pub fn put_keys<S: Serializer>(keys: &[IdKey], to: S) -> Result<S::Ok, S::Error> {
    Terse::of(keys, [Whole; 2], |key| key.to_words()).serialize(to)
}

pub fn take_keys<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<IdKey>, D::Error> {
    Ok(Terse::<2, &[u8]>::deserialize(from)?.to_vec(IdKey::of_words))
}
