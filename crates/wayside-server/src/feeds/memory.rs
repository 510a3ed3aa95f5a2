//! What a reader would know of earlier messages, had they all been one input.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, Mutex};

use wayside_io::ReadOptions;
use wayside_model::Text;
use wayside_model::time::{Duration, Time};

use super::intake::blocking;
use super::parcel::Item;
use super::pieces::Message;
use super::reader::{Heard, read_all};
use crate::lock;

/// At least so many entries are remembered, and at most twice as many.
const REMEMBERED: usize = 200_000;

/// As `docs/v2x-input.md` states them.
const CLASS_HOLDS_FOR: Duration = Duration(600_000);
const LIGHTS_HOLD_FOR: Duration = Duration(2_000);
const LIGHTS: [&str; 4] = ["blinker_left", "blinker_right", "hazard_lights", "emergency_light"];

/// A map that forgets what has not been put for longest.
pub struct Recent<K, V> {
    newer: HashMap<K, V>,
    older: HashMap<K, V>,
}

impl<K, V> Default for Recent<K, V> {
    fn default() -> Recent<K, V> {
        Recent { newer: HashMap::new(), older: HashMap::new() }
    }
}

impl<K: Hash + Eq, V> Recent<K, V> {
    fn get(&self, key: &K) -> Option<&V> {
        self.newer.get(key).or_else(|| self.older.get(key))
    }

    /// Gives the value before.
    pub fn put(&mut self, key: K, value: V) -> Option<V> {
        if self.newer.len() >= REMEMBERED {
            self.older = std::mem::take(&mut self.newer);
        }
        let older = self.older.remove(&key);
        self.newer.insert(key, value).or(older)
    }
}

#[derive(Default)]
pub struct Memory {
    /// By vehicle and column, what only some of its V2X messages say, and when one did.
    seldom: Recent<(Text, &'static str), (Text, Time)>,
    /// By NMEA receiver, its last fix and the type of the sentence that began it.
    fixes: Recent<Text, (Time, Text)>,
}

/// Gives their events in the order of the messages.
pub async fn read(
    memory: &Arc<Mutex<Memory>>,
    messages: Vec<Message>,
    options: ReadOptions,
) -> Result<(Vec<Item>, Heard), String> {
    let memory = memory.clone();
    blocking(move || {
        let mut reading = read_all(&messages, &options);
        lock(&memory).complete(&mut reading.items);
        reading.sum_up(messages.len())
    })
    .await
}

impl Memory {
    pub fn complete(&mut self, items: &mut Vec<Item>) {
        items.retain_mut(|item| {
            match item.field("message").map(Text::as_str) {
                Some("BSM") => {
                    self.recall_kind(item, !item.sent.event.kind.is_empty(), CLASS_HOLDS_FOR)
                }
                Some("CAM") => self.recall_lights(item),
                _ => {}
            }
            !self.is_rest_of_fix(item)
        });
    }

    /// Notes what was `said`, or else gives what was said lately.
    fn recall(
        &mut self,
        item: &Item,
        column: &'static str,
        said: Option<&Text>,
        holds_for: Duration,
    ) -> Option<Text> {
        let key = (item.sent.event.id.clone(), column);
        if let Some(said) = said {
            self.seldom.put(key, (said.clone(), item.time()));
            return None;
        }
        let (value, when) = self.seldom.get(&key)?;
        ((item.time() - *when).0.abs() <= holds_for.0).then(|| value.clone())
    }

    fn recall_kind(&mut self, item: &mut Item, is_said: bool, holds_for: Duration) {
        if let Some(kind) =
            self.recall(item, "kind", is_said.then_some(&item.sent.event.kind), holds_for)
        {
            item.set_field("kind", kind.clone());
            item.sent.event.kind = kind;
        }
    }

    fn recall_lights(&mut self, item: &mut Item) {
        // The role, which can make it an emergency vehicle, comes with the blinkers.
        self.recall_kind(item, item.field(LIGHTS[0]).is_some(), LIGHTS_HOLD_FOR);
        for column in LIGHTS {
            if let Some(light) = self.recall(item, column, item.field(column), LIGHTS_HOLD_FOR) {
                item.set_field(column, light);
            }
        }
    }

    /// The sentences of one fix may be read apart, and it must still give one event.
    fn is_rest_of_fix(&mut self, item: &Item) -> bool {
        let tagged = item.sent.record.strip_prefix('\\').and_then(|it| it.split_once("\\$"));
        let Some((_, sentence)) = tagged else { return false };
        let (id, address) = (&item.sent.event.id, sentence.split(',').next().unwrap_or_default());
        // A receiver that counts whole seconds may begin several fixes in each.
        if self.fixes.get(id).is_some_and(|(time, first)| *time == item.time() && first != address)
        {
            return true;
        }
        self.fixes.put(id.clone(), (item.time(), address.into()));
        false
    }
}
