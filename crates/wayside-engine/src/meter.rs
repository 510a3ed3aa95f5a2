//! Holds each account's rules to a budget of work, state and matches, within a net that all share.
//!
//! Invariant: an account pays in full for each transition that it uses, and a transition stops only
//! when nobody pays for it. So no account's rules are stopped, spared or changed by another's.
//! Nothing here reads a clock: budgets grow with the stream's own time.

use foldhash::HashMap;
use smallvec::SmallVec;
use wayside_lang::expr::Expr;
use wayside_lang::net::Action;
use wayside_model::matches::Match;
use wayside_model::time::{Duration, Time};
use wayside_model::value::Value;

use crate::budget::{Budget, EVENT_STEPS, Excess, Tenant};
use crate::plan::Plan;
use crate::token::Token;

/// Work is counted in steps. One is about as much as reading or comparing a value.
pub(crate) const TOKEN_STEPS: usize = 30;
/// Steps reach the accounts in lots, since a transition may have many.
const LOT: u64 = 1024;
/// A match counts once more for so many bytes of text in its values.
const MATCH_BYTES: usize = 1024;
/// An account that is overdrawn so often in one epoch loses all its rules.
const MOST_OVERDRAFTS: u32 = 8;

/// A transition, or after those a tracker.
#[derive(Clone, Default)]
struct Node {
    unsettled: u64,
    recent_work: u64,

    /// Each account, and how many of its running tenants use the node.
    payers: SmallVec<[(u32, u32); 2]>,
}

#[derive(Clone)]
struct Tenancy {
    account: usize,
    nodes: Vec<u32>,
    recent_matches: u64,
    is_stopped: bool,
}

#[derive(Clone)]
struct Account {
    budget: Budget,
    tenants: Vec<usize>,
    /// What is left.
    work: f64,
    /// What it began this epoch with.
    granted: f64,
    matches: f64,
    overdrafts: u32,
}

/// It is off until it is given tenants.
#[derive(Clone, Default)]
pub struct Meter {
    nodes: Vec<Node>,
    unsettled: Vec<u32>,
    tenants: Vec<Tenancy>,
    tenant_of_rule: Vec<u32>,
    accounts: Vec<Account>,
    since_fading: Duration,

    /// What the transition at work has spent on the event at hand.
    event_steps: u64,
    /// The steps until state is weighed again.
    until_weighing: u64,
    stopped: Vec<(usize, Excess)>,
}

/// A meter, and the node that is at work.
pub(crate) struct Tab<'a>(pub &'a mut Meter, pub usize);

impl Tab<'_> {
    #[inline(always)]
    pub fn spend(&mut self, steps: usize) -> bool {
        self.0.spend(self.1, steps)
    }
}

/// What evaluating it takes.
pub(crate) fn steps<L>(expr: &Expr<L>) -> usize {
    match expr {
        Expr::Apply(_, arguments) => 1 + arguments.iter().map(steps).sum::<usize>(),
        _ => 1,
    }
}

impl Meter {
    pub fn new(plan: &Plan, tenants: &[Tenant]) -> Meter {
        let mut meter = Meter { nodes: vec![Node::default(); plan.nodes()], ..Meter::default() };
        let mut positions: HashMap<u64, usize> = HashMap::default();
        for (tenant, &Tenant { rules, budget }) in tenants.iter().enumerate() {
            let account = *positions.entry(budget.account).or_insert_with(|| {
                let (work, matches) = (budget.most_work(), budget.most_matches());
                let (tenants, overdrafts) = (Vec::new(), 0);
                meter.accounts.push(Account {
                    budget,
                    tenants,
                    work,
                    granted: 0.0,
                    matches,
                    overdrafts,
                });
                meter.accounts.len() - 1
            });
            meter.accounts[account].tenants.push(tenant);
            meter.tenant_of_rule.extend(std::iter::repeat_n(tenant as u32, rules));
            let nodes = Vec::new();
            meter.tenants.push(Tenancy { account, nodes, recent_matches: 0, is_stopped: false });
        }
        for (index, transition) in plan.net.transitions.iter().enumerate() {
            if let Action::End(end) = &transition.action {
                let tenant = meter.tenant_of_rule[end.position as usize];
                meter.tenants[tenant as usize].nodes.push(index as u32);
            }
        }
        meter.share_out(plan);
        meter
    }

    /// A copy whose accounts go on from where they were in `before`, so that a change of rules refills none.
    pub fn after(&self, before: &Meter) -> Meter {
        let known = HashMap::from_iter(before.accounts.iter().map(|it| (it.budget.account, it)));
        let mut meter = self.clone();
        for account in &mut meter.accounts {
            if let Some(old) = known.get(&account.budget.account) {
                (account.work, account.matches) = (old.work, old.matches);
            }
        }
        meter
    }

