//! Live input is used as it arrives.

use std::io::{self, Read};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, TryRecvError, channel};

use wayside_io::{Chunker, Decoder, Input, Pace};

use crate::common::*;

/// Gives one piece for each read, and fails where a pipe would wait.
struct Pipe(Receiver<&'static [u8]>);

impl Read for Pipe {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.0.try_recv() {
            Ok(mut piece) => piece.read(buffer),
            Err(TryRecvError::Disconnected) => Ok(0),
            Err(TryRecvError::Empty) => Err(io::Error::other("it would wait")),
        }
    }
}

/// `first` arrives a byte at a time.
fn start(first: &'static str, flags: &[&str]) -> (Sender<&'static [u8]>, Chunker, Decoder) {
    let (sender, receiver) = channel();
    first.as_bytes().chunks(1).for_each(|byte| sender.send(byte).unwrap());
    let input = Input::of_reader("in", Pipe(receiver), Pace::Live, &options(flags)).unwrap();
    assert!(!input.can_reopen());
    let layout = Arc::new(whole_layout(input.schema()));
    let (chunker, decoder) = input.start(layout);
    (sender, chunker, decoder)
}

fn next_ids(chunker: &mut Chunker, decoder: &Decoder) -> Vec<String> {
    let batch = decoder.decode(chunker.next_chunk().unwrap().unwrap()).batch;
    (0..batch.len()).map(|row| batch.id(row).into()).collect()
}

#[test]
fn sumo_output_is_used_as_it_arrives() {
    let (sender, mut chunker, decoder) =
        start("<fcd-export>\n<timestep time=\"0\">\n<vehicle id=\"a\" x=\"500\" y=\"0\"/>", &[]);
    assert_eq!(next_ids(&mut chunker, &decoder), ["a"]);
    sender.send(b"\n<vehicle id=\"b\"/>\n</timestep>\n<timest").unwrap();
    assert_eq!(next_ids(&mut chunker, &decoder), ["b"]);

    let (sender, mut chunker, decoder) =
        start("timestep_time;vehicle_id;vehicle_x;vehicle_y\n0;a;500;0\n", &[]);
    assert_eq!(next_ids(&mut chunker, &decoder), ["a"]);
    sender.send(b"1;b;500;0\n2;c").unwrap();
    assert_eq!(next_ids(&mut chunker, &decoder), ["b"]);
}

#[test]
fn the_first_record_is_enough_to_begin() {
    for (first, flags) in [
        ("id,time\na,0\n", &[][..]),
        ("\u{feff}Export\r\n\r\nid;time\r\na;0\r\n", &[]),
        ("id,time\na,soon\na,0\n", &[]),
        ("who,when\na,0\n", &["--column id=1", "--column time=2"]),
        ("a,0\n", &["--no-header", "--column id=1", "--column time=2"]),
        ("{\"id\":\"a\",\"time\":0}\n", &[]),
        ("{\"hello\":1}\n{\"id\":\"a\",\"time\":0}\n", &[]),
    ] {
        let (_sender, mut chunker, decoder) = start(first, flags);
        assert_eq!(next_ids(&mut chunker, &decoder), ["a"], "{first:?}");
    }
}

#[test]
fn a_chunk_is_the_whole_records_that_have_arrived() {
    let (sender, mut chunker, decoder) = start("id,time\na,0\n", &[]);
    assert_eq!(next_ids(&mut chunker, &decoder), ["a"]);
    sender.send(b"b,1\nc,2\n\"d\n").unwrap();
    assert_eq!(next_ids(&mut chunker, &decoder), ["b", "c"]);
    sender.send(b"e\",3\nf,").unwrap();
    assert_eq!(next_ids(&mut chunker, &decoder), ["d\ne"]);
    sender.send(b"4").unwrap();
    drop(sender);
    assert_eq!(next_ids(&mut chunker, &decoder), ["f"]);
    assert!(chunker.next_chunk().unwrap().is_none());
}

#[test]
fn a_stream_that_cannot_be_understood_says_so_at_once() {
    for (first, help) in [
        ("id,vehicle,time\n1,a,0\n", "--column id="),
        ("vehicle_id,device_id,time\n1,a,0\n", "--column id="),
        ("id,speed\na,1\n", "--column time="),
        ("id,time\na,03/04/2026 08:00\n", "--time-format"),
    ] {
        let (sender, receiver) = channel();
        sender.send(first.as_bytes()).unwrap();
        let error =
            Input::of_reader("in", Pipe(receiver), Pace::Live, &options(&[])).err().unwrap();
        assert_has(&error.to_string(), help);
    }
}

#[test]
fn a_decoder_can_be_shared_and_a_chunker_sent() {
    fn assert_threads<Shared: Send + Sync, Sent: Send>() {}
    assert_threads::<Decoder, Chunker>();
}

#[test]
fn a_form_of_time_that_came_from_a_bad_first_record_names_its_flag() {
    let (sender, mut chunker, decoder) = start("id,time\na,0\n", &[]);
    next_ids(&mut chunker, &decoder);
    sender.send(b"a,1774425600\n").unwrap();
    let rejects = decoder.decode(chunker.next_chunk().unwrap().unwrap()).rejects;
    assert_has(&rejects[0].reason, "--time-format");
}
