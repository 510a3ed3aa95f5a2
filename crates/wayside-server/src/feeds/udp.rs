//! Datagrams. Nobody sends one again, so what finds the queue full is counted and dropped.

use std::collections::HashMap;
use std::convert::Infallible;
use std::io::ErrorKind;
use std::net::SocketAddr;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use tokio::net::UdpSocket;
use tokio::sync::Notify;

use super::intake::Intake;
use super::pieces::Message;
use super::settings::UdpFeed;
use crate::lock;
use crate::times::now;

const MOST_BYTES: usize = 16 << 20;
/// What a datagram takes beside its payload.
const OVERHEAD: usize = 128;

/// A GPS receiver that has been quiet for so long has said all of its fix.
const QUIET: Duration = Duration::from_millis(300);
const LONGEST_FIX: usize = 8 << 10;

pub async fn attend(intake: &Intake, settings: &UdpFeed) -> Result<Infallible, String> {
    let wanted = SocketAddr::new(settings.address, settings.port);
    let failed = |why| format!("cannot listen: {wanted}: {why}");
    let socket = UdpSocket::bind(wanted).await.map_err(failed)?;
    lock(&intake.feed.status).listening = Some(socket.local_addr().map_err(failed)?);
    intake.up().await;

    let (queue, news) = (Mutex::new(Queue::default()), Notify::new());
    let listen = async {
        let mut buffer = vec![0; 1 << 16];
        loop {
            let (length, sender) = match socket.recv_from(&mut buffer).await {
                Err(error) if error.kind() == ErrorKind::ConnectionReset => continue,
                received => received.map_err(failed)?,
            };
            let (topic, payload) =
                (sender.ip().to_canonical().to_string(), buffer[..length].into());
            if !lock(&queue).push(Message { topic, payload, received: now() }) {
                lock(&intake.feed.status).counts.dropped += 1;
            }
            news.notify_one();
        }
    };
    let pass_on = async {
        loop {
            let _ = tokio::time::timeout(QUIET / 6, news.notified()).await;
            let messages = lock(&queue).take(Instant::now());
            if !messages.is_empty() {
                intake.take(messages).await?;
            }
        }
    };
    // Busy as the socket may be, what it has brought goes on.
    tokio::select! {
        biased;
        ended = pass_on => ended,
        ended = listen => ended,
    }
}

#[derive(Default)]
struct Queue {
    ready: Vec<Message>,
    /// By sender. NMEA often comes one sentence to a datagram, and those of a fix are read together.
    fixes: HashMap<String, Fix>,
    bytes: usize,
}

struct Fix {
    clock: Option<f64>,
    messages: Vec<Message>,
    bytes: usize,
    last: Instant,
}

fn size(message: &Message) -> usize {
    message.payload.len() + OVERHEAD
}

/// The time of day in the first NMEA sentence that has one, as a number.
fn clock(payload: &[u8]) -> Option<f64> {
    str::from_utf8(payload).ok()?.split('$').skip(1).find_map(|sentence| {
        let field = match sentence.get(2..5)? {
            "RMC" | "GGA" | "GNS" | "ZDA" => 1,
            "GLL" => 5,
            _ => return None,
        };
        sentence.split([',', '*']).nth(field)?.parse().ok()
    })
}

impl Queue {
    /// False if there is no room.
    fn push(&mut self, message: Message) -> bool {
        if self.bytes + size(&message) > MOST_BYTES {
            return false;
        }
        self.bytes += size(&message);
        if !matches!(message.payload.first(), Some(b'$' | b'\\')) {
            self.ready.push(message);
            return true;
        }
        let (clock, last) = (clock(&message.payload), Instant::now());
        let fix = self.fixes.entry(message.topic.clone());
        let fix = fix.or_insert(Fix { clock, messages: Vec::new(), bytes: 0, last });
        if clock.zip(fix.clock).is_some_and(|(new, old)| new != old) || fix.bytes > LONGEST_FIX {
            self.ready.append(&mut fix.messages);
            fix.bytes = 0;
        }
        (fix.clock, fix.bytes, fix.last) = (clock.or(fix.clock), fix.bytes + size(&message), last);
        fix.messages.push(message);
        true
    }

    fn take(&mut self, now: Instant) -> Vec<Message> {
        let whole = self.fixes.extract_if(|_, fix| now >= fix.last + QUIET);
        self.ready.extend(whole.flat_map(|(_, fix)| fix.messages));
        self.bytes -= self.ready.iter().map(size).sum::<usize>();
        std::mem::take(&mut self.ready)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn datagram(payload: impl Into<Vec<u8>>) -> Message {
        Message { topic: "sender".into(), payload: payload.into(), received: now() }
    }

    #[test]
    fn a_fix_waits_for_the_next_or_for_quiet() {
        let (mut queue, before) = (Queue::default(), Instant::now());
        for sentence in ["$GPGGA,080000.00,", "$GPGSV,3,", "$GPRMC,080000,A"] {
            queue.push(datagram(sentence));
        }
        assert!(queue.take(before).is_empty());
        queue.push(datagram("$GPGGA,080001.00,"));
        assert_eq!(queue.take(before).len(), 3);
        assert_eq!(queue.take(Instant::now() + QUIET).len(), 1);
        assert_eq!(queue.bytes, 0);
    }

    #[test]
    fn a_full_queue_takes_no_more_until_it_is_emptied() {
        let mut queue = Queue::default();
        let large = || datagram(vec![0; (1 << 16) - OVERHEAD]);
        assert_eq!((0..300).filter(|_| queue.push(large())).count(), 256);
        assert_eq!(queue.take(Instant::now()).len(), 256);
        assert!(queue.push(large()));
    }
}