    /// Gives each tenant all that leads to its ends.
    fn share_out(&mut self, plan: &Plan) {
        let (needs, mut last_user) = (plan.needs(), vec![usize::MAX; self.nodes.len()]);
        for (index, Account { tenants, .. }) in self.accounts.iter().enumerate() {
            for &tenant in tenants {
                let nodes = &mut self.tenants[tenant].nodes;
                let mut left = std::mem::take(nodes);
                while let Some(node) = left.pop() {
                    if std::mem::replace(&mut last_user[node as usize], tenant) != tenant {
                        nodes.push(node);
                        left.extend(&needs[node as usize]);
                        match &mut self.nodes[node as usize].payers[..] {
                            [.., (account, users)] if *account as usize == index => *users += 1,
                            _ => self.nodes[node as usize].payers.push((index as u32, 1)),
                        }
                    }
                }
            }
        }
    }

    #[inline(always)]
    pub(crate) fn is_on(&self) -> bool {
        !self.nodes.is_empty()
    }

    pub(crate) fn is_stopped(&self, node: usize) -> bool {
        self.nodes.get(node).is_some_and(|it| it.payers.is_empty())
    }

    /// Says whether the node may go on. One that may not can leave its state in any shape.
    #[inline(always)]
    pub(crate) fn spend(&mut self, node: usize, steps: usize) -> bool {
        !self.is_on() || self.charge(node, steps as u64)
    }

    #[inline(always)]
    pub(crate) fn begin_event(&mut self) {
        self.event_steps = 0;
    }

    /// As [`Meter::spend`], for a node that tries combinations for one event.
    #[inline(always)]
    pub(crate) fn spend_on_event(&mut self, node: usize, steps: usize) -> bool {
        !self.is_on() || self.charge_event(node, steps as u64)
    }

    #[inline(never)]
    fn charge_event(&mut self, index: usize, steps: u64) -> bool {
        let before = self.event_steps;
        self.event_steps += steps;
        if self.event_steps / EVENT_STEPS > before / EVENT_STEPS {
            for tenant in 0..self.tenants.len() {
                let Tenancy { account, nodes, is_stopped, .. } = &self.tenants[tenant];
                let most = self.accounts[*account].budget.most_for_event();
                if !is_stopped && self.event_steps >= most && nodes.contains(&(index as u32)) {
                    self.stopped.push((tenant, Excess::Event));
                    self.evict(tenant);
                }
            }
        }
        self.charge(index, steps)
    }

    #[inline(never)]
    fn charge(&mut self, index: usize, steps: u64) -> bool {
        let node = &mut self.nodes[index];
        if node.unsettled == 0 && steps > 0 {
            self.unsettled.push(index as u32);
        }
        node.unsettled += steps;
        if node.unsettled >= LOT {
            self.settle(index);
        }
        !self.nodes[index].payers.is_empty()
    }

    fn settle(&mut self, index: usize) {
        let node = &mut self.nodes[index];
        let steps = std::mem::take(&mut node.unsettled);
        node.recent_work += steps;
        self.until_weighing = self.until_weighing.saturating_sub(steps);

        for (payer, _) in node.payers.clone() {
            let account = &mut self.accounts[payer as usize];
            account.work -= steps as f64;
            if account.work < 0.0 {
                // Its other rules need something to finish the epoch with.
                account.work = account.granted.max(account.budget.most_work()) / 4.0;
                account.overdrafts += 1;
                let share = if account.overdrafts < MOST_OVERDRAFTS { 0.25 } else { f64::INFINITY };
                self.stop_costliest(payer as usize, share, Excess::Work, |nodes, tenant| {
                    tenant.nodes.iter().map(|&it| nodes[it as usize].recent_work).sum()
                });
            }
        }
    }

    /// Stops the account's costliest tenants, until they make up `share` of its cost.
    fn stop_costliest(
        &mut self,
        account: usize,
        share: f64,
        excess: Excess,
        cost: impl Fn(&[Node], &Tenancy) -> u64,
    ) {
        let running = self.accounts[account].tenants.iter().map(|&it| (it, &self.tenants[it]));
        let running = running.filter(|it| !it.1.is_stopped);
        let mut costs = Vec::from_iter(running.map(|(index, it)| (cost(&self.nodes, it), index)));
        costs.sort_unstable();
        let mut wanted = share * costs.iter().map(|it| it.0 as f64).sum::<f64>();
        while let Some((cost, index)) = costs.pop().filter(|_| wanted > 0.0) {
            wanted -= cost as f64;
            self.stopped.push((index, excess));
            self.evict(index);
        }
    }

