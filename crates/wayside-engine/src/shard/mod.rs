//! Fires the transitions of one round, for the key groups that this shard owns.

mod upkeep;

use std::mem::take;
use std::sync::Arc;

use wayside_lang::net::{Action, Transition};
use wayside_model::hash::{KeyGroup, hash_bytes};
use wayside_model::matches::Match;
use wayside_model::time::Time;

use crate::epoch::{Epoch, Load, Output, Parcel, Ranked, Relayed};
use crate::events::{Context, Share, Sightings, Stream, StreamPlan, Tiles};
use crate::mask::{self, Mask};
use crate::meter::{Meter, TOKEN_STEPS, Tab};
use crate::places::{self, Ending, Moment, State};
use crate::plan::Plan;
use crate::stats::Stats;
use crate::token::{Token, key_group};

pub struct Shard {
    plan: Arc<Plan>,
    share: Share,
    seal: Time,
    arrived: u64,
    streams: Vec<Stream>,
    tiles: Vec<Tiles>,
    /// By stream.
    relayed: Vec<Vec<Relayed>>,
    marking: Marking,
    /// By transition, what each shard's watch has seen in this epoch.
    sightings: Vec<Vec<Arc<Sightings>>>,
    /// By transition.
    states: Vec<Option<Box<State>>>,
    stats: Stats,
    pub meter: Meter,
}

/// The tokens that transitions have yet to take.
pub(crate) struct Marking {
    /// By transition and input.
    tokens: Vec<Vec<Vec<Token>>>,
    /// By round, the transitions that have tokens or deadlines. The others cost nothing.
    enabled: Vec<Mask>,
    rounds: Vec<usize>,
    /// By transition, the tokens of this round that were only counted.
    pub counts: Vec<u64>,
}

impl Marking {
    #[inline]
    pub fn input(&mut self, transition: usize, port: usize) -> &mut Vec<Token> {
        mask::set(&mut self.enabled[self.rounds[transition]], transition);
        &mut self.tokens[transition][port]
    }

    fn put(&mut self, transition: usize, port: usize, mut tokens: Vec<Token>) {
        match self.input(transition, port) {
            waiting if waiting.is_empty() => *waiting = tokens,
            waiting => waiting.append(&mut tokens),
        }
    }
}

/// Guards work on masks, and take no tokens.
fn ports(transition: &Transition) -> usize {
    match transition.action {
        Action::Test(..) | Action::Series | Action::Parallel | Action::Choice => 0,
        _ => transition.inputs.len(),
    }
}

impl Shard {
    /// Shard `index` of `count`, which is at most [`wayside_model::hash::KEY_GROUPS`].
    pub fn new(plan: Arc<Plan>, index: usize, count: usize) -> Shard {
        let transitions = &plan.net.transitions;
        let marking = Marking {
            tokens: transitions.iter().map(|it| vec![Vec::new(); ports(it)]).collect(),
            enabled: vec![vec![0; transitions.len().div_ceil(64)]; plan.net_rounds],
            rounds: transitions.iter().map(|it| it.round).collect(),
            counts: vec![0; if plan.counters.is_empty() { 0 } else { transitions.len() }],
        };
        let share = Share { index, count };
        let mut shard = Shard {
            share,
            tiles: plan.tiles.iter().map(|it| Tiles::new(it, &plan, share)).collect(),
            seal: Time::MIN,
            arrived: 0,
            streams: plan.streams.iter().map(|it| Stream::new(it, &plan)).collect(),
            relayed: vec![Vec::new(); plan.streams.len()],
            marking,
            sightings: vec![Vec::new(); transitions.len()],
            states: transitions
                .iter()
                .zip(&plan.is_streamed)
                .map(|(it, is_streamed)| {
                    State::new(&it.action).filter(|_| !is_streamed).map(Box::new)
                })
                .collect(),
            stats: Stats::default(),
            meter: Meter::default(),
            plan,
        };
        for index in (0..shard.states.len()).filter(|&index| shard.states[index].is_some()) {
            shard.marking.input(index, 0);
        }
        shard
    }

    /// Takes all the rounds of an epoch. Between two, `exchange` sends its parcels, and gives those that
    /// the other shards have sent it.
    pub fn run<E>(
        &mut self,
        epoch: &Epoch,
        mut exchange: impl FnMut(Vec<Parcel>) -> Result<Vec<Parcel>, E>,
    ) -> Result<Vec<Match>, E> {
        let (mut output, mut arrived) = (self.step(epoch, 0, Vec::new()), Vec::new());
        for round in 1..self.plan.rounds() {
            arrived.extend(exchange(take(&mut output.parcels))?);
            let due = arrived.extract_if(.., |it| it.round == round).collect();
            let Output { parcels, mut matches } = self.step(epoch, round, due);
            output.parcels = parcels;
            output.matches.append(&mut matches);
        }
        Ok(output.matches)
    }

