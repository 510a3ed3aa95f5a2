//! Lays a net out in columns from left to right, with few crossings and short arcs.
//!
//! An arc that skips a column gets a lane through it, which all arcs from the same place share.
//! Columns are ordered by the mean position of their neighbours, and the best order met is kept.

use foldhash::HashMap;

use super::Node;

/// From a column's boxes to the middle of its places.
const TO_PLACE: f64 = 34.0;
const BETWEEN_ROWS: f64 = 16.0;
const SWEEPS: usize = 12;

#[derive(Clone, Copy, Default)]
pub struct Frame {
    pub left: f64,
    pub width: f64,
    /// Of its middle.
    pub y: f64,
    pub height: f64,
}

impl Frame {
    pub fn middle(self) -> (f64, f64) {
        (self.left + self.width / 2.0, self.y)
    }

    pub fn place(self) -> (f64, f64) {
        (self.left + self.width + TO_PLACE, self.y)
    }
}

pub struct Arrangement {
    /// The nodes', and then the lanes'.
    pub frames: Vec<Frame>,
    /// By node and input, the frames that the arc passes, from its place on.
    pub routes: Vec<Vec<Vec<usize>>>,
    pub size: (f64, f64),
}

#[derive(Default)]
struct Graph {
    columns: Vec<Vec<usize>>,
    /// Each item's neighbours to the left, and to the right.
    sides: [Vec<Vec<usize>>; 2],
}

impl Graph {
    fn add(&mut self, column: usize) -> usize {
        self.columns.resize(self.columns.len().max(column + 1), Vec::new());
        self.columns[column].push(self.sides[0].len());
        self.sides.iter_mut().for_each(|side| side.push(Vec::new()));
        self.sides[0].len() - 1
    }

    fn join(&mut self, from: usize, to: usize) {
        self.sides[0][to].push(from);
        self.sides[1][from].push(to);
    }

    /// The columns in the order of a sweep, each with the side that has just been settled.
    fn sweep(&self, number: usize) -> Vec<(usize, usize)> {
        let (side, count) = (number % 2, self.columns.len());
        (0..count).map(|it| (if side == 0 { it } else { count - 1 - it }, side)).collect()
    }

    fn crossings(&self, ranks: &[f64]) -> usize {
        let of_column = |column: &Vec<usize>| {
            let (mut ends, mut crossings) = (Vec::new(), 0);
            for &item in column {
                let mut own = Vec::from_iter(self.sides[1][item].iter().map(|&it| ranks[it]));
                own.sort_by(f64::total_cmp);
                for end in own {
                    let position = ends.partition_point(|&it| it <= end);
                    crossings += ends.len() - position;
                    ends.insert(position, end);
                }
            }
            crossings
        };
        self.columns.iter().map(of_column).sum()
    }

    fn untangle(&mut self) {
        let mut ranks = vec![0.0; self.sides[0].len()];
        let rank = |column: &[usize], ranks: &mut [f64]| {
            let share = |index| (index as f64 + 0.5) / column.len() as f64;
            column.iter().enumerate().for_each(|(index, &item)| ranks[item] = share(index));
        };
        self.columns.iter().for_each(|column| rank(column, &mut ranks));
        let mut best = (self.crossings(&ranks), self.columns.clone());
        for number in 0..SWEEPS {
            for (column, side) in self.sweep(number) {
                let pull =
                    |item: usize| mean(&self.sides[side][item], &ranks).unwrap_or(ranks[item]);
                self.columns[column].sort_by(|&a, &b| pull(a).total_cmp(&pull(b)));
                rank(&self.columns[column], &mut ranks);
            }
            let crossings = self.crossings(&ranks);
            if crossings < best.0 {
                best = (crossings, self.columns.clone());
            }
        }
        self.columns = best.1;
    }

    /// Each item's height on the page. The last sweep is to the right, which makes chains straight.
    fn settle(&self, heights: &[f64]) -> Vec<f64> {
        let mut ys = vec![0.0; heights.len()];
        for (column, side) in (0..=SWEEPS).flat_map(|number| self.sweep(number)) {
            let items = &self.columns[column];
            let wanted = items.iter().map(|&it| mean(&self.sides[side][it], &ys).unwrap_or(ys[it]));
            let placed = stack(&Vec::from_iter(wanted.zip(items.iter().map(|&it| heights[it]))));
            items.iter().zip(placed).for_each(|(&item, y)| ys[item] = y);
        }
        ys
    }
}

