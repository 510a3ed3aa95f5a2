//! Sets up what steps with partners need: watches in their partners' streams, scenes and views.

use std::collections::BTreeMap;

use wayside_lang::content_hash;
use wayside_lang::expr::{Expr, Op};
use wayside_lang::net::History;
use wayside_lang::program::{self, freshness};
use wayside_lang::term::{Attribute, Gauge, Place, Term, Var};
use wayside_model::schema::Measure;
use wayside_model::time::Duration;

use super::{Planner, Tied};
use crate::events::reading::OfPartner;
use crate::events::scene::ScenePlan;
use crate::events::sight::{Bounds, Partners, Sight, farthest_allowed};
use crate::events::view::ViewPlan;
use crate::events::watch::{Motion, WatchPlan};

/// A stage of the current stream, and one of its scenes.
type Where = (usize, usize);

fn position_or_push<T>(
    list: &mut Vec<T>,
    is_it: impl Fn(&T) -> bool,
    new: impl FnOnce() -> T,
) -> usize {
    list.iter().position(is_it).unwrap_or_else(|| {
        list.push(new());
        list.len() - 1
    })
}

/// The term as the partner's own stream reads it, if it is about nothing else.
fn about_partner_alone(term: &Expr<Term>, var: Var) -> Option<Expr<Term>> {
    let is_its_own = |leaf: &&Term| matches!(leaf, Term::Partner(of, inner) if *of == var && inner.var().is_none());
    term.leaves()
        .iter()
        .all(is_its_own)
        .then(|| term.map_leaves(&mut |leaf| Expr::Leaf(leaf.inner().unwrap_or(leaf).clone())))
}

/// Searches whose reaches have the same scale cost about as much.
fn scale(reach: f64) -> u32 {
    (reach.max(64.0) / 64.0).log2().ceil() as u32
}

/// Gives views that differ only in their filters one that they can search together.
pub fn share_views(views: &mut Vec<ViewPlan>) {
    let mut families: BTreeMap<_, Vec<usize>> = BTreeMap::new();
    for (index, view) in views.iter().enumerate() {
        families.entry((view.fresh, scale(view.reach))).or_default().push(index);
    }
    for family in families.into_values().filter(|family| family.len() > 1) {
        let common =
            family.iter().copied().find(|&it| views[it].filter.is_none()).unwrap_or(views.len());
        if common == views.len() {
            views.push(ViewPlan { filter: None, ..views[family[0]].clone() });
        }
        for index in family {
            let ViewPlan { reach, wants_position, wants_soonest, .. } = views[index];
            views[index].common = Some(common);
            views[common].reach = views[common].reach.max(reach);
            views[common].wants_position |= wants_position;
            views[common].wants_soonest |= wants_soonest;
        }
    }
}