    /// `parcels` are those for this shard and round. Only round 0 reads the epoch's events.
    pub fn step(&mut self, epoch: &Epoch, round: usize, parcels: Vec<Parcel>) -> Output {
        parcels.into_iter().for_each(|parcel| self.receive(parcel.transition, parcel.load));
        if self.tiles.is_empty() {
            return self.step_net(epoch, round);
        }
        if round == 1 {
            return self.search_tiles(epoch.seal);
        }
        let mut output = self.step_net(epoch, round.saturating_sub(1));
        let later = output.parcels.iter_mut().filter(|it| !matches!(it.load, Load::OnTiles(_)));
        later.for_each(|parcel| parcel.round += 1);
        output
    }

    fn search_tiles(&mut self, seal: Time) -> Output {
        let (plan, mut output) = (self.plan.clone(), Output::default());
        for (index, tiles) in plan.tiles.iter().enumerate() {
            for (shard, partners) in self.tiles[index].search(tiles, &plan, seal, &mut self.meter) {
                let (transition, load) = (tiles.transition, Load::Sightings(partners.into()));
                self.post(Parcel { shard, round: 2, transition, load }, &mut output);
            }
        }
        output
    }

    fn post(&mut self, parcel: Parcel, output: &mut Output) {
        if parcel.shard == self.share.index {
            self.receive(parcel.transition, parcel.load);
        } else {
            output.parcels.push(parcel);
        }
    }

    /// `round` is as the net counts them.
    fn step_net(&mut self, epoch: &Epoch, round: usize) -> Output {
        let plan = self.plan.clone();
        for tiles in &plan.tiles {
            self.sightings[tiles.transition].sort_by_key(|it| it.instant);
        }
        let moment = Moment { seal: epoch.seal, is_last: epoch.is_last };
        let mut output = Output::default();
        if round == 0 {
            let first = epoch.slices.first().and_then(|it| it.batch.ends.get(it.rows.start));
            self.meter.refill(self.seal, first.copied(), epoch.seal);
        }
        for index in 0..plan.streams.len() {
            self.run_stream(&plan, index, epoch, round, &mut output);
        }
        for word in 0..self.marking.enabled[round].len() {
            // Firing enables only later transitions.
            let mut done = 0;
            while let left @ 1.. = self.marking.enabled[round][word] & !done {
                let bit = left & left.wrapping_neg();
                let index = word * 64 + bit.trailing_zeros() as usize;
                done |= bit;
                if self.states[index].is_none() {
                    self.marking.enabled[round][word] ^= bit;
                }
                self.fire(&plan, index, moment, &mut output);
            }
        }
        for &(rule, step) in &plan.counters {
            *self.stats.counted.entry(rule).or_default() += self.marking.counts[step];
        }
        self.marking.counts.fill(0);
        if round + 1 == plan.net_rounds {
            plan.streams
                .iter()
                .flat_map(StreamPlan::watched)
                .for_each(|watch| self.sightings[watch].clear());
            self.seal = epoch.seal;
            if self.meter.settle_all() {
                self.meter.check_state(&self.weigh());
            }
        }
        output
    }

    fn run_stream(
        &mut self,
        plan: &Plan,
        index: usize,
        epoch: &Epoch,
        round: usize,
        output: &mut Output,
    ) {
        let (stream, stream_plan) = (&mut self.streams[index], &plan.streams[index]);
        let (marking, sightings, matches) =
            (&mut self.marking, &self.sightings[..], &mut output.matches);
        let context = &mut Context {
            plan,
            share: self.share,
            marking,
            sightings,
            matches,
            meter: &mut self.meter,
        };
        if (index, round) == (0, 0) {
            let events = Ranked::new(epoch, self.arrived);
            stream.take_input(&events, context, &mut self.stats);
            // Where ranks are given, each shard has other events, and snapshots must agree.
            if epoch.slices.iter().all(|it| it.batch.ranks.is_empty()) {
                self.arrived = events.arrived;
            }
        } else if round == stream_plan.round {
            stream.take_matches(stream_plan, take(&mut self.relayed[index]), context);
        }
        stream.end_round(
            stream_plan,
            round,
            Moment { seal: epoch.seal, is_last: epoch.is_last },
            context,
        );
        if round != stream_plan.round {
            return;
        }
        let mut sightings = stream.take_sightings(stream_plan, self.share);
        let changes = stream.take_changes(stream_plan, epoch.seal).into_iter();
        for (index, tiles) in plan.tiles.iter().enumerate() {
            for (transition, all) in sightings.extract_if(.., |it| it.0 == tiles.transition) {
                let parts = self.tiles[index].deal(tiles, &all).into_iter().enumerate();
                for (shard, part) in parts.filter(|it| !it.1.list.is_empty()) {
                    let load = Load::OnTiles(part.into());
                    self.post(Parcel { shard, round: 1, transition, load }, output);
                }
            }
        }
        let loads = sightings
            .into_iter()
            .map(|(transition, it)| (transition, Load::Sightings(Arc::new(it))))
            .chain(changes.map(|(transition, it)| (transition, Load::Changes(Arc::new(it)))));
        for (transition, load) in loads {
            let others = (0..self.share.count).filter(|&shard| shard != self.share.index);
            let parcel = |shard| Parcel { shard, round: round + 1, transition, load: load.clone() };
            output.parcels.extend(others.map(parcel));
            self.receive(transition, load);
        }
    }

