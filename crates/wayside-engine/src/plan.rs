//! A net made ready to run. It never changes, and all shards share it.

use std::sync::Arc;

use wayside_lang::net::{Action, History, Net, Transition};
use wayside_lang::program::{Expectation, Program};
use wayside_model::hash::combine;
use wayside_model::schema::Layout;
use wayside_model::time::Duration;
use wayside_model::vectors::Vectors;

use crate::events::{ShortChainPlan, StreamPlan, TilePlan, plan_streams, plan_tiles};

#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub vectors: Vectors,
    /// In m/s. On WGS 84, a position that needs more than this to reach is dropped.
    pub max_speed: f64,
    /// Whether to gather evidence for [`crate::Stats::speed_doubt`].
    pub checks_speed_unit: bool,
    /// Whether to keep each agent's latest event, for rules that are activated later.
    pub keeps_previous: bool,
    /// Speed, heading and the last point are always followed with this history, and serve every rule
    /// with its `max_gap` and `forget`, whenever that was activated. Otherwise each time of activation
    /// would cost every event three more trackers.
    pub standing: Option<History>,
    /// Near partners are found by tiles of this many times the reach, and not by telling every shard
    /// of every event. It costs a round, and is for shards that share no memory.
    pub tiles: Option<f64>,
    /// In metres, how far such partners may be. Tiles for farther ones would put a city on one shard.
    pub tile_reach: f64,
}

impl Default for Options {
    fn default() -> Options {
        Options {
            vectors: Vectors::fastest(),
            max_speed: 350.0,
            checks_speed_unit: false,
            keeps_previous: false,
            standing: None,
            tiles: None,
            tile_reach: 1000.0,
        }
    }
}

pub struct Plan {
    pub(crate) net: Net,
    pub(crate) options: Options,
    /// The first is the input's.
    pub(crate) streams: Vec<StreamPlan>,
    /// If there are any, their round comes between the net's first and second.
    pub(crate) tiles: Vec<TilePlan>,
    /// For each transition, those that take its tokens, and as which input.
    pub(crate) readers: Vec<Vec<(usize, usize)>>,
    /// For each transition, the position of the first rule that it serves.
    pub(crate) rule_of: Vec<u32>,
    /// By transition: a stream fires it, as for a run, and leaves its tokens as its first input.
    pub(crate) is_streamed: Vec<bool>,
    /// Each counted probe's position, and the transition whose tokens it counts.
    pub(crate) counters: Vec<(u32, usize)>,
    pub(crate) expectations: Vec<Expectation>,
    /// How long cleaning remembers an agent.
    pub(crate) forget: Duration,
    /// The net's.
    pub(crate) net_rounds: usize,
}

impl Plan {
    pub fn new(program: &Program, options: Options) -> Arc<Plan> {
        Plan::of_net(Net::of(program), program, program.layout(), options)
    }

    /// For a net whose rules were activated at different times, or a layout with more columns than
    /// they read.
    pub fn of_net(net: Net, program: &Program, layout: Layout, options: Options) -> Arc<Plan> {
        let expectations = program.expectations.iter().map(|it| it.0.clone()).collect();
        Arc::new(Plan { expectations, ..Plan::build(net, layout, program.forget, options) })
    }

    /// For the rules of several programs. Cleaning remembers an agent for `forget`.
    pub fn shared(net: Net, layout: Layout, forget: Duration, options: Options) -> Arc<Plan> {
        Arc::new(Plan::build(net, layout, forget, options))
    }

    fn build(net: Net, layout: Layout, forget: Duration, options: Options) -> Plan {
        let count = net.transitions.len();
        let (mut readers, mut rule_of) = (vec![Vec::new(); count], vec![u32::MAX; count]);
        for (index, transition) in net.transitions.iter().enumerate().rev() {
            if let Action::End(end) = &transition.action {
                rule_of[index] = end.position;
            }
            for (port, &input) in transition.inputs.iter().enumerate() {
                rule_of[input] = rule_of[input].min(rule_of[index]);
                readers[input].push((index, port));
            }
        }
        let mut streams = plan_streams(&net, &readers, &layout, options.standing);
        let tiles = options
            .tiles
            .map_or(Vec::new(), |reaches| plan_tiles(&mut streams, reaches, options.tile_reach));
        let is_short_chain = |it| ShortChainPlan::of(&net, it).is_some();
        let is_streamed = Vec::from_iter(
            (0..count).map(|it| is_short_chain(it) || net.transitions[it].action.run().is_some()),
        );
        for list in &mut readers {
            list.retain(|&(reader, _)| !is_streamed[reader]);
        }
        let net_rounds = net.transitions.iter().map(|it| it.round + 1).max().unwrap_or(1);
        let expectations = Vec::new();
        let counters =
            net.transitions.iter().filter_map(|it| Some((it.counted()?, it.inputs[0]))).collect();
        Plan {
            net,
            options,
            streams,
            tiles,
            readers,
            rule_of,
            is_streamed,
            counters,
            expectations,
            forget,
            net_rounds,
        }
    }

    /// How many transitions and trackers it has. A meter numbers them in that order.
    pub(crate) fn nodes(&self) -> usize {
        self.net.transitions.len() + self.streams.iter().map(StreamPlan::trackers).sum::<usize>()
    }

    /// By node, those that it cannot work without.
    pub(crate) fn needs(&self) -> Vec<Vec<u32>> {
        let inputs = |it: &Transition| Vec::from_iter(it.inputs.iter().map(|&it| it as u32));
        let mut needs = Vec::from_iter(self.net.transitions.iter().map(inputs));
        needs.resize(self.nodes(), Vec::new());
        for (transition, tracker) in self.streams.iter().flat_map(StreamPlan::tracker_uses) {
            needs[transition].push(tracker as u32);
        }
        needs
    }

    /// The same for plans of the same rules, zones and tables.
    pub fn digest(&self) -> u64 {
        self.net.transitions.iter().map(|it| it.id as u64).fold(0, combine)
    }

    /// The columns that batches must have.
    pub fn layout(&self) -> Arc<Layout> {
        self.streams[0].layout.clone()
    }

    /// How many rounds an epoch has. With one, shards never wait for each other.
    pub fn rounds(&self) -> usize {
        self.net_rounds + usize::from(!self.tiles.is_empty())
    }
}
