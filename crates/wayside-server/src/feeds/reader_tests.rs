use wayside_model::time::Time;

use super::*;
use crate::feeds::memory::Memory;
use crate::feeds::parcel::Parcel;

/// 2026-03-01T08:00:00Z.
const EIGHT: i64 = 1_772_352_000_000;

fn message(payload: impl AsRef<[u8]>) -> Message {
    Message { topic: "fleet/van".into(), payload: payload.as_ref().into(), received: Time(EIGHT) }
}

fn read<T: AsRef<[u8]>>(payloads: &[T]) -> Reading {
    read_all(&Vec::from_iter(payloads.iter().map(message)), &ReadOptions::default())
}

fn frame(name: &str) -> Vec<u8> {
    let frames = include_str!("../../../wayside-io/tests/io/v2x/frames.txt");
    let hex = frames.lines().find_map(|it| it.strip_prefix(name)?.strip_prefix(' ')).unwrap();
    (0..hex.len()).step_by(2).map(|at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap()).collect()
}

/// Each event's message and id.
fn ids(reading: &Reading) -> Vec<String> {
    reading.items.iter().map(|it| format!("{} {}", it.message, it.sent.event.id)).collect()
}

#[test]
fn any_mix_of_messages_is_read_as_each_is_alone() {
    let sound = [
        r#"{"id": "a", "time": 1772352000, "lon": 1, "lat": 2, "speed": 3}"#,
        r#"{"id": "b", "time": 1772352000500, "lon": 1, "lat": 2, "speed": 4}"#,
        r#"{"id": "c", "time": "2026-03-01T08:00:01Z", "lon": 1, "lat": 2, "speed": 5}"#,
        "{\n \"vehicle\": \"d\",\n \"ts\": 1772352002,\n \"x\": 5, \"y\": 6, \"say\": \"\\\":[\"\n}",
        r#"{"id": "gateway", "time": 1772352003, "vehicles": [{"id": "e", "time": 1772352003}]}"#,
        r#"{"id": "f", "time": 1772352004, "doors": [{"open": true}]}"#,
        r#"{"_type": "location", "tst": 1772352005, "lon": 1, "lat": 2, "vel": 36}"#,
        "{\"id\": \"g\", \"time\": 1772352006}\n{\"id\": \"h\", \"time\": 1772352007}",
        "id,time\ni,1772352008\n",
    ];
    let unsound = [
        r#"{"id": "j", "time": "soon", "lon": 1, "lat": 2, "speed": 5}"#,
        r#"{"id": "", "time": 1772352000, "lon": 1, "lat": 2, "speed": 3}"#,
        r#"{"id": "k", "time": "#,
        "{}",
        "online",
        "\0\u{14}\u{1}",
    ];
    let alone = sound.map(|it| read(&[it]));
    let told = alone.iter().flat_map(|it| &it.items).map(|it| it.sent.event.id.as_str());
    assert_eq!(Vec::from_iter(told), ["a", "b", "c", "d", "e", "f", "fleet/van", "g", "h", "i"]);
    assert_eq!(alone[5].items[0].field("topic.2").unwrap(), "van");

    let all = [&sound[..], &unsound].concat();
    for seed in 0..40 {
        let picks = Vec::from_iter((0..seed).map(|it| combine(seed, it) as usize % all.len()));
        let reading = read(&Vec::from_iter(picks.iter().map(|&it| all[it])));
        let expected = picks.iter().filter_map(|&it| alone.get(it)).flat_map(|it| &it.items);
        let told = |it: &Item| (it.sent.event.clone(), it.sent.digest);
        assert_eq!(
            Vec::from_iter(reading.items.iter().map(told)),
            Vec::from_iter(expected.map(told))
        );
        let rejected = (0..picks.len()).filter(|&it| picks[it] >= sound.len());
        assert_eq!(Vec::from_iter(reading.rejects.iter().map(|it| it.0)), Vec::from_iter(rejected));
    }
}

#[test]
fn a_message_that_comes_again_later_is_an_exact_repeat() {
    let owntracks = br#"{"_type": "location", "tst": 1772352005, "lon": 1, "lat": 2}"#;
    for payload in [&br#"{"id": "a", "time": 1772352000}"#[..], owntracks, &frame("cam")] {
        let later = Message { received: Time(EIGHT + 700), ..message(payload) };
        let items = read_all(&[message(payload), later], &ReadOptions::default()).items;
        assert_eq!(
            (items[0].sent.digest, items[0].time()),
            (items[1].sent.digest, items[1].time())
        );
    }
}