impl Planner<'_> {
    fn scene_plan(&mut self, (stage, scene): Where) -> &mut ScenePlan {
        &mut self.stream().stages[stage].scenes[scene]
    }

    pub(super) fn scene(&mut self, stage: usize, transition: usize, history: History) -> usize {
        let index = self.stream_at(self.net.transitions[transition].inputs[0]);
        let stream = &mut self.streams[index];
        stream.forget = stream.forget.max(history.forget);
        let new = || WatchPlan { transition, motion: None, values: Vec::new() };
        let watch =
            (index, position_or_push(&mut stream.watches, |it| it.transition == transition, new));
        let has_leads = index == self.current;
        let new = || ScenePlan {
            watch,
            history,
            has_leads,
            lead_motion: None,
            views: Vec::new(),
            keep: Duration::ZERO,
            by_cell: None,
            is_by_tile: false,
        };
        position_or_push(&mut self.stream().stages[stage].scenes, |it| it.watch == watch, new)
    }

    /// Does `plan` with the partners' stream as the current one.
    fn in_watch<T>(&mut self, at: Where, plan: impl FnOnce(&mut Self, usize, History) -> T) -> T {
        let ScenePlan { watch, history, .. } = *self.scene_plan(at);
        let leads = std::mem::replace(&mut self.current, watch.0);
        let result = plan(self, watch.1, history);
        self.current = leads;
        result
    }

    fn watched_value(&mut self, at: Where, value: &Expr<Term>) -> usize {
        self.in_watch(at, |planner, watch, history| {
            let (id, expr) = (content_hash(value), planner.expr(value, history, &[]));
            position_or_push(
                &mut planner.stream().watches[watch].values,
                |it| it.0 == id,
                || (id, expr),
            )
        })
    }

    /// Matches do not move.
    fn motion(&mut self, history: History) -> Motion {
        self.stream()
            .is_input()
            .then(|| [Measure::Speed, Measure::Heading].map(|it| self.derived(it, history)))
    }

    fn watch_motion(&mut self, at: Where) {
        self.in_watch(at, |planner, watch, history| {
            planner.stream().watches[watch].motion = planner.motion(history)
        });
    }

    fn follow_both(&mut self, at: Where) {
        self.watch_motion(at);
        let history = self.scene_plan(at).history;
        self.scene_plan(at).lead_motion = self.motion(history);
    }

    /// Takes out of `terms` those that a view settles.
    pub(super) fn partners(
        &mut self,
        var: Var,
        partners: &program::Partners,
        at: Where,
        tied: &[Tied],
        terms: &mut Vec<&Expr<Term>>,
    ) -> Partners {
        let (scene, fresh) = (self.scene_plan(at), partners.fresh);
        let history = scene.history;
        let longest = [None, Some(Duration::FOREVER)]
            .map(|silence| freshness(fresh, silence, history.max_gap));
        scene.keep = longest.into_iter().fold(scene.keep, Duration::max);
        let mut sights = Vec::new();
        for sight in &partners.sights {
            sights.push(match *sight {
                program::Sight::Id(ref id) => Sight::Id(self.expr(id, history, tied)),
                program::Sight::Every => Sight::Every,
                program::Sight::Cells(relation, grid) => {
                    if !relation.is_direction() {
                        self.scene_plan(at).by_cell = Some(grid);
                    }
                    Sight::Cells(relation, grid)
                }
                program::Sight::Within(reach) => {
                    let bounds = Bounds::of(terms, var, reach);
                    let filter: Vec<Expr<Term>> =
                        terms.iter().filter_map(|term| about_partner_alone(term, var)).collect();
                    terms.retain(|term| {
                        let is_settled = about_partner_alone(term, var).is_some()
                            || farthest_allowed(term, var).is_some();
                        partners.sights.len() > 1 || !is_settled
                    });
                    let filter = (!filter.is_empty())
                        .then(|| self.watched_value(at, &Expr::Apply(Op::And, filter)));
                    Sight::Near(self.view(at, filter, fresh, bounds), filter, bounds)
                }
            });
        }
        Partners { scene: at.1, fresh, sights }
    }

    /// Steps that ask the same of a partner, and look about as far, share one search.
    fn view(
        &mut self,
        at: Where,
        filter: Option<usize>,
        fresh: Option<Duration>,
        bounds: Bounds,
    ) -> usize {
        self.follow_both(at);
        let scale = scale(bounds.reach);
        let views = &mut self.streams[self.current].stages[at.0].scenes[at.1].views;
        let id = (self.current, at.0, at.1, content_hash(&(filter, fresh, scale)));
        let index = *self.view_by_id.entry(id).or_insert_with(|| {
            views.push(ViewPlan {
                filter,
                fresh,
                reach: 0.0,
                wants_position: false,
                wants_soonest: false,
                common: None,
            });
            views.len() - 1
        });
        let view = &mut views[index];
        view.reach = view.reach.max(bounds.reach);
        view.wants_position |= bounds.wants_position();
        view.wants_soonest |= bounds.wants_soonest();
        index
    }

    pub(super) fn of_partner(&mut self, term: &Term, at: Where) -> OfPartner {
        match (term, term.inner()) {
            (Term::Gauge(_, gauge), _) => {
                if !matches!(gauge, Gauge::Cells(..)) {
                    self.follow_both(at);
                }
                self.streams[0].needs_frequent_events |=
                    matches!(gauge, Gauge::TimeToCollision | Gauge::Sector(_));
                OfPartner::Gauge(*gauge)
            }
            (
                _,
                Some(Term::Attribute(Attribute::Measure(
                    measure @ (Measure::Speed | Measure::Heading),
                ))),
            ) => {
                self.watch_motion(at);
                if *measure == Measure::Speed { OfPartner::Speed } else { OfPartner::Heading }
            }
            (_, Some(Term::Place(Place::Shapes { layer, var: Some(zone), .. }))) => {
                OfPartner::In(*zone, layer.clone())
            }
            (_, Some(inner)) => {
                OfPartner::Value(self.watched_value(at, &Expr::Leaf(inner.clone())))
            }
            (_, None) => OfPartner::Id,
        }
    }
}
