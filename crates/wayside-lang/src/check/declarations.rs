//! The grid, layers of zones, tables and named agents.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;
use wayside_geo::geometry::{Feature, Flaw, Geometry, flaws};
use wayside_geo::grid::Grid;
use wayside_geo::layer::{Layer, Zone};
use wayside_geo::shape::Shape;
use wayside_model::Text;
use wayside_model::schema::PlaceForm;
use wayside_model::suggest::{list, quote};
use wayside_model::time::TimeForm;
use wayside_model::value::same_letters;

use super::{Area, Checker, Files};
use crate::calendar::WallClock;
use crate::diagnostic::{Checked, Diagnostic};
use crate::syntax::{self, Name};
use crate::table::Table;

impl Checker<'_> {
    pub(super) fn declare_all(&mut self, file: &mut syntax::File, files: &dyn Files) {
        self.attempt(|it| it.apply_settings(&file.settings));
        self.grid = file.grid.as_ref().and_then(|grid| self.attempt(|it| it.declare_grid(grid)));
        // Their text may be most of a file, so each is freed at once.
        for (name, node) in std::mem::take(&mut file.regions) {
            self.attempt(|it| {
                it.region(&node).and_then(|area| declare(&mut it.areas, &name, area))
            });
        }
        for zones in &file.zones {
            self.attempt(|it| {
                let layer = Area::Layer(it.layer(zones, files)?.into());
                declare(&mut it.areas, &zones.name, layer)
            });
        }
        for table in &file.tables {
            self.attempt(|it| {
                let loaded = it.table(table, files)?.into();
                declare(&mut it.tables, &table.name, loaded)
            });
        }
        for (position, (name, id)) in file.agents.iter().enumerate() {
            self.attempt(|it| declare(&mut it.agents, name, (position, id.clone())));
        }
    }

    fn declare_grid(&mut self, grid: &syntax::Grid) -> Checked<Grid> {
        let size = self.length(&grid.size)?;
        if size < 0.001 {
            return Err(Diagnostic::error(
                grid.size.span,
                "a cell must be at least a millimetre wide",
            ));
        }
        let origin = self.point(&grid.origin)?;
        if self.schema.place == PlaceForm::Degrees
            && (origin.x.abs() > 180.0 || origin.y.abs() >= 90.0)
        {
            let message =
                "the origin must be a longitude and a latitude, as the input's points are";
            return Err(Diagnostic::error(grid.origin.span, message));
        }
        Ok(Grid::new(size, origin, self.space()))
    }

    fn layer(&mut self, zones: &syntax::Zones, files: &dyn Files) -> Checked<Layer> {
        let mut optional = |node: &Option<_>| node.as_ref().map_or(Ok(0.0), |it| self.length(it));
        let (buffer, margin) = (optional(&zones.buffer)?, optional(&zones.margin)?);
        let (path, span) = (quote(&zones.path.text), zones.path.span);
        let failed = |why: &str| Diagnostic::error(span, format!("cannot use {path}: {why}"));
        let mut file = files.zones(&zones.path.text).map_err(|why| failed(&why))?;
        if file.features.is_empty() {
            return Err(failed("it has no zones"));
        }
        if file.says_degrees && self.knows_input && self.schema.place == PlaceForm::Metres {
            return Err(failed("it is in longitude and latitude, but the input is in metres").help(
                "if the input's x and y are degrees, say so with `--column lon=NAME --column lat=NAME`",
            ));
        }
        let space =
            (self.knows_input && self.schema.place != PlaceForm::Nowhere).then(|| self.space());
        let doubts = file.settle_systems(space).map_err(|why| failed(&why))?;
        for doubt in doubts.iter().chain(&file.warnings) {
            self.report(Diagnostic::warning(span, format!("in {path}, {doubt}")));
        }
        let shapes = file.features.iter_mut().flat_map(|feature| &mut feature.geometry);
        shapes.for_each(Geometry::drop_repeated_rings);

        let mut columns: HashMap<&str, usize> = HashMap::default();
        let mut names: Vec<String> = Vec::new();
        for (name, _) in file.features.iter().flat_map(|feature| &feature.properties) {
            columns.entry(name).or_insert_with(|| {
                names.push(name.clone());
                names.len() - 1
            });
        }
        let id_property =
            zones.id.as_ref().map(|id| find_column(&names, id, "property")).transpose()?;
        let mut positions: HashMap<Text, usize> = HashMap::default();
        let mut gathered: Vec<(Text, Vec<&Feature>)> = Vec::new();
        for (feature, number) in file.features.iter().zip(1..) {
            let id = zone_id(feature, id_property.map(|index| names[index].as_str()), number);
            let position = *positions.entry(id.clone()).or_insert(gathered.len());
            match gathered.get_mut(position) {
                Some((_, features)) => features.push(feature),
                None => gathered.push((id, vec![feature])),
            }
        }

        let mut built = Vec::new();
        for (id, features) in &gathered {
            let geometry = features.iter().flat_map(|feature| feature.geometry.clone()).collect();
            let shape = Shape::new(geometry, buffer, self.space())
                .map_err(|why| failed(&format!("in zone {}, {why}", quote(id))))?;
            let mut properties = vec![Text::default(); names.len()];
            for (name, value) in features.iter().rev().flat_map(|feature| &feature.properties) {
                if !value.is_empty() {
                    properties[columns[name.as_str()]] = value.into();
                }
            }
            built.push(Zone { id: id.clone(), shape: Arc::new(shape), properties });
        }
        let repeated = list(gathered.iter().filter(|it| it.1.len() > 1).map(|it| it.0.as_str()));
        if !repeated.is_empty() {
            let warning = Diagnostic::warning(
                span,
                format!("features with the same id are one zone: {repeated}"),
            );
            self.report(
                warning.help("to keep them apart, name a property that differs: `id \"NAME\"`"),
            );
        }
        let empty =
            list(built.iter().filter(|zone| zone.shape.is_empty()).map(|it| it.id.as_str()));
        if !empty.is_empty() {
            self.report(Diagnostic::warning(span, format!("these zones have no shape: {empty}")));
        }
        self.report_flaws(&built, &zones.path);
        Ok(Layer::new(built, names, margin, self.space()))
    }

    fn report_flaws(&mut self, zones: &[Zone], path: &Name) {
        let mut flawed: BTreeMap<Flaw, Vec<&str>> = BTreeMap::new();
        for zone in zones {
            flaws(&zone.shape)
                .into_iter()
                .for_each(|it| flawed.entry(it).or_default().push(&zone.id));
        }
        for (flaw, ids) in flawed {
            let (what, meaning) = match flaw {
                Flaw::NoArea => ("a ring with no area", "only its border is in the zone"),
                Flaw::Crossing => (
                    "edges that cross",
                    "a point is inside if it is enclosed an odd number of times, so overlaps cancel",
                ),
                Flaw::StrayRing => (
                    "a hole that is not inside its outline",
                    "a ring beside the outline is more area, and one around it is the outline",
                ),
            };
            let message = format!("these zones have {what}: {}", list(ids));
            self.report(Diagnostic::warning(path.span, message).help(meaning));
        }
    }

    fn table(&mut self, table: &syntax::Table, files: &dyn Files) -> Checked<Table> {
        let (path, span) = (quote(&table.path.text), table.path.span);
        let sheet = files
            .table(&table.path.text)
            .map_err(|why| Diagnostic::error(span, format!("cannot use {path}: {why}")))?;
        if sheet.height() == 0 {
            self.report(Diagnostic::warning(span, format!("{path} has no rows")));
        }
        for warning in &sheet.warnings {
            self.report(Diagnostic::warning(span, format!("in {path}, {warning}")));
        }
        if let Some(zone) = &sheet.timezone {
            self.expect_timezone(zone, &table.path);
        }
        let (columns, is_derived) = (sheet.header(), sheet.is_derived);
        let key = table.key.iter().map(|name| find_column(&columns, name, "column"));
        let (table, repeated) = Table::new(sheet, key.collect::<Checked<_>>()?);
        if !repeated.is_empty() {
            let key = |row| Vec::from_iter(table.key_of(row).cloned()).join(", ");
            let keys: Vec<Text> = repeated.into_iter().map(|row| key(row).into()).collect();
            let message =
                format!("{path} repeats these keys: {}", list(keys.iter().map(Text::as_str)));
            let warning =
                Diagnostic::warning(span, message).help("the first row with a key is the one used");
            self.report(match is_derived && columns.iter().any(|it| it == "visit") {
                true => {
                    warning.help("a trip can call at a stop twice: `key trip_id, stop_id, visit`")
                }
                false => warning,
            });
        }
        Ok(table)
    }

    /// A timetable that is read in another zone is hours out.
    fn expect_timezone(&mut self, name: &str, path: &Name) {
        let is_other = |it: WallClock| it.zone.iana_name() != self.settings.clock.zone.iana_name();
        if self.schema.time == TimeForm::Calendar && WallClock::named(name).is_some_and(is_other) {
            let message = format!("the times in {} are those of {name}", quote(&path.text));
            let help = format!("for `clock` to read them so, add `set timezone = \"{name}\"`");
            self.report(Diagnostic::warning(path.span, message).help(help));
        }
    }
}

