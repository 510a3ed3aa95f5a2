use std::fs;

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use wayside_runtime::live::backtest;

use super::*;

const RULES: &str = "
    region bay = circle((50, 50), 30 m)
    rule came each v when v(enters bay) emit pace = v.speed
    rule high each v when episode v(n > 3)
    rule relay each a, b when a(n = 9) then b(n = 0) within 2 s
    rule near each a, b when a(distance(b) < 15 m) cooldown 10 s
    rule lost each v when v() then no v() within 6 s
    rule busy each r: came when r() group by r every 20 s emit times = count()
";

fn last_segment(rig: &Rig) -> PathBuf {
    fs::read_dir(rig.folder().join("log")).unwrap().map(|it| it.unwrap().path()).max().unwrap()
}

#[test]
fn a_crash_at_any_point_loses_and_repeats_no_match() {
    for seed in 0..8 {
        let random = &mut ChaCha8Rng::seed_from_u64(seed);
        let [mut steady, mut rig] = [(); 2].map(|()| Rig::new(recorded(3), at(1000)));
        for second in 0..80 {
            let row = |_| {
                let [x, y, n] = [100, 100, 10].map(|most| random.random_range(0..most));
                let id = ["a", "b", "c", "d", "e", "an id too long for a key"]
                    [random.random_range(0..6)];
                (id, second - random.random_range(0..3), format!("{x},{y},{n}"))
            };
            let rows: Vec<_> = (0..4).map(row).collect();
            let rows = Vec::from_iter(rows.iter().map(|it| (it.0, it.1, it.2.as_str())));
            let number = (second % 25 == 0).then_some(1 + second as u64 / 25);
            for rig in [&mut steady, &mut rig] {
                number.into_iter().for_each(|number| rig.put(number, RULES));
            }
            steady.work(events("x,y,n", &rows));

            let (crash, length) =
                (random.random_range(0..12), last_segment(&rig).metadata().unwrap().len());
            rig.commit(events("x,y,n", &rows)).unwrap();
            match crash {
                0 => {
                    let file = fs::File::options().write(true).open(last_segment(&rig)).unwrap();
                    file.set_len(random.random_range(length..file.metadata().unwrap().len()))
                        .unwrap();
                }
                // The matches are given, but never stored.
                1 => drop(rig.stream.fire(rig.now).unwrap()),
                2 | 3 => {}
                _ => rig.fire(),
            }
            if crash == 4 || crash == 5 {
                rig.checkpoint(Duration::ZERO);
            }
            if crash < 5 || crash == 6 {
                rig.reopen().unwrap();
                assert_eq!(rig.work(events("x,y,n", &rows)).is_repeat, crash != 0);
            }
        }
        assert!(rig.matches == steady.matches, "seed {seed}");

        let first = Vec::from_iter(rig.matches.iter().filter(|it| it.subscription == 1).cloned());
        let (mut whole, _) = backtest(
            &steady.folder(),
            &steady.compile(1, RULES),
            Time::MIN..=Time::MAX,
            usize::MAX,
        )
        .unwrap();
        whole.retain(|it| it.at <= steady.stream.status().seal);
        assert!(first == whole, "seed {seed}");
        for rule in ["came", "high", "relay", "near", "lost", "busy"] {
            assert!(first.iter().any(|it| it.rule == rule), "seed {seed} has no {rule}");
        }
    }
}

#[test]
fn damage_before_the_end_is_an_error_and_nothing_is_cut() {
    let mut rig = Rig::new(recorded(0), at(100));
    rig.work(events("n", &[("a", 0, "1")]));
    let (path, first) = (last_segment(&rig), last_segment(&rig).metadata().unwrap().len() as usize);
    rig.work(events("n", &[("a", 1, "1")]));
    let whole = fs::read(&path).unwrap();
    for index in 0..first {
        let mut damaged = whole.clone();
        damaged[index] ^= 4;
        fs::write(&path, &damaged).unwrap();
        let error = rig.reopen().unwrap_err().to_string();
        assert!(error.contains("damaged") || error.contains("newer Wayside"), "{error}");
        assert_eq!(fs::read(&path).unwrap(), damaged);
    }
}

#[test]
fn a_damaged_checkpoint_is_an_error_and_a_whole_log_stands_in_for_it() {
    let mut rig = Rig::new(recorded(0), at(100));
    rig.put(1, "rule rise each v when v(n > prev(n))");
    rig.work(events("n", &[("a", 0, "1"), ("a", 1, "2")]));
    rig.checkpoint(Duration::DAY);
    let path = rig.folder().join("checkpoint");
    let bytes = fs::read(&path).unwrap();
    fs::write(&path, &bytes[..bytes.len() - 1]).unwrap();
    assert!(rig.reopen().unwrap_err().to_string().contains("it is damaged"));
    fs::remove_file(path).unwrap();
    rig.reopen().unwrap();
    rig.work(Work::Advance(at(1)));
    assert_eq!(rig.seen(), ["1 1 a"]);
}
