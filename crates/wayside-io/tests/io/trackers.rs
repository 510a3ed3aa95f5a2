//! NMEA 0183, GPX, OwnTracks and Traccar.

use std::io::Cursor;

use wayside_io::{Input, Pace};
use wayside_model::schema::Measure;

use crate::common::*;
use crate::realtime::{ids_at_once, survives_damage, warnings};

const HERE: &str = "4807.038,N,01131.000,W";

fn sentence(body: &str) -> String {
    format!("${body}*{:02X}\r\n", body.bytes().fold(0, |sum, byte| sum ^ byte))
}

fn gga(time: &str) -> String {
    sentence(&format!("GPGGA,{time},{HERE},1,08,0.9,545.4,M,46.9,M,,"))
}

fn rmc(time: &str, date: &str) -> String {
    sentence(&format!("GNRMC,{time},A,{HERE},9.0,84.4,{date},003.1,W"))
}

fn gll(time: &str) -> String {
    sentence(&format!("GPGLL,{HERE},{time},A"))
}

fn vtg(knots: u32) -> String {
    sentence(&format!("GPVTG,54.7,T,34.4,M,{knots},N,,K"))
}

fn ids_in(name: &str, text: &str) -> Vec<String> {
    let input = Input::of_reader(name, Cursor::new(text.to_string()), Pace::Stored, &options(&[]));
    read_all(input.unwrap(), 1 << 16).unwrap().ids().into_iter().map(String::from).collect()
}

fn nmea_log() -> String {
    let fix =
        |time: &str| [gga(&format!("{time}.00")), rmc(time, "010326"), vtg(1), gll(time)].concat();
    [fix("080000"), sentence("GPGSV,1,1,00"), fix("080001")].concat()
}

#[test]
fn the_sentences_of_one_fix_give_one_event() {
    let read = read(nmea_log(), &[]);
    assert_eq!(read.ends(), ["2026-03-01T08:00:00Z", "2026-03-01T08:00:01Z"]);
    assert_eq!(read.points()[0], Some((-11.516666667, 48.1173)));
    assert_eq!(read.measure(Measure::Speed), [Some(4.63); 2]);
    assert_eq!(read.measure(Measure::Heading), [Some(84.4); 2]);
    assert_eq!([read.field("satellites")[0], read.field("altitude")[0]], ["8", "545.4"]);
    assert_has(&warnings(&read), "1 sentence was of a type that is not read: `GSV`");
    assert_eq!(ids_in("logs/van.2.nmea.gz", &gll("080000")), ["van.2"]);
}

#[test]
fn fixes_within_a_second_stay_apart() {
    let fast = [gga("080000.0"), gll("080000"), gga("080000.5"), gll("080000")].concat();
    assert_eq!(read(fast, &[]).ends(), ["08:00:00", "08:00:00.5"]);
    let moved = sentence("GPGLL,4807.039,N,01131.000,W,080000,A");
    assert_eq!(read([gll("080000"), gll("080000"), moved].concat(), &[]).events.len(), 2);
}

#[test]
fn a_speed_may_lead_or_follow_its_fix() {
    let [first, second] = [gga("080000"), gga("080001")];
    for log in [
        [&*first, &vtg(9), &second, &vtg(18)].concat(),
        [&*vtg(9), &first, &vtg(18), &second].concat(),
    ] {
        assert_eq!(read(log, &[]).measure(Measure::Speed), [Some(4.63), Some(9.26)]);
    }
}