fn mean(items: &[usize], values: &[f64]) -> Option<f64> {
    (!items.is_empty())
        .then(|| items.iter().map(|&it| values[it]).sum::<f64>() / items.len() as f64)
}

/// Places items in order and apart, as near as can be to where each is wanted. Items that would
/// overlap move as one block.
fn stack(wanted: &[(f64, f64)]) -> Vec<f64> {
    let (mut offsets, mut blocks, mut bottom) = (Vec::new(), Vec::<(f64, usize)>::new(), 0.0);
    for &(y, height) in wanted {
        offsets.push(bottom + height / 2.0);
        let mut block = (y - bottom - height / 2.0, 1);
        bottom += height + BETWEEN_ROWS;
        let shift = |(sum, count): (f64, usize)| sum / count as f64;
        while let Some(above) = blocks.pop_if(|above| shift(*above) > shift(block)) {
            block = (above.0 + block.0, above.1 + block.1);
        }
        blocks.push(block);
    }
    let shifts = blocks.iter().flat_map(|&(sum, count)| vec![sum / count as f64; count]);
    shifts.zip(offsets).map(|(shift, offset)| shift + offset).collect()
}

/// Each is as early as its inputs allow.
fn columns_of(nodes: &[Node]) -> Vec<usize> {
    let mut columns = vec![0; nodes.len()];
    for (index, node) in nodes.iter().enumerate() {
        columns[index] = node.inputs.iter().map(|it| columns[it.from] + 1).max().unwrap_or(0);
    }
    columns
}

/// `sizes` are the width and height of each node's box.
pub fn arrange(nodes: &[Node], sizes: &[(f64, f64)]) -> Arrangement {
    let (mut graph, columns) = (Graph::default(), columns_of(nodes));
    columns.iter().for_each(|&column| _ = graph.add(column));
    let mut lanes = HashMap::default();
    let mut route = |from: usize, to: usize| {
        let mut route = vec![from];
        for column in columns[from] + 1..columns[to] {
            let before = route[route.len() - 1];
            route.push(*lanes.entry((from, column)).or_insert_with(|| {
                let lane = graph.add(column);
                graph.join(before, lane);
                lane
            }));
        }
        graph.join(route[route.len() - 1], to);
        route
    };
    let routes = nodes.iter().enumerate();
    let routes = routes
        .map(|(to, node)| node.inputs.iter().map(|it| route(it.from, to)).collect())
        .collect();
    graph.untangle();

    let size = |item: usize| sizes.get(item).copied().unwrap_or_default();
    let heights = Vec::from_iter((0..graph.sides[0].len()).map(|item| size(item).1));
    let ys = graph.settle(&heights);
    let edge = |sign: f64| ys.iter().zip(&heights).map(move |(y, height)| y + sign * height / 2.0);
    let (top, bottom) = (edge(-1.0).fold(f64::MAX, f64::min), edge(1.0).fold(f64::MIN, f64::max));
    let (mut frames, mut left) = (vec![Frame::default(); heights.len()], 0.0);
    for column in &graph.columns {
        let width = column.iter().map(|&item| size(item).0).fold(0.0, f64::max);
        let mut climb: f64 = 0.0;
        for &item in column {
            frames[item] = Frame { left, width, y: ys[item] - top, height: heights[item] };
            climb = graph.sides[1][item]
                .iter()
                .map(|&to| (ys[to] - ys[item]).abs())
                .fold(climb, f64::max);
        }
        let mut next =
            column.iter().flat_map(|&item| &graph.sides[1][item]).filter_map(|&to| nodes.get(to));
        let has_marks = next.any(|node| node.inputs.iter().any(|it| !it.mark.is_empty()));
        // Steep arcs need room to be told apart.
        left += width + TO_PLACE + (climb / 2.5).min(90.0) + if has_marks { 58.0 } else { 34.0 };
    }
    Arrangement { frames, routes, size: (left, bottom - top) }
}