    /// The tenant at this position gives no more matches, and what only it needs does no more work.
    pub fn evict(&mut self, tenant: usize) {
        let Tenancy { account, nodes, is_stopped, .. } = &mut self.tenants[tenant];
        if !std::mem::replace(is_stopped, true) {
            for &node in &*nodes {
                self.nodes[node as usize].payers.retain(|(payer, users)| {
                    *users -= u32::from(*payer as usize == *account);
                    *users > 0
                });
            }
        }
    }

    /// Begins an epoch from one seal to the next, or from its `first` event if there was no seal. It gets
    /// all that this time earns, so that how time is cut matters little, but no more than would fill the
    /// state's limit with tokens.
    pub fn refill(&mut self, before: Time, first: Option<Time>, seal: Time) {
        let since = if before == Time::MIN { first.unwrap_or(seal) } else { before };
        let time = (seal - since).min(Duration::MINUTE);
        for Account { budget, work, granted, matches, overdrafts, .. } in &mut self.accounts {
            let earned = |per_second: u64| per_second as f64 * time.seconds();
            let tokens = budget.state_bytes as f64 / size_of::<Token>() as f64;
            let most = budget.most_work().max(tokens * TOKEN_STEPS as f64);
            *work = most.min(work.min(budget.most_work()) + earned(budget.work_per_second));
            *matches = matches.min(budget.most_matches()) + earned(budget.matches_per_second);
            (*granted, *overdrafts) = (*work, 0);
        }
        self.since_fading = self.since_fading + time;
        if self.since_fading >= Duration::SECOND {
            self.since_fading = Duration::ZERO;
            self.nodes.iter_mut().for_each(|it| it.recent_work /= 2);
            self.tenants.iter_mut().for_each(|it| it.recent_matches /= 2);
        }
    }

    /// Ends an epoch. Says whether enough has been done since the last weighing to pay for another.
    pub(crate) fn settle_all(&mut self) -> bool {
        while let Some(node) = self.unsettled.pop() {
            self.settle(node as usize);
        }
        self.is_on() && self.until_weighing == 0
    }

    /// `bytes` are what each node holds.
    pub(crate) fn check_state(&mut self, bytes: &[usize]) {
        self.until_weighing = (50_000 + 20 * bytes.len() + bytes.iter().sum::<usize>() / 64) as u64;
        let mut held = vec![0; self.accounts.len()];
        for (node, &bytes) in self.nodes.iter().zip(bytes) {
            node.payers.iter().for_each(|it| held[it.0 as usize] += bytes as u64);
        }
        for (account, held) in held.into_iter().enumerate() {
            let share = 1.0 - self.accounts[account].budget.state_bytes as f64 / held as f64;
            if share > 0.0 {
                self.stop_costliest(account, share, Excess::State, |_, tenant| {
                    tenant.nodes.iter().map(|&it| bytes[it as usize] as u64).sum()
                });
            }
        }
    }

    /// Takes out the matches of the tenants that have been stopped, or that these now stop.
    pub fn check_matches(&mut self, matches: &mut Vec<Match>) {
        if !self.is_on() {
            return;
        }
        let mut counts = vec![0.0; self.accounts.len()];
        self.keep_running(matches);
        for found in &*matches {
            let tenant = &mut self.tenants[self.tenant_of_rule[found.rule as usize] as usize];
            let text = |it: &Value| if let Value::Text(text) = it { text.len() } else { 0 };
            let count = 1 + found.values.iter().map(text).sum::<usize>() / MATCH_BYTES;
            tenant.recent_matches += count as u64;
            counts[tenant.account] += count as f64;
        }
        for (index, count) in counts.into_iter().enumerate() {
            let account = &mut self.accounts[index];
            account.matches -= count;
            if account.matches < 0.0 {
                let share = (-account.matches / count).max(0.25);
                account.matches = account.budget.most_matches() / 4.0;
                self.stop_costliest(index, share, Excess::Matches, |_, it| it.recent_matches);
            }
        }
        self.keep_running(matches);
    }

    fn keep_running(&self, matches: &mut Vec<Match>) {
        let tenant = |it: &Match| &self.tenants[self.tenant_of_rule[it.rule as usize] as usize];
        matches.retain(|it| !tenant(it).is_stopped);
    }

    /// By their positions. Each gave all its matches before the epoch that stopped it, and no more.
    pub fn take_stopped(&mut self) -> Vec<(usize, Excess)> {
        std::mem::take(&mut self.stopped)
    }
}