    fn fire(&mut self, plan: &Plan, index: usize, moment: Moment, output: &mut Output) {
        let transition = &plan.net.transitions[index];
        let inputs = &mut self.marking.tokens[index];
        if self.meter.is_on() {
            let each = TOKEN_STEPS / if self.states[index].is_some() { 1 } else { 3 };
            if !self.meter.spend(index, each * inputs.iter().map(Vec::len).sum::<usize>()) {
                return inputs.iter_mut().for_each(|tokens| *tokens = Vec::new());
            }
        }

        let tokens = match (&transition.action, &mut self.states[index]) {
            (action, Some(state)) => {
                let (tokens, losses) =
                    state.fire(action, inputs, moment, &mut Tab(&mut self.meter, index));
                for (counts, lost) in [
                    (&mut self.stats.overflows, losses.dropped),
                    (&mut self.stats.abandoned, losses.abandoned),
                ] {
                    if lost > 0 {
                        *counts.entry(plan.rule_of[index]).or_default() += lost;
                    }
                }
                tokens
            }
            (Action::End(end), _) if end.is_counted => {
                *self.stats.counted.entry(end.position).or_default() +=
                    take(&mut inputs[0]).len() as u64;
                return;
            }
            (Action::End(end), _) if end.is_hidden => take(&mut inputs[0]),
            (Action::End(end), _) if plan.readers[index].is_empty() => {
                output.matches.extend(
                    take(&mut inputs[0])
                        .into_iter()
                        .map(|it| places::to_match(Ending::of(end), it)),
                );
                return;
            }
            (Action::End(end), _) => {
                output.matches.extend(
                    inputs[0].iter().map(|it| places::to_match(Ending::of(end), it.clone())),
                );
                take(&mut inputs[0])
            }
            (Action::Relay, _) => {
                let tokens = take(&mut inputs[0]);
                return self.relay(plan, index, tokens, output);
            }
            (action, None) => places::fire_at_once(action, inputs),
        };
        if let (Some((&last, others)), false) =
            (plan.readers[index].split_last(), tokens.is_empty())
        {
            for &reader in others {
                if self.meter.spend(reader.0, TOKEN_STEPS / 3 * tokens.len()) {
                    self.pass_on(plan, transition, reader, tokens.clone(), output);
                }
            }
            self.pass_on(plan, transition, last, tokens, output);
        }
    }

    fn pass_on(
        &mut self,
        plan: &Plan,
        from: &Transition,
        (reader, port): (usize, usize),
        tokens: Vec<Token>,
        output: &mut Output,
    ) {
        let home = plan.net.transitions[reader].home;
        if home == from.home || self.share.count == 1 {
            return self.marking.put(reader, port, tokens);
        }
        let load = |tokens| Load::Tokens { port, tokens };
        self.send(reader, tokens, |token| key_group(home, &token.binding), load, output);
    }

    fn relay(&mut self, plan: &Plan, index: usize, tokens: Vec<Token>, output: &mut Output) {
        let source = &plan.net.transitions[plan.net.transitions[index].inputs[0]];
        if let (Action::End(end), Some(&(place, _))) = (&source.action, plan.readers[index].first())
        {
            let group = |it: &Relayed| KeyGroup::of(hash_bytes(it.event.id.as_bytes()));
            self.send(place, places::to_events(end, tokens), group, Load::Events, output);
        }
    }

    fn send<T>(
        &mut self,
        transition: usize,
        items: Vec<T>,
        group: impl Fn(&T) -> KeyGroup,
        pack: impl Fn(Vec<T>) -> Load,
        output: &mut Output,
    ) {
        let mut by_shard: Vec<Vec<T>> = (0..self.share.count).map(|_| Vec::new()).collect();
        for item in items {
            by_shard[group(&item).owner(self.share.count)].push(item);
        }
        let round = self.marking.rounds[transition];
        for (shard, items) in by_shard.into_iter().enumerate().filter(|it| !it.1.is_empty()) {
            self.post(Parcel { shard, round, transition, load: pack(items) }, output);
        }
    }

    fn receive(&mut self, transition: usize, load: Load) {
        match load {
            Load::Tokens { port, tokens } => self.marking.put(transition, port, tokens),
            Load::Sightings(sightings) => self.sightings[transition].push(sightings),
            Load::OnTiles(sightings) => {
                let index = self.plan.tiles.iter().position(|it| it.transition == transition);
                index.into_iter().for_each(|it| self.tiles[it].received.push(sightings.clone()));
            }
            Load::Changes(changes) => {
                let place = self.plan.net.transitions[transition].inputs[0];
                let stream = self.plan.streams.partition_point(|stream| stream.place < place);
                self.streams[stream].receive_changes(
                    &self.plan.streams[stream],
                    transition,
                    &changes,
                );
            }
            Load::Events(events) => {
                let stream = self.plan.streams.partition_point(|stream| stream.place < transition);
                self.relayed[stream].extend(events);
            }
        }
    }
}
