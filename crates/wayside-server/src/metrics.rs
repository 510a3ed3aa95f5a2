//! What Prometheus is told.

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::{Metric, Registry};

type Labels = Vec<(&'static str, String)>;

pub struct Metrics {
    registry: Registry,
    requests: Family<Labels, Counter>,
    request_seconds: Family<Labels, Histogram>,
    events: Family<Labels, Counter>,
    pub matches: ByStream<Counter>,
    pub checkpoints: ByStream<Counter>,
    pub failing: ByStream<Gauge>,
    pub silent: ByStream<Gauge>,
    pub queued: ByStream<Gauge>,
    pub waiting: ByStream<Gauge>,
    /// By `stream` and `feed`.
    pub feed_up: Family<Labels, Gauge>,
    /// These three are by `user` and `outlet`.
    pub delivered: Family<Labels, Counter>,
    pub delivery_failures: Family<Labels, Counter>,
    pub undelivered: Family<Labels, Gauge>,
}

pub struct ByStream<M>(Family<Labels, M>);

impl<M: Clone> ByStream<M> {
    pub fn of(&self, stream: &str) -> M {
        self.0.get_or_create(&vec![("stream", stream.into())]).clone()
    }
}

fn added<M: Metric + Clone>(registry: &mut Registry, name: &str, help: &str, metric: M) -> M {
    registry.register(name, help, metric.clone());
    metric
}

impl Metrics {
    pub fn new() -> Metrics {
        let mut registry = Registry::with_prefix("wayside");
        let histogram: fn() -> Histogram = || Histogram::new(exponential_buckets(0.001, 4.0, 8));
        let seconds = Family::new_with_constructor(histogram);
        let request_seconds = added(&mut registry, "request_seconds", "Time to a reply", seconds);
        let mut counter = |name, help| added(&mut registry, name, help, Family::default());
        let requests = counter("requests", "Requests, by route and status");
        let events = counter("events", "Records received, by verdict");
        let matches = ByStream(counter("matches", "Matches stored"));
        let checkpoints = ByStream(counter("checkpoints", "Checkpoints written"));
        let delivered = counter("outlet_delivered", "Matches that a receiver has taken");
        let delivery_failures = counter("outlet_failures", "Deliveries that failed");
        let mut labelled = |name, help| added(&mut registry, name, help, Family::default());
        let feed_up = labelled("feed_up", "1 while the feed reaches its source");
        let undelivered = labelled("outlet_behind", "Matches after the outlet's cursor");
        let mut gauge = |name, help| ByStream(labelled(name, help));
        Metrics {
            feed_up,
            delivered,
            delivery_failures,
            undelivered,
            failing: gauge("stream_failing", "1 while the stream cannot do its work"),
            silent: gauge("stream_silent", "1 while a live feed has an outage"),
            queued: gauge("stream_queued", "Requests with events under way"),
            waiting: gauge("stream_waiting", "Events that wait for their time to be sealed"),
            registry,
            requests,
            request_seconds,
            events,
            matches,
            checkpoints,
        }
    }

    pub fn count_request(&self, route: &str, status: u16, seconds: f64) {
        let mut labels = vec![("route", route.into())];
        self.request_seconds.get_or_create(&labels).observe(seconds);
        labels.push(("status", status.to_string()));
        self.requests.get_or_create(&labels).inc();
    }

    pub fn count_events(&self, stream: &str, verdict: &str, count: u64) {
        let labels = vec![("stream", stream.into()), ("verdict", verdict.into())];
        self.events.get_or_create(&labels).inc_by(count);
    }

    /// In the OpenMetrics format.
    pub fn text(&self) -> String {
        let mut text = String::new();
        // Writing to a string cannot fail.
        let _ = prometheus_client::encoding::text::encode(&mut text, &self.registry);
        text
    }
}
