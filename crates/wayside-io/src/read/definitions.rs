//! What an input that holds no events says about those that do.

use super::sumo::VehicleTypes;
use crate::ReadError;

#[derive(Clone, Debug, Default)]
pub struct Definitions {
    pub(crate) vehicle_types: VehicleTypes,
}

impl Definitions {
    /// Adds those of the input called `name`. Fails if they contradict these.
    pub fn merge(&mut self, more: Definitions, name: &str) -> Result<(), ReadError> {
        let merged = self.vehicle_types.merge(more.vehicle_types);
        merged.map_err(|why| ReadError::not_understood(name, why))
    }

    /// The error for an input of definitions that no other input uses.
    pub fn unused(name: &str) -> ReadError {
        let message = "it is a SUMO route or additional file, which gives vehicle types and no \
            events; name the simulation's `--fcd-output` beside it";
        ReadError::not_understood(name, message)
    }
}
