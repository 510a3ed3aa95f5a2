//! Settings, the grid, regions, layers, a table and named agents, with the files that they name.

use std::collections::BTreeMap;

use wayside_geo::geometry::{Feature, Features, parse_wkt};
use wayside_lang::Files;
use wayside_model::sheet::Sheet;

use super::world::{EDGE, World};

/// Layers by path, and one table for any path.
#[derive(Clone, Debug, Default)]
pub struct MemoryFiles(pub BTreeMap<String, Vec<Feature>>);

impl Files for MemoryFiles {
    fn zones(&self, path: &str) -> Result<Features, String> {
        let features = self.0.get(path).ok_or("there is no such file")?.clone();
        Ok(Features { features, ..Features::default() })
    }

    fn table(&self, _: &str) -> Result<Sheet, String> {
        let rows = [
            ["r0", "1", "z0", "0:00"],
            ["r1", "2", "z1", "47:59:59"],
            ["r2", "", "z0", "soon"],
            ["v0", "3", "z1", ""],
        ];
        Ok(Sheet::of(["name", "most", "home", "due"], &rows))
    }
}

impl World {
    pub fn declarations(&self) -> (Vec<String>, MemoryFiles) {
        let dice = &self.dice;
        let mut lines = vec![
            dice.maybe(50, || format!("set max_gap = {}", self.ticks(&[1, 2, 3, 5, 8]))),
            dice.maybe(35, || format!("set forget = {}", self.ticks(&[8, 8, 10, 15]))),
            dice.maybe(40, || "set timezone = \"America/Chicago\"".into()),
            format!("agent First = {:?} agent Second = {:?}", self.id(0), self.id(1)),
            self.partner_settings(30),
            format!("let close = {} let is_busy = load > 1", self.span(&[1.0, 2.0, 4.0])),
            "table T from \"table\" key name".into(),
        ];
        let mut files = MemoryFiles::default();
        if self.has_grid {
            let corner = self.point(0.0, EDGE as f64);
            lines.push(format!("grid {} origin ({}, {})", self.span(&[2.0]), corner.x, corner.y));
        }
        for index in 0..self.regions {
            lines.extend(self.has_cells().then(|| format!("region C{index} = {}", self.cells())));
            lines.extend(self.has_shapes().then(|| format!("region R{index} = {}", self.shape())));
        }
        for name in ["Areas", "Mixed"].into_iter().filter(|_| self.has_shapes()) {
            let buffer = dice.maybe(30, || format!(" buffer {} m", dice.pick(&[5, 10])));
            let chance = if self.has_points() { 45 } else { 0 };
            let margin = dice.maybe(chance, || format!(" margin {} m", dice.pick(&[5, 10, 25])));
            lines.push(format!("zones {name} from \"{name}\"{buffer}{margin}"));
            files.0.insert(name.into(), self.layer(name == "Mixed"));
        }
        lines.retain(|line| !line.is_empty());
        (lines, files)
    }

    pub fn cells(&self) -> String {
        let dice = &self.dice;
        let cell = || format!("({}, {})", dice.int(0..=4), dice.int(0..=4));
        match dice.below(4) {
            0 => format!("{{{}}}", dice.join(1..=4, ", ", cell)),
            1 => format!("{{{}..{}, {}}}", cell(), cell(), cell()),
            _ => format!("box({}, {})", cell(), cell()),
        }
    }

    fn shape(&self) -> String {
        let dice = &self.dice;
        if dice.percent(60) {
            return format!("wkt(\"{}\")", self.polygon());
        }
        let centre = self.point(dice.int(1..=EDGE - 1) as f64, dice.int(1..=EDGE - 1) as f64);
        format!("circle(({}, {}), {})", centre.x, centre.y, self.span(&[2.0, 3.0, 5.0]))
    }

    /// The first zone is an area. In a mixed layer, the second is a line.
    fn layer(&self, is_mixed: bool) -> Vec<Feature> {
        let dice = &self.dice;
        let spot = || self.chain(&[(dice.int(0..=EDGE), dice.int(0..=EDGE))]);
        let feature = |index: usize| {
            let wkt = match if index < 2 { index } else { dice.below(3) } {
                1 if is_mixed => format!("LINESTRING({})", dice.join(3..=4, ", ", spot)),
                2 if is_mixed => format!("POINT({})", spot()),
                _ => self.polygon(),
            };
            let limit =
                dice.maybe(if index == 0 { 100 } else { 85 }, || dice.int(0..=3).to_string());
            let properties = [("limit", limit), ("route", self.route()), ("next", self.zone())];
            Feature {
                id: Some(format!("z{index}")),
                properties: properties.map(|(name, value)| (name.into(), value)).into(),
                geometry: parse_wkt(&wkt).unwrap(),
            }
        };
        let mut features: Vec<_> = (0..self.zones + usize::from(is_mixed)).map(feature).collect();
        // So that the order of the ids is not that of the file.
        dice.shuffle(&mut features);
        features
    }

    fn polygon(&self) -> String {
        let dice = &self.dice;
        let (west, south) = (dice.int(0..=EDGE - 4), dice.int(0..=EDGE - 4));
        let (east, north) = (dice.int(west + 3..=EDGE), dice.int(south + 3..=EDGE));
        let ring = |inset: i64| {
            let (w, s, e, n) = (west + inset, south + inset, east - inset, north - inset);
            self.chain(&[(w, s), (e, s), (e, n), (w, n), (w, s)])
        };
        match dice.below(5) {
            0 if east - west > 4 => format!("POLYGON(({}), ({}))", ring(0), ring(1)),
            1 if east - west > 4 => {
                let corners = [(west, south), (east, south), (west, north), (west, south)];
                format!("POLYGON(({}))", self.chain(&corners))
            }
            _ => format!("POLYGON(({}))", ring(0)),
        }
    }

    fn chain(&self, spots: &[(i64, i64)]) -> String {
        let points = spots.iter().map(|&(east, north)| self.point(east as f64, north as f64));
        points.map(|it| format!("{} {}", it.x, it.y)).collect::<Vec<_>>().join(", ")
    }
}
