//! One net for all of a stream's subscriptions. A large one takes long to plan, so another thread
//! can do that while the old one runs.

use std::collections::BTreeSet;
use std::sync::Arc;

use wayside_engine::{Budget, Meter, Options, Plan, Tenant};
use wayside_lang::net::{History, Net};
use wayside_model::matches::Match;
use wayside_model::time::Time;

use super::entry::Form;
use super::subscription::{Compiled, Found};
use crate::RunError;

/// In metres. A search by tile looks round every agent, whatever else a rule asks of its lead. Over a
/// longer reach, that would cost a choosy rule far more than it does on one shard.
const TILE_REACH: f64 = 300.0;

#[derive(Clone)]
pub struct Resident {
    pub compiled: Arc<Compiled>,
    /// Rules share state only with those that have the same.
    pub activated: Time,
    pub budget: Budget,
}

impl Resident {
    pub fn number(&self) -> u64 {
        self.compiled.number()
    }

    pub fn is(&self, other: &Resident) -> bool {
        Arc::ptr_eq(&self.compiled, &other.compiled)
            && (self.activated, self.budget) == (other.activated, other.budget)
    }
}

/// Plans a net in all the processes of a cluster.
pub type Partner = Arc<dyn Fn(Order) -> Result<Blueprint, RunError> + Send + Sync>;

/// What a net is to have.
pub struct Order {
    /// Later orders have higher ones.
    pub(crate) number: u64,
    pub(crate) form: Form,
    /// By number.
    pub(crate) residents: Vec<Resident>,
    pub(crate) partner: Option<Partner>,
}

#[derive(Clone)]
pub struct Blueprint {
    /// Its order's.
    pub(crate) number: u64,
    pub(crate) plan: Arc<Plan>,
    /// With a tenant for each resident, and nothing spent.
    pub(crate) meter: Arc<Meter>,
    pub(crate) residents: Vec<Resident>,
    /// The residents', together, so that a search stays in the cache.
    numbers: Vec<u64>,
    /// By a rule's position in the net: that of its resident, and its own there.
    pub(super) owners: Vec<(u32, u32)>,
}

impl Order {
    pub fn plan(mut self) -> Result<Blueprint, RunError> {
        match self.partner.take() {
            Some(partner) => partner(self),
            None => Ok(self.plan_here(None)),
        }
    }

    pub(crate) fn plan_here(self, tiles: Option<f64>) -> Blueprint {
        let Order { number, form, residents, .. } = self;
        let (mut rules, mut owners, mut fields) = (Vec::new(), Vec::new(), BTreeSet::new());
        for (Resident { compiled, activated, .. }, resident) in residents.iter().zip(0..) {
            rules.extend(compiled.program.rules.iter().map(|rule| (rule.clone(), *activated)));
            owners.extend((0..compiled.rules() as u32).map(|rule| (resident, rule)));
            fields.extend(compiled.program.layout().fields);
        }
        let usual = History::usual();
        let options = Options {
            keeps_previous: true,
            standing: Some(usual),
            tiles,
            tile_reach: TILE_REACH,
            ..Options::default()
        };
        let (net, layout) = (Net::new(&rules, form.intervals), form.layout(Vec::from_iter(fields)));
        let plan = Plan::shared(net, layout, usual.forget, options);
        let tenant = |it: &Resident| Tenant { rules: it.compiled.rules(), budget: it.budget };
        let meter = Meter::new(&plan, &Vec::from_iter(residents.iter().map(tenant))).into();
        let numbers = residents.iter().map(Resident::number).collect();
        Blueprint { number, plan, meter, residents, numbers, owners }
    }
}

impl Blueprint {
    pub(crate) fn position(&self, number: u64) -> Option<usize> {
        self.numbers.binary_search(&number).ok()
    }

    pub(super) fn found(&self, found: Match) -> Found {
        let (resident, rule) = self.owners[found.rule as usize];
        self.residents[resident as usize].compiled.found(&Match { rule, ..found })
    }
}