#[test]
fn dates_carry_across_midnight_in_both_directions() {
    let expected = ["2025-12-31T23:59:59Z", "2026-01-01T00:00:01Z"];
    let (before, after) = (gll("235959"), gll("000001"));
    let undated = [&*before, &after].concat();
    for (log, flags) in [
        ([&*rmc("235959", "311225"), &after].concat(), &[][..]),
        ([&*before, &rmc("000001", "010126")].concat(), &[]),
        ([&*before, &sentence("GPZDA,000000,01,01,2026,,"), &after].concat(), &[]),
        (undated.clone(), &["--received 2025-12-31"]),
        (undated.clone(), &["--received 2026-01-01T00:00:02Z"]),
        (format!("2026-01-01 00:00:00.2 {before}[2026-01-01T01:00:02+01:00] {after}"), &[]),
        (format!("1767225599000;N;{before}1767225601000;N;{after}"), &[]),
    ] {
        let read = read(&log, flags);
        assert_eq!(
            (read.ends(), read.ids()),
            (expected.map(String::from).into(), vec!["in"; 2]),
            "{log}"
        );
    }
    assert_eq!(read(undated, &[]).ends(), ["23:59:59", "24:00:01"]);
    assert_eq!(read([gll("060000"), gll("210000")].concat(), &[]).ends()[1], "21:00:00");
    let days_apart = [rmc("080000", "010326"), gga("080001"), rmc("080001", "050326")].concat();
    assert_eq!(read(days_apart, &[]).ends()[1], "2026-03-05T08:00:01Z");
}

#[test]
fn tag_blocks_and_prefixes_keep_receivers_apart() {
    let fix = gll("080000");
    let tagged = read(format!("\\s:a,c:1772352000*00\\{fix}\\c:1772352000,s:b*00\\{fix}"), &[]);
    assert_eq!((tagged.ids(), &*tagged.ends()[1]), (vec!["a", "b"], "2026-03-01T08:00:00Z"));
    assert_eq!(
        read(format!("van1: {fix}2026-03-01 08:00:00 van2 {fix}"), &[]).ids(),
        ["van1", "van2"]
    );
    assert_eq!(read(format!("1 {fix}2 {}", gll("080001")), &[]).ids(), ["in", "in"]);
}

#[test]
fn bad_and_void_sentences_are_counted() {
    let log = [
        "46.9,M,,*47\n".into(),
        sentence("GPRMC,000012,V,,,,,,,060180,,"),
        sentence(&format!("GPGGA,075959,{HERE},0,00,,,M,,M,,")),
        rmc("080000", "010326"),
        gga("080001").replace("4807", "4808"),
        format!("{}{}", &gga("080002")[..58], gga("080003")),
        sentence("GPGLL,48.1173,N,11.5166,W,080004,A"),
        "!AIVDM,1,1,,A,13u?etPv2;0n:dDPwUM1U1Cb069D,0*24\n".into(),
        format!("$GPGLL,{HERE},080005,A\n").replace("GP", "II"),
    ];
    let read = read([&log[..3], &[gga("075959")], &log[3..]].concat().concat(), &[]);
    let seconds: Vec<String> = read.ends().iter().map(|it| it[8..].into()).collect();
    assert_eq!(seconds, ["01T07:59:59Z", "01T08:00:00Z", "01T08:00:03Z", "01T08:00:05Z"]);
    let reasons = [
        (1, "it holds no NMEA sentence"),
        (6, "its checksum is wrong"),
        (7, "it is cut short before its checksum"),
        (8, "`48.1173,N` is not a latitude"),
    ];
    assert_eq!(read.reasons(), reasons);
    assert_has(&warnings(&read), "2 sentences were void");
    assert_has(&warnings(&read), "1 sentence was AIS, which is not read: `!AIVDM`");
    assert_has(&refusal(&log[7], &[]), "it is AIS");
}

#[test]
fn a_table_with_a_column_of_sentences_is_a_table() {
    let raw = gll("080000");
    let raw = raw.trim();
    for table in [
        format!("id;time;raw\na;1;{raw}\na;2;{raw}\n"),
        format!("id,time,raw\na,1,\"{raw}\"\na,2,\"{raw}\"\n"),
        format!("{{\"id\":\"a\",\"time\":1,\"raw\":\"{raw}\"}}\n{{\"id\":\"a\",\"time\":2}}\n"),
    ] {
        assert_eq!(read(table, &[]).ends(), ["1", "2"]);
    }
}

#[test]
fn a_stream_does_not_hold_back_a_whole_fix() {
    let fixes = ["080000", "080001", "080002"].map(|time| gga(time) + &rmc(time, "010326"));
    assert_eq!(ids_at_once(fixes.concat()).len(), 3);
    assert_eq!(ids_at_once(&GPX[..GPX.find("</trkseg>").unwrap()]), ["Tom & Jerry"]);
}