#[test]
fn frames_are_read_around_damage_and_a_map_is_no_fault() {
    let cut = frame("cam")[..20].to_vec();
    let hex = crate::hex(&frame("cam")).into_bytes();
    let reading = read(&[frame("cam"), cut.clone(), frame("mapem"), hex]);
    assert_eq!(ids(&reading), ["0 4711", "3 4711"]);
    let [(1, reject)] = &reading.rejects[..] else { panic!("{:?}", reading.rejects) };
    assert_eq!(reject.record, crate::hex(&cut));
    assert_eq!(read(&[frame("mapem")]).sum_up(1).1.without_events, 1);
}

#[test]
fn lights_last_from_one_reading_to_the_next() {
    let mut memory = Memory::default();
    let mut apart = Vec::new();
    let frames = ["cam_with_lights", "cam", "cam_reversing"].map(frame);
    for frame in &frames {
        let mut items = read(&[frame]).items;
        memory.complete(&mut items);
        apart.extend(items.into_iter().map(|it| it.sent.event));
    }
    let together = Vec::from_iter(read(&frames).items.into_iter().map(|it| it.sent.event));
    assert_eq!(apart, together);
    let has_blinkers =
        |it: &wayside_model::event::Event| it.fields.iter().any(|it| it.0 == "blinker_left");
    assert_eq!(Vec::from_iter(apart.iter().map(has_blinkers)), [true, true, false]);
}

#[test]
fn a_fix_whose_sentences_are_read_apart_gives_one_event() {
    let gga = "$GPGGA,080000.00,5230.0,N,01324.0,E,1,08,0.9,40.0,M,,M,,";
    let rmc = "$GPRMC,080000.00,A,5230.0,N,01324.0,E,10.0,90.0,010326,,";
    assert_eq!(ids(&read(&[gga, rmc])), ["0 fleet/van"]);
    let mut memory = Memory::default();
    let counts = [gga, rmc, &gga.replace("080000", "080001")].map(|sentence| {
        let mut items = read(&[sentence]).items;
        memory.complete(&mut items);
        items.len()
    });
    assert_eq!(counts, [1, 0, 1]);
}

#[test]
fn rows_with_no_header_are_read_together() {
    let columns = [("id", "1"), ("time", "2")].map(|it| (it.0.parse().unwrap(), it.1.into()));
    let options =
        ReadOptions { no_header: true, columns: columns.into(), ..ReadOptions::default() };
    let reading = read_all(&["a,1", "b,soon", "c;3", "d,4"].map(message), &options);
    assert_eq!(ids(&reading), ["0 a", "2 c", "3 d"]);
    assert_eq!(Vec::from_iter(reading.rejects.iter().map(|it| &it.1.record)), ["b,soon"]);
}

#[test]
fn a_parcel_keeps_each_events_own_fields_and_leaves_out_another_form() {
    let payloads = [
        r#"{"id": "odd", "time": 1, "lon": 1, "lat": 2}"#,
        r#"{"id": "b", "time": 3, "x": 1, "y": 2, "route": "7"}"#,
        r#"{"id": "a", "time": 2, "door": "open"}"#,
        r#"{"id": "c", "time": 4, "x": 3, "y": 4}"#,
    ];
    let parcels = Parcel::pack(read(&payloads).items, None);
    let events =
        |items: &mut dyn Iterator<Item = Item>| Vec::from_iter(items.map(|it| it.sent.event));
    let ordered = [2, 1, 3].map(|it| payloads[it]);
    assert_eq!(
        events(&mut Item::unpack(parcels[0].delivery(), 0)),
        events(&mut read(&ordered).items.into_iter())
    );
    assert_eq!(Vec::from_iter(parcels.iter().map(|it| it.items.len())), [3, 1]);
}

#[test]
fn a_tag_block_may_name_the_source() {
    let rmc = "$GPRMC,080000.00,A,5230.0,N,01324.0,E,10.0,90.0,010326,,";
    let tagged = ["s:boat", "c:1772352000"].map(|tag| format!("\\{tag}*00\\{rmc}"));
    assert_eq!(ids(&read(&tagged)), ["0 boat", "1 fleet/van"]);
}

#[test]
fn a_message_past_a_limit_is_one_reject() {
    for (payload, cause) in [
        ("x".repeat((16 << 20) + 1), "more than 16 MiB"),
        ("$\n".repeat(1001), "1000 lines"),
        ("{}".repeat(1001), ""),
    ] {
        let reading = read(&[payload, r#"{"id": "a", "time": 1}"#.into()]);
        assert_eq!(ids(&reading), ["1 a"]);
        let [(0, reject)] = &reading.rejects[..] else { panic!("{}", reading.rejects.len()) };
        assert!(reject.reason.contains(cause) && reject.record.len() <= 1000, "{reject:?}");
    }
}
