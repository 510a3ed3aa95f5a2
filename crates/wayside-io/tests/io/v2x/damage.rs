//! Damage costs little and is counted, and a stream is used as it arrives.

use std::io::{self, Cursor};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, channel};

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use wayside_io::{Input, Pace, read_zones};

use super::*;

fn frames() -> Vec<Vec<u8>> {
    (1..=6).map(|id| bsm(id, id * 100)).collect()
}

fn numbers(read: &Read) -> Vec<u8> {
    read.ids().iter().map(|id| id.parse().unwrap()).collect()
}

#[test]
fn a_frame_that_is_cut_anywhere_costs_only_itself() {
    for (index, length) in [0, 2, 5].into_iter().flat_map(|it| (1..40).map(move |at| (it, at))) {
        for is_head_kept in [true, false] {
            let mut frames = frames();
            let tail = frames[index].split_off(length);
            if !is_head_kept {
                frames[index] = tail;
            }
            let found = read(frames.concat(), RECEIVED);
            let others: Vec<u8> = (1..=6).filter(|&id| usize::from(id) != index + 1).collect();
            let case = format!("{index} {length} {is_head_kept}");
            assert_eq!((numbers(&found), found.counts.skipped), (others, 1), "{case}");
        }
    }
}

#[test]
fn a_wrong_length_hides_no_other_frame() {
    for header in [[0, 20, 0xbf], [0, 20, 77], [0, 31, 77], [0, 31, 0x90]] {
        let mut frames = frames();
        frames[2][..3].copy_from_slice(&header);
        let found = read(frames.concat(), RECEIVED);
        assert_eq!((numbers(&found), found.counts.skipped), (vec![1, 2, 4, 5, 6], 1));
    }
}

#[test]
fn bare_etsi_messages_are_found_again() {
    let cam = etsi("cam");
    let found =
        read([&cam[..], &cam[..20], &cam, &cam, &[0xff; 50], &cam, &cam].concat(), RECEIVED);
    assert_eq!((found.ids(), found.counts.skipped), (vec!["4711"; 5], 2));
}

const XER: &str = "<MessageFrame><messageId>20</messageId><value><BasicSafetyMessage><coreData>
    <id>00 00 00 01</id><secMark>0</secMark><lat>1</lat><long>1</long><speed>9000</speed>
    </coreData></BasicSafetyMessage></value></MessageFrame>\n";

#[test]
fn damaged_xml_costs_its_own_frame() {
    let found = read([XER, &XER[..90], XER, &XER[9..], XER, &XER[..50]].concat(), RECEIVED);
    assert_eq!((found.events.len(), found.counts.skipped), (3, 3));
    assert_eq!(found.reasons()[0], (1, "`speed` cannot be `9000`"));
    assert_has(&refusal(format!("<MessageFrame>{}", "<a>".repeat(99)), &[]), "32 levels");
    assert_has(&refusal(format!("<MessageFrame>{}", " ".repeat(2 << 20)), &[]), "limit of 1 MiB");
}

#[test]
fn no_mutation_panics_or_hangs() {
    let names = ["cam_with_lights", "denm", "spatem", "mapem"];
    let mut seeds: Vec<Vec<u8>> = names.map(etsi).into();
    seeds.extend([j2735("spatem"), j2735("mapem"), bsm(1, 0), networked(&etsi("cam")), XER.into()]);
    let mut random = ChaCha8Rng::seed_from_u64(2735);
    let (mut events, mut skipped) = (0, 0);
    for seed in seeds.iter().cycle().take(900) {
        let mut bytes = seed.repeat(2);
        for _ in 0..random.random_range(1..4) {
            let at = random.random_range(0..bytes.len());
            match random.random_range(0..4) {
                0 => _ = bytes.remove(at),
                1 => bytes[at] = random.random(),
                _ => bytes[at] ^= 1 << random.random_range(0..8),
            }
        }
        let pace = if random.random() { Pace::Live } else { Pace::Stored };
        let input = Input::of_reader("in", Cursor::new(bytes.clone()), pace, &options(RECEIVED));
        if let Ok(found) = input.and_then(|input| read_all(input, 1 << 16)) {
            (events, skipped) = (events + found.events.len(), skipped + found.counts.skipped);
        }
        _ = read_zones(file(bytes).path());
    }
    assert!(events > 500 && skipped > 100, "{events} {skipped}");
}

/// Gives a byte for each read, and fails where a pipe would wait.
struct Trickle(Receiver<u8>);

impl io::Read for Trickle {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        buffer[0] = self.0.try_recv().map_err(io::Error::other)?;
        Ok(1)
    }
}

#[test]
fn a_stream_gives_each_event_as_its_frame_arrives() {
    let line = format!("{}\n", hex(&bsm(1, 0))).into_bytes();
    let cam = etsi("cam");
    for (frame, noise) in [
        (bsm(1, 0), &[0, 20, 0xbf, 0xff][..]),
        (networked(&cam), &[0xff; 3]),
        (cam, &[0xff; 3]),
        (line, b"\n"),
        (XER.into(), b"\n"),
    ] {
        let (sender, receiver) = channel();
        let send = |bytes: &[u8]| bytes.iter().for_each(|&byte| sender.send(byte).unwrap());
        send(&frame);
        let input =
            Input::of_reader("in", Trickle(receiver), Pace::Live, &options(RECEIVED)).unwrap();
        let layout = Arc::new(whole_layout(input.schema()));
        let (mut chunker, decoder) = input.start(layout);
        for before in [&[][..], noise, &[]] {
            assert_eq!(decoder.decode(chunker.next_chunk().unwrap().unwrap()).batch.len(), 1);
            send(&[before, &frame].concat());
        }
    }
}
