//! `WAYSIDE_REMAKE_FIXTURE=1` writes the fixture of the present format, which stays once released.

use std::fs;
use std::path::Path;

use wayside_runtime::live::{Annex, Verdict, annex_segment, backtest, evidence};

use super::*;

const SEEN: &str = "rule seen each v when v() emit n = v.n";

impl Rig {
    /// As a process of a cluster would bring them, which takes the log to be at `segment`.
    fn annex(&mut self, segment: u64, rows: &[(&str, i64, &str)]) -> Receipt {
        let Work::Events(delivery) = events("n", rows) else { panic!() };
        let spot = Annex::new(self.folder(), 1).put(segment, &delivery).unwrap();
        let mut receipt = self.work(Work::Events(delivery.outline(spot)));
        receipt.set_aside.iter_mut().for_each(|it| delivery.complete(it));
        receipt
    }

    fn annexes(&self) -> Vec<PathBuf> {
        let files = self.folder().join("log").read_dir().unwrap().map(|it| it.unwrap());
        let annexes = files.filter(|it| annex_segment(it.file_name().to_str().unwrap()).is_some());
        annexes.map(|it| it.path()).collect()
    }

    fn backtested(&self) -> u64 {
        backtest(&self.folder(), &self.compile(0, SEEN), Time::MIN..=Time::MAX, 0).unwrap().1
    }
}

fn copy(from: &Path, to: &Path) {
    fs::create_dir_all(to.join("log")).unwrap();
    let files =
        [from.into(), from.join("log")].into_iter().flat_map(|it: PathBuf| it.read_dir().unwrap());
    for path in files.map(|it| it.unwrap().path()).filter(|it| it.is_file()) {
        fs::copy(&path, to.join(path.strip_prefix(from).unwrap())).unwrap();
    }
}

#[test]
fn annexed_events_are_judged_matched_and_found_like_any_others() {
    let mut rig = Rig::new(recorded(0), at(1000));
    rig.put(1, SEEN);
    assert_eq!(rig.annex(0, &[("a", 1, "7"), ("b", 5, "8")]).accepted, 2);
    assert!(rig.annex(0, &[("a", 1, "7"), ("b", 5, "8")]).is_repeat);
    let receipt = rig.annex(0, &[("c", 6, "9"), ("tardy", 2, "0")]);
    let [late] = &receipt.set_aside[..] else { panic!("{receipt:?}") };
    assert_eq!((late.verdict, late.line, &*late.record), (Verdict::Late, 3, "tardy,1800000002,0"));
    rig.reopen().unwrap();
    rig.work(Work::Advance(at(9)));
    assert_eq!(rig.seen(), ["1 1 a", "1 5 b", "1 6 c"]);
    assert_eq!(evidence(&rig.folder(), &rig.occasions()).unwrap()[2].events[0].field("n"), "9");
    assert_eq!(rig.backtested(), 4);
}

#[test]
fn an_annex_goes_with_its_segment_and_takes_no_waiting_event_along() {
    let mut rig = Rig::new(recorded(10), at(1000));
    rig.put(1, SEEN);
    rig.annex(0, &[("a", 1, "7")]);
    rig.checkpoint(Duration::ZERO);
    assert_eq!((rig.stream.status().segment, rig.annexes().len()), (1, 0));
    let receipt = rig.annex(0, &[("b", 2, "8")]);
    assert_eq!((receipt.is_misplaced, receipt.accepted), (true, 0));
    rig.reopen().unwrap();
    rig.work(Work::Advance(at(9)));
    rig.checkpoint(Duration::ZERO);
    assert_eq!((rig.seen(), rig.annexes().len()), (vec!["1 1 a".to_string()], 0));
}

#[test]
fn a_damaged_or_missing_annex_is_an_error_that_names_it() {
    let mut rig = Rig::new(recorded(0), at(1000));
    rig.annex(0, &[("a", 1, "7")]);
    let path = rig.annexes().remove(0);
    let whole = fs::read(&path).unwrap();
    for index in 0..whole.len() {
        let mut flipped = whole.clone();
        flipped[index] ^= 0x10;
        for bytes in [&flipped[..], &whole[..index]] {
            fs::write(&path, bytes).unwrap();
            assert!(rig.reopen().unwrap_err().to_string().contains(".annex"), "{index}");
        }
    }
    fs::remove_file(&path).unwrap();
    assert!(rig.reopen().unwrap_err().to_string().contains(".annex"));
}

#[test]
fn annexes_of_the_first_format_are_read() {
    let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/annexes-1");
    if std::env::var_os("WAYSIDE_REMAKE_FIXTURE").is_some() {
        let mut rig = Rig::new(recorded(10), at(1000));
        rig.put(1, SEEN);
        rig.annex(0, &[("a", 1, "7"), ("b", 1, "8")]);
        rig.checkpoint(Duration::DAY);
        rig.annex(0, &[("c", 2, "9")]);
        let _ = fs::remove_dir_all(&fixture);
        copy(&rig.folder(), &fixture);
    }
    let mut rig = Rig::new(recorded(10), at(1000));
    copy(&fixture, &rig.folder());
    rig.reopen().unwrap();
    rig.work(Work::Advance(at(9)));
    assert_eq!(
        (rig.seen(), rig.backtested()),
        (["1 1 a", "1 1 b", "1 2 c"].map(String::from).into(), 3)
    );
}
