//! Resolves names, checks types and units against the input, and builds the [`Program`].

mod aggregates;
pub mod atlas;
mod attributes;
mod comparisons;
mod cooldowns;
mod declarations;
mod fleet;
mod functions;
mod occupancy;
mod partners;
mod patterns;
mod places;
mod regions;
mod rules;
mod settings;
mod silence;
mod ties;
mod times;
mod uses;
mod values;
mod wording;
pub mod words;

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use wayside_geo::cells::CellSet;
use wayside_geo::geometry::Features;
use wayside_geo::grid::Grid;
use wayside_geo::layer::Layer;
use wayside_geo::space::Space;
use wayside_model::schema::{PlaceForm, Schema};
use wayside_model::sheet::Sheet;
use wayside_model::time::TimeForm;

pub(crate) use self::attributes::BUILT_IN;
use self::rules::RuleScope;
use self::settings::Settings;
pub use self::silence::unparsed;
pub(crate) use self::ties::gives_zones;
use crate::diagnostic::{Checked, Diagnostic, Span};
use crate::program::{Expectation, Program, Rule};
use crate::syntax;
use crate::table::Table;

/// Hands in the files that a rules file names. An error says what is wrong with the file.
pub trait Files {
    fn zones(&self, path: &str) -> Result<Features, String>;
    fn table(&self, path: &str) -> Result<Sheet, String>;
}

/// For rules that must name no file.
pub struct NoFiles;

impl Files for NoFiles {
    fn zones(&self, _: &str) -> Result<Features, String> {
        Err("these rules cannot read files".into())
    }

    fn table(&self, _: &str) -> Result<Sheet, String> {
        Err("these rules cannot read files".into())
    }
}

#[derive(Clone, Debug)]
enum Area {
    Cells(Arc<CellSet>),
    Region(Arc<Layer>),
    Layer(Arc<Layer>),
}

struct Checker<'a> {
    source: &'a str,
    schema: Schema,
    /// When false there is no input, and whatever suits some input passes.
    knows_input: bool,
    is_worded: bool,
    settings: Settings,
    names_timezone: bool,
    grid: Option<Grid>,
    areas: BTreeMap<String, Area>,
    /// The cells of each layer's zones, by the layer's digest.
    covers: HashMap<u64, Arc<[Arc<CellSet>]>>,
    tables: BTreeMap<String, Arc<Table>>,
    /// Each named agent's position and id.
    agents: BTreeMap<String, (usize, String)>,
    /// `None` for a rule with an error.
    rules: BTreeMap<String, Option<Arc<Rule>>>,
    rule_names: HashSet<String>,
    rule: RuleScope,
    diagnostics: Vec<Diagnostic>,
    said: HashSet<(usize, String)>,
    expectations: BTreeMap<Expectation, Span>,
}

/// Without a `schema`, the program is only good for checking and explaining.
/// A failure gives every diagnostic, of which at least one is an error.
pub fn compile(
    source: &str,
    files: &dyn Files,
    schema: Option<&Schema>,
) -> Result<Program, Vec<Diagnostic>> {
    check(source, files, schema, false)
}

/// The same, keeping the author's words for each value, which explaining needs and running does not.
pub fn compile_worded(
    source: &str,
    files: &dyn Files,
    schema: Option<&Schema>,
) -> Result<Program, Vec<Diagnostic>> {
    check(source, files, schema, true)
}

fn check(
    source: &str,
    files: &dyn Files,
    schema: Option<&Schema>,
    is_worded: bool,
) -> Result<Program, Vec<Diagnostic>> {
    let mut file = syntax::parse(source).map_err(|error| vec![error])?;
    let any_input = Schema::open(TimeForm::Calendar, PlaceForm::Metres);
    let whole = (!file.appendix.is_empty()).then(|| format!("{source}{}", file.appendix));
    let mut checker = Checker {
        source: whole.as_deref().unwrap_or(source),
        schema: schema.cloned().unwrap_or(any_input),
        knows_input: schema.is_some(),
        is_worded,
        settings: Settings::default(),
        names_timezone: false,
        grid: None,
        areas: BTreeMap::new(),
        covers: HashMap::default(),
        tables: BTreeMap::new(),
        agents: BTreeMap::new(),
        rules: BTreeMap::new(),
        rule_names: HashSet::default(),
        rule: RuleScope::default(),
        diagnostics: Vec::new(),
        said: HashSet::default(),
        expectations: BTreeMap::new(),
    };
    checker.declare_all(&mut file, files);
    checker.check_uses(&file.uses);
    let forget = checker.settings.forget;
    // A broken declaration would only make misleading errors in the rules that use it.
    let rules = if checker.has_errors() { Vec::new() } else { checker.check_rules(file.rules) };
    checker.point_at_uses(&file.uses);
    checker.diagnostics.sort_by_key(|diagnostic| diagnostic.span.start);
    if checker.has_errors() {
        return Err(checker.diagnostics);
    }
    let expectations = checker.expectations.into_iter().collect();
    let paths = file.zones.iter().map(|it| &it.path).chain(file.tables.iter().map(|it| &it.path));
    let layer = |zones: &syntax::Zones| match checker.areas.get(&zones.name.text) {
        Some(Area::Layer(layer)) => Some((layer.clone(), zones.path.span)),
        _ => None,
    };
    Ok(Program {
        tables: file
            .tables
            .iter()
            .filter_map(|it| Some((checker.tables.get(&it.name.text)?.clone(), it.name.span)))
            .collect(),
        layers: file.zones.iter().filter_map(layer).collect(),
        names_timezone: checker.names_timezone,
        files: paths.map(|path| path.text.clone()).collect(),
        rules,
        warnings: checker.diagnostics,
        expectations,
        atlas: atlas::Atlas { areas: checker.areas, grid: checker.grid },
        schema: checker.schema,
        forget,
    })
}

impl Checker<'_> {
    fn has_errors(&self) -> bool {
        self.diagnostics.iter().any(|diagnostic| diagnostic.is_error)
    }

    /// Text that is checked several times, as under `times`, still gets one diagnostic.
    fn report(&mut self, diagnostic: Diagnostic) {
        if self.said.insert((diagnostic.span.start, diagnostic.message.clone())) {
            self.diagnostics.push(diagnostic);
        }
    }

    fn attempt<T>(&mut self, check: impl FnOnce(&mut Self) -> Checked<T>) -> Option<T> {
        check(self).map_err(|error| self.report(error)).ok()
    }

    fn expect(&mut self, expectation: Expectation, span: Span) {
        self.expectations.entry(expectation).or_insert(span);
    }

    fn text(&self, span: Span) -> &str {
        self.source.get(span.range()).unwrap_or_default()
    }

    fn space(&self) -> Space {
        Space::of(self.schema.place)
    }
}