const GPX: &str = r#"<?xml version="1.0"?><!-- a > b -->
<gpx version="1.1"><metadata><name>file</name><time>2020-01-01T00:00:00Z</time></metadata>
<wpt lat="1" lon="1"><name>home</name><time>2020-01-01T00:00:00Z</time></wpt>
<trk><name>Tom &amp; Jerry</name><trkseg>
  <trkpt lon='11.5' lat='48.1'><ele>520</ele><time>
    2026-03-01T09:00:00+01:00
  </time><name>point</name><course>90</course><speed>4.5</speed></trkpt>
</trkseg></trk>
<trk><extensions><x:name>colour</x:name></extensions><trkseg>
  <trkpt lat="48.2" lon="11.6"><time>2026-03-01T08:00:01Z</time><extensions><t:TrackPointExtension>
    <t:hr>120</t:hr><t:speed>5</t:speed><t:bearing>10</t:bearing></t:TrackPointExtension></extensions></trkpt>
  <trkpt lat="48.2" lon="11.6"/>
</trkseg><trkseg><trkpt lat="48.3" lon="11.7"><time>2026-03-01T08:00:02Z</time></trkpt></trkseg></trk>
<trk><trkseg><trkpt lat="1" lon="2"><time>2026-03-01T08:00:03Z</time></trkpt></trkseg></trk>
<trk><name><![CDATA[<van>]]></name><trkseg><trkpt lat="1" lon="2"><time>2026-03-01T08:00:04Z</time></trkpt></trkseg></trk>
</gpx>"#;

#[test]
fn gpx_gives_the_points_of_its_tracks() {
    let read = read(GPX, &[]);
    assert_eq!(read.ids(), ["Tom & Jerry", "in", "in", "in#2", "<van>"]);
    assert_eq!((&*read.ends()[0], read.points()[0]), ("2026-03-01T08:00:00Z", Some((11.5, 48.1))));
    assert_eq!(read.measure(Measure::Speed)[..3], [Some(4.5), Some(5.0), None]);
    assert_eq!(read.measure(Measure::Heading)[..3], [Some(90.0), Some(10.0), None]);
    assert_eq!(read.field("altitude")[..2], ["520", ""]);
    assert_eq!(read.reasons(), [(12, "the time is missing")]);
    assert_has(&warnings(&read), "1 point was not on a track, and left out: `wpt`");
}

#[test]
fn gpx_that_is_cut_off_or_has_no_track_says_so() {
    let cut = read(&GPX[..GPX.find("<t:hr>").unwrap()], &[]);
    assert_eq!((cut.events.len(), cut.rejects.len()), (1, 1));
    assert_has(&cut.rejects[0].reason, "cut off");
    let route = r#"<gpx><rte><rtept lat="1" lon="2"/></rte></gpx>"#;
    assert_has(&refusal(route, &[]), "no track points");
    let endless = format!("<gpx><trk><trkseg><trkpt>{}", "<a>1</a>".repeat(140_000));
    assert_has(&refusal(endless, &[]), "longer than the limit");
}

fn owntracks(more: &str) -> String {
    format!("{{\"_type\":\"location\",\"tst\":1772352000,\"lat\":48.1,\"lon\":11.5{more}}}\n")
}

