//! Summaries of an event base. Like its filters, they scan the owner's matches.

use wayside_model::time::{Duration, Time};

use super::{Store, Stored, StoredMatch, values};

const WINDOWS: i64 = 30;
/// In seconds. Longer windows are whole days.
const ROUND_LENGTHS: [i64; 12] = [10, 20, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21_600, 43_200];

pub struct Tally {
    pub every: Duration,
    /// A subscription, the start of a window and its count, in that order.
    pub windows: Vec<(u64, Time, u64)>,
    pub last_cursor: u64,
}

fn window_for(span: Duration) -> i64 {
    let (least, day) = (span.0 / WINDOWS + 1, Duration::DAY.0);
    let round = ROUND_LENGTHS.into_iter().map(|it| it * 1000).find(|&it| it >= least);
    round.unwrap_or((least + day - 1) / day * day)
}

impl Store {
    /// An edge's matches are left out, since their numbers are those of another server.
    pub fn count_matches(&self, owner: u64, stream: &str) -> Stored<Tally> {
        const CHOSEN: &str =
            "FROM matches WHERE owner = $1 AND stream = $2 AND cursor <= $3 AND edge IS NULL";
        let last_cursor = self.last_cursor(owner)?;
        self.read(|db| {
            let sql = format!("SELECT min(at), max(at) {CHOSEN}");
            let (first, last): (Option<Time>, Option<Time>) =
                db.value(&sql, values![owner, stream, last_cursor])?;
            let (first, last) = first.zip(last).unwrap_or((Time(0), Time(0)));
            let every = window_for(last - first);
            // SQL's division rounds towards zero, so it is given nothing negative.
            let origin = first.0.div_euclid(every) * every;
            let sql = format!(
                "SELECT subscription, (at - $4) / $5 * $5 + $4, count(*) {CHOSEN}
                GROUP BY 1, 2 ORDER BY 1, 2"
            );
            let windows = db.rows(&sql, values![owner, stream, last_cursor, origin, every])?;
            Ok(Tally { every: Duration(every), windows, last_cursor })
        })
    }

    pub fn latest_matches(
        &self,
        owner: u64,
        before: Option<u64>,
        limit: usize,
        [stream, name]: [Option<&str>; 2],
    ) -> Stored<Vec<StoredMatch>> {
        let sql = format!(
            "SELECT {} FROM matches WHERE owner = $1 AND cursor < $2
                AND ($3 IS NULL OR stream = $3) AND ($4 IS NULL OR name = $4)
            ORDER BY cursor DESC LIMIT $5",
            StoredMatch::COLUMNS
        );
        let before = before.and_then(|it| i64::try_from(it).ok()).unwrap_or(i64::MAX);
        self.read(|db| db.rows(&sql, values![owner, before, stream, name, limit]))
    }

    /// The name of a subscription's stream, even once it is removed.
    pub fn stream_of(&self, subscription: u64) -> Stored<String> {
        let sql = "SELECT streams.name FROM subscriptions it
            JOIN streams ON streams.number = stream WHERE it.number = $1";
        self.read(|db| db.value(sql, values![subscription]))
    }
}
