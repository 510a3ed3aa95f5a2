//! How inputs are read, for telling the user.

use wayside_io::{Input, RoleColumn};

/// What some inputs have in common.
#[derive(Clone, Debug, PartialEq)]
pub struct Reading {
    pub inputs: Vec<String>,
    pub format: String,
    /// Such as "a time in epoch milliseconds".
    pub time: String,
    /// Whether times with no zone were taken as UTC.
    pub zone_is_assumed: bool,
    /// Whether the format fixes the roles and their units.
    pub has_fixed_roles: bool,
    pub roles: Vec<RoleColumn>,
    /// The other columns that rules can name.
    pub fields: Vec<String>,
}

impl Reading {
    /// Adds `input` to the reading that it shares, or as a new one.
    pub(crate) fn add(readings: &mut Vec<Reading>, input: &Input) {
        let roles = input.roles();
        let has_role = |name: &String| roles.iter().any(|it| it.column == *name);
        let columns = input.schema().columns.iter().filter(|column| !column.is_coordinate);
        let fields = columns.map(|it| it.name.clone()).filter(|name| !has_role(name)).collect();
        let new = Reading {
            inputs: vec![input.name().into()],
            format: input.describe_format(),
            time: input.describe_time(),
            zone_is_assumed: input.has_times_without_zone(),
            has_fixed_roles: input.has_fixed_roles(),
            roles,
            fields,
        };
        match readings.iter_mut().find(|it| it.way() == new.way()) {
            Some(same) => same.inputs.extend(new.inputs),
            None => readings.push(new),
        }
    }

    fn way(&self) -> (&str, &str, bool, &[RoleColumn], &[String]) {
        (&self.format, &self.time, self.zone_is_assumed, &self.roles, &self.fields)
    }
}
