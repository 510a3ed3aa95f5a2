//! Has every process plan the same net, before any hand goes over to it.

use std::collections::BTreeMap;
use std::fs::File;
use std::sync::{Arc, Mutex};

use serde::{Deserialize, Serialize};
use wayside_engine::Budget;
use wayside_model::time::Time;

use super::Crew;
use super::calls::Question;
use crate::RunError;
use crate::cluster::link::lock;
use crate::cluster::start::tiles_for;
use crate::live::blueprint::Resident;
use crate::live::{Blueprint, Compiled, Form, Order, Subscription};

/// An order, with its rules as text.
#[derive(Serialize, Deserialize)]
pub struct Sketch {
    stream: u64,
    number: u64,
    form: Form,
    residents: Vec<(Subscription, Time, Budget)>,
}

/// By stream and number: the net that runs, and those that may follow it.
#[derive(Default)]
pub struct Plans(Mutex<BTreeMap<(u64, u64), Arc<Blueprint>>>);

impl Plans {
    /// Gives one to be adopted, and forgets those before it.
    pub fn take_up(&self, stream: u64, number: u64) -> Option<Arc<Blueprint>> {
        let mut all = lock(&self.0);
        all.retain(|key, _| key.0 != stream || key.1 >= number);
        all.get(&(stream, number)).cloned()
    }

    fn newest(&self, stream: u64) -> Option<Arc<Blueprint>> {
        lock(&self.0).range((stream, 0)..=(stream, u64::MAX)).next_back().map(|it| it.1.clone())
    }
}

impl Crew {
    /// Before rules are taken, since a process that cannot compile them would stop their stream.
    pub fn check_uploads(&self, compiled: &Compiled) -> Result<(), RunError> {
        let question =
            Question::Uploads(compiled.uploads().iter().map(|it| it.1.clone()).collect());
        for process in (1..self.processes()).filter(|_| !compiled.uploads().is_empty()) {
            self.call::<Result<(), String>>(process, &question)?.map_err(|why| {
                RunError::Cluster {
                    status: 1,
                    message: format!("process {process} cannot read an upload: {why}"),
                }
            })?;
        }
        Ok(())
    }

    pub(super) fn open_uploads(&self, files: &[String]) -> Result<(), String> {
        let open = |file| File::open(self.shared.uploads.join(file)).map(drop);
        files.iter().try_for_each(open).map_err(|why| why.to_string())
    }

    pub(super) fn plan_everywhere(&self, stream: u64, order: Order) -> Result<Blueprint, RunError> {
        let text = |it: &Resident| (it.compiled.subscription.clone(), it.activated, it.budget);
        let residents = order.residents.iter().map(text).collect();
        let question =
            &Question::Plan(Sketch { stream, number: order.number, form: order.form, residents });
        std::thread::scope(|scope| {
            let ask =
                |process| scope.spawn(move || self.call::<Result<u64, String>>(process, question));
            let asked = Vec::from_iter((1..self.processes()).map(ask));
            let blueprint = self.plan_and_keep(stream, order);
            for (answer, process) in asked.into_iter().zip(1..) {
                let why = match answer.join().map_err(|_| self.cluster.ending())?? {
                    Ok(digest) if digest == blueprint.plan.digest() => continue,
                    Ok(_) => {
                        "makes another net of the same rules; run the same build on all".into()
                    }
                    Err(why) => why,
                };
                return Err(RunError::Cluster {
                    status: 2,
                    message: format!("process {process} {why}"),
                });
            }
            Ok(Blueprint::clone(&blueprint))
        })
    }

    fn plan_and_keep(&self, stream: u64, order: Order) -> Arc<Blueprint> {
        let blueprint = Arc::new(order.plan_here(tiles_for(self.workers())));
        lock(&self.plans.0).insert((stream, blueprint.number), blueprint.clone());
        blueprint
    }

    /// Gives the net's digest. An error says nothing of the rules, which are one user's.
    pub(super) fn plan_from(&self, sketch: &Sketch) -> Result<u64, String> {
        let &Sketch { stream, number, form, .. } = sketch;
        let newest = self.plans.newest(stream);
        let resident = |&(ref subscription, activated, budget): &(Subscription, Time, Budget)| {
            let known = newest
                .as_ref()
                .and_then(|it| Some(&it.residents[it.position(subscription.number)?]));
            let compiled = match known.filter(|it| it.compiled.subscription == *subscription) {
                Some(known) => known.compiled.clone(),
                None => subscription.compile_for(&self.shared.uploads, form).map_err(|_| {
                    format!(
                        "cannot compile subscription {}; see that it can read the uploads",
                        subscription.number
                    )
                })?,
            };
            Ok(Resident { compiled, activated, budget })
        };
        let residents = sketch.residents.iter().map(resident).collect::<Result<_, String>>()?;
        Ok(self
            .plan_and_keep(stream, Order { number, form, residents, partner: None })
            .plan
            .digest())
    }
}