#[test]
fn owntracks_counts_in_kilometres_an_hour() {
    let lwt = "{\"_type\":\"lwt\",\"tst\":\"1\"}\n".into();
    let moving = owntracks(r#","tid":"ab","vel":36,"cog":90,"acc":12"#);
    let read = read([lwt, moving, owntracks(r#","vel":-1,"cog":-1"#)].concat(), &[]);
    assert_eq!((read.ids(), &*read.ends()[0]), (vec!["ab", "in"], "2026-03-01T08:00:00Z"));
    assert_eq!(read.measure(Measure::Speed), [Some(10.0), None]);
    assert_eq!(read.measure(Measure::Heading), [Some(90.0), None]);
    assert_eq!((read.field("accuracy")[0], read.measure(Measure::Accel)[0]), ("12", None));
    assert_eq!((read.counts.unknown_speeds, read.counts.skipped), (1, 0));
    assert_has(&warnings(&read), "1 message was not a location, and left out: `lwt`");
}

#[test]
fn phones_that_share_a_tracker_id_stay_apart() {
    let posted = |user| owntracks(&format!(r#","tid":"ne","topic":"owntracks/{user}/phone""#));
    assert_eq!(read(["a", "b", "a"].map(posted).concat(), &[]).ids(), ["ne", "b/phone", "ne"]);
    let message = owntracks(r#","tid":"ne""#);
    assert_eq!(read(format!("owntracks/a/phone {message}"), &[]).ids(), ["a/phone"]);
    let recorded = format!("2026-03-01T08:00:05Z\t*                 \t{message}");
    assert_eq!(ids_in("store/rec/a/phone/2026-03.rec", &recorded), ["a/phone"]);
    assert_eq!(ids_in("trips/march/monday.rec", &recorded), ["ne"]);
}

const POSITION: &str = r#"{"id":5,"attributes":{"ignition":true},"deviceId":7,"protocol":"gt06","serverTime":"2026-03-01T08:00:09.000+00:00","deviceTime":"2026-03-01T08:00:05.000+0000","fixTime":"2026-03-01T08:00:00.000+00:00","valid":true,"latitude":48.1,"longitude":11.5,"speed":9.0,"course":90.0,"accuracy":0.0}"#;
const DEVICE: &str = r#""device":{"id":7,"name":"Van","uniqueId":"0123"}"#;

fn forwarded() -> String {
    let void = POSITION.replace(r#""valid":true"#, r#""valid":false"#);
    let event = r#""event":{"deviceId":7,"type":"deviceOffline"}"#;
    format!(
        "{{\"position\":{POSITION},{DEVICE}}}\n{{\"position\":{void},{DEVICE}}}\n{{{event},{DEVICE}}}\n"
    )
}

#[test]
fn traccar_counts_in_knots_and_marks_what_is_not_valid() {
    let all = read(forwarded(), &[]);
    assert_eq!((all.ids(), all.field("name")), (vec!["0123"; 2], vec!["Van"; 2]));
    assert_eq!(all.ends(), ["2026-03-01T08:00:00Z", "2026-03-01T08:00:05Z"]);
    assert_eq!(all.points(), [Some((11.5, 48.1)), None]);
    assert_eq!(all.measure(Measure::Speed), [Some(4.63), None]);
    assert_eq!((all.field("valid"), all.field("accuracy")[0]), (vec!["true", "false"], ""));
    assert_has(&warnings(&all), "1 position was marked as not valid");
    assert_has(&warnings(&all), "without a position, and left out: `deviceOffline`");
    let bare = read(POSITION.replace("\"2026-03-01T08:00:00.000+00:00\"", "1772352000000"), &[]);
    assert_eq!((bare.ids(), &bare.ends()[0]), (vec!["7"], &all.ends()[0]));
    let input = open(forwarded(), &[]).unwrap();
    let mut layout = whole_layout(input.schema());
    layout.fields = vec!["ignition".into(), "position.attributes.ignition".into()];
    let named = drain(input, layout, 64).unwrap();
    assert_eq!(
        [named.field("ignition")[0], named.field("position.attributes.ignition")[0]],
        ["true"; 2]
    );
}

#[test]
fn a_long_key_over_many_values_is_refused() {
    let nested = format!(",\"{}\":{{{}\"z\":1}}", "k".repeat(50_000), "\"a\":1,".repeat(100));
    let read = read([owntracks(""), owntracks(""), owntracks(&nested)].concat(), &[]);
    assert_eq!(read.reasons(), [(3, "its paths add up to more than 1 MiB")]);
}

#[test]
fn damage_never_panics() {
    let unchecked =
        nmea_log().lines().map(|it| format!("1772352000 van {}\n", &it[..it.len() - 3])).collect();
    for sample in [
        nmea_log(),
        unchecked,
        GPX.into(),
        owntracks(",\"vel\":3").repeat(5),
        forwarded().repeat(2),
    ] {
        survives_damage(sample.as_bytes());
    }
}