pub(super) fn declare<T>(known: &mut BTreeMap<String, T>, name: &Name, item: T) -> Checked<()> {
    match known.insert(name.text.clone(), item) {
        None => Ok(()),
        Some(_) => {
            Err(Diagnostic::error(name.span, format!("{} is declared twice", quote(&name.text)))
                .help("give one of them another name"))
        }
    }
}

/// The one spelt exactly so, or else in another case.
pub(super) fn position_of<'a>(
    mut names: impl Iterator<Item = &'a str> + Clone,
    name: &str,
) -> Option<usize> {
    names.clone().position(|it| it == name).or_else(|| names.position(|it| same_letters(it, name)))
}

pub(super) fn find_column(names: &[String], name: &Name, what: &str) -> Checked<usize> {
    let names = names.iter().map(String::as_str);
    position_of(names.clone(), &name.text).ok_or_else(|| {
        Diagnostic::error(name.span, format!("the file has no {what} {}", quote(&name.text)))
            .suggest(&name.text, names, "it has")
    })
}

fn zone_id(feature: &Feature, chosen: Option<&str>, number: usize) -> Text {
    let property = |wanted: &str| {
        let mut filled = feature.properties.iter().filter(|(_, value)| !value.is_empty());
        filled.find(|(name, _)| same_letters(name, wanted)).map(|(_, value)| value.as_str())
    };
    let own = feature.id.as_deref().filter(|id| !id.is_empty());
    let id =
        chosen.and_then(property).or(own).or_else(|| property("id")).or_else(|| property("name"));
    id.map_or_else(|| number.to_string().into(), Text::new)
}
