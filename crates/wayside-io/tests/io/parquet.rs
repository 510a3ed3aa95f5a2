//! Parquet as pyarrow writes it: see `fixtures/make_parquet.py`.

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use wayside_model::schema::Measure;

use crate::common::*;

const TYPES: &[u8] = include_bytes!("../fixtures/types.parquet");

#[test]
fn every_type_is_spelt_as_in_a_table() {
    let read = read(TYPES, &[]);
    assert_eq!(read.ids(), ["a, \"1\"", "b\n2"]);
    assert_eq!(read.ends(), ["2026-03-01T08:00:00.251Z", "1969-12-31T23:59:59Z"]);
    assert_eq!(read.points(), [Some((11.5, 48.1)), None]);
    for (name, values) in [
        ("speed_kmh", ["36.1", ""]),
        ("local", ["2026-03-01T08:00:00.251", "1969-12-31T23:59:59"]),
        ("service_date", ["2026-03-01", "1969-12-31"]),
        ("due", ["08:00:00.251", "23:59:59"]),
        ("fare", ["-0.05", "12.30"]),
        ("serial", ["18446744073709551615", "0"]),
        ("open", ["true", ""]),
        ("stops", ["[1,3]", ""]),
        ("key", ["00000000-0000-0000-0000-0000000000ff", ""]),
        ("blob", ["00ff", "text"]),
        ("half", ["1.5", ""]),
    ] {
        assert_eq!(read.field(name), values, "{name}");
    }
    assert!((read.measure(Measure::Speed)[0].unwrap() - 36.1 / 3.6).abs() < 1e-9);
    assert_eq!(open(TYPES, &[]).unwrap().describe_format(), "Parquet");
}

#[test]
fn a_geometry_is_the_location_if_it_is_a_point() {
    let read = read(include_bytes!("../fixtures/geo.parquet"), &[]);
    assert_eq!(read.points(), [Some((11.5, 48.1)), Some((-3.0, 4.0)), None, None]);
    assert_eq!(read.ends()[..2], ["2026-03-01T08:00:00.251Z", "1969-12-31T23:59:59Z"]);
    assert_eq!(read.reasons(), [(4, "the lon `other than a point` is not a number")]);
}

#[test]
fn columns_stay_in_step_across_pages() {
    let input = open(include_bytes!("../fixtures/long.parquet"), &[]).unwrap();
    let read = read_all(input, 1 << 16).unwrap();
    assert_eq!(read.events.len(), 5000);
    for (row, event) in read.events.iter().enumerate() {
        assert_eq!(
            (event.id.to_string(), event.field("n")),
            ((row % 7).to_string(), ["", "[1]", "[2,2]"][row % 3])
        );
    }
}

#[test]
fn damage_is_an_error_of_the_input() {
    assert_has(&refusal(&TYPES[..TYPES.len() - 9], &[]), "its Parquet data cannot be read");
    let mut dice = ChaCha8Rng::seed_from_u64(1);
    let refused = (0..300).filter_map(|_| {
        let mut bytes = TYPES.to_vec();
        bytes[dice.random_range(8..TYPES.len())] = dice.random();
        open(bytes, &[]).and_then(|input| read_all(input, 1 << 16)).err()
    });
    let statuses: Vec<u8> = refused.map(|error| error.exit_status()).collect();
    assert!(statuses.len() > 30 && statuses.iter().all(|&it| it == 2), "{statuses:?}");
}

#[test]
fn folders_of_a_partitioned_table_are_columns_and_a_pandas_duration_is_seconds() {
    let bytes = std::io::Cursor::new(include_bytes!("../fixtures/durations.parquet"));
    let name = "day/vehicle_id=bus%2C7/route=__HIVE_DEFAULT_PARTITION__/part=0.parquet";
    let input = wayside_io::Input::of_reader(name, bytes, wayside_io::Pace::Stored, &options(&[]));
    let read = read_all(input.unwrap(), 1 << 16).unwrap();
    assert_eq!((read.ids(), read.field("route")), (vec!["bus,7"; 2], vec![""; 2]));
    assert_eq!(read.ends(), ["0", "50.5"]);
}
