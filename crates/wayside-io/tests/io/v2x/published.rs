//! Published frames, against the decoded values that were published beside them.

use wayside_model::schema::Measure;

use super::*;

fn sample(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/../../../shared/data/v2x/{name}", env!("CARGO_MANIFEST_DIR")))
        .unwrap()
}

/// What is inside the innermost of these elements.
fn inside<'a>(xml: &'a str, path: &str) -> &'a str {
    path.split('/').fold(xml, |xml, name| {
        let (_, rest) = xml.split_once(&format!("<{name}>")).unwrap();
        rest.split_once(&format!("</{name}>")).unwrap().0.trim()
    })
}

#[test]
#[ignore = "needs ../shared"]
fn the_bsms_decode_to_their_published_values() {
    let found = read(sample("j2735.MessageFrame.128.bsms.uper"), RECEIVED);
    let xml = String::from_utf8(sample("j2735.MessageFrame.128.bsms.xer")).unwrap();
    let cores: Vec<&str> = xml.split("<coreData>").skip(1).collect();
    assert_eq!((found.events.len(), cores.len(), found.reasons()), (128, 128, vec![]));
    for (event, core) in found.events.iter().zip(cores) {
        assert_eq!(event.id.as_str(), inside(core, "id").replace(' ', ""));
        assert_eq!((event.stamp.end.0 % 60_000).to_string(), inside(core, "secMark"));
        let point = event.location.point().unwrap();
        let (field, measure) =
            (|name| event.field(name).parse().ok(), |it: Measure| event.measures[it as usize]);
        for (path, value, step, unavailable) in [
            ("msgCnt", field("message_count"), 1.0, ""),
            ("lat", Some(point.y), 1e-7, ""),
            ("long", Some(point.x), 1e-7, ""),
            ("elev", field("elevation"), 0.1, "-4096"),
            ("semiMajor", field("accuracy_major"), 0.05, "255"),
            ("semiMinor", field("accuracy_minor"), 0.05, "255"),
            ("orientation", field("accuracy_angle"), 360.0 / 65_535.0, "65535"),
            ("speed", measure(Measure::Speed), 0.02, "8191"),
            ("heading", measure(Measure::Heading), 0.0125, "28800"),
            ("angle", field("steering"), 1.5, "127"),
            ("accelSet/long", measure(Measure::Accel), 0.01, "2001"),
            ("accelSet/lat", field("accel_across"), 0.01, "2001"),
            ("vert", field("accel_vertical"), 0.02 * 9.80665, "-127"),
            ("yaw", field("yaw_rate"), 0.01, ""),
            ("width", measure(Measure::Width), 0.01, "0"),
            ("length", measure(Measure::Length), 0.01, "0"),
        ] {
            let code = value.map(|it: f64| ((it / step).round() as i64).to_string());
            assert_eq!(code.as_deref().unwrap_or(unavailable), inside(core, path), "{path}");
        }
        for (path, name) in [
            ("transmission", "transmission"),
            ("traction", "traction_control"),
            ("abs", "antilock"),
            ("scs", "stability_control"),
            ("brakeBoost", "brake_boost"),
            ("auxBrakes", "aux_brakes"),
        ] {
            let word = inside(core, path).trim_matches(['<', '/', '>']);
            assert_eq!(event.field(name), word.replace("unavailable", ""));
        }
        assert_eq!((inside(core, "wheelBrakes"), event.field("brake_light")), ("10000", ""));
    }
    let ends = clocks(&found);
    assert_eq!([&ends[0], &ends[127]], ["07:59:59.299", "08:00:02.4"]);
    assert_eq!(read(xml, RECEIVED).events, found.events);
}

#[test]
#[ignore = "needs ../shared"]
fn the_spat_decodes_to_its_published_values() {
    let flags = ["--received 2026-03-01T08:36:35Z"];
    let (found, xml) = (read(sample("SPAT1_MF.hex"), &flags), sample("SPAT_MF.xml"));
    assert_eq!(read(&xml, &flags).events, found.events);
    assert_eq!(read(sample("ode_valid.spat.json"), &[]).ids(), found.ids());
    let xml = String::from_utf8(xml).unwrap();
    let groups: Vec<&str> = xml.split("<MovementState>").skip(1).collect();
    assert_eq!((found.events.len(), groups.len()), (6, 6));
    for (event, group) in found.events.iter().zip(groups) {
        assert_eq!(event.id.as_str(), format!("12111/{}", inside(group, "signalGroup")));
        assert_eq!(format!("<{}/>", event.field("phase")), inside(group, "eventState"));
        for (path, name) in [("minEndTime", "min_remaining"), ("maxEndTime", "max_remaining")] {
            let end = inside(group, path).parse::<i64>().unwrap() * 100 - (36 * 60_000 + 35_176);
            assert_eq!(event.field(name).parse(), Ok(end.max(0) as f64 / 1000.0));
        }
    }
}
