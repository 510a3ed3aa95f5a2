//! Makes a rules file and a stream from a seed. Values come from small ranges, so that matches,
//! ties and borders are common.

mod conditions;
mod declarations;
mod fleet;
mod partners;
mod patterns;
mod rules;
mod stream;
mod values;
mod world;

use wayside_lang::program::Program;
use wayside_model::event::Event;
use wayside_model::schema::Schema;

pub use self::declarations::MemoryFiles;
use self::world::World;
use crate::dice::Dice;

/// In metres a second. Low enough that some ordinary steps count as jumps.
pub const MAX_SPEED: f64 = 45.0;

#[derive(Clone)]
pub struct Case {
    pub seed: u64,
    pub schema: Schema,
    pub files: MemoryFiles,
    pub declarations: Vec<String>,
    pub rules: Vec<String>,
    /// More rules for the same declarations, which neither read `rules` nor are read by them.
    pub unrelated: Vec<String>,
    pub events: Vec<Event>,
}

impl Case {
    pub fn new(seed: u64) -> Case {
        let is_traffic = seed % 10 == 7;
        let world = World::new(Dice::new(seed, 0), is_traffic);
        let (declarations, files) = world.declarations();
        let rules =
            |prefix| if is_traffic { world.traffic_rules(prefix) } else { world.rules(prefix) };
        let (rules, events, unrelated) = (rules("rule"), world.stream(), rules("other"));
        Case { seed, schema: world.schema, files, declarations, rules, unrelated, events }
    }

    pub fn text(&self) -> String {
        [&self.declarations[..], &self.rules].concat().join("\n")
    }

    /// A failure gives the rendered diagnostics.
    pub fn compile(&self) -> Result<Program, String> {
        let text = self.text();
        wayside_lang::compile(&text, &self.files, Some(&self.schema)).map_err(|diagnostics| {
            let errors = diagnostics.iter().filter(|it| it.is_error);
            errors.map(|it| it.render(&text, "generated", false) + "\n").collect()
        })
    }
}
