//! SUMO's floating-car data, vehicle types and traffic lights.

use std::sync::Arc;

use wayside_io::{Content, Definitions, ReadError, Source};
use wayside_model::schema::{Measure, PlaceForm};

use crate::common::*;

const TYPES: &str = r#"<routes>
    <vTypeDistribution id="mix">
        <vType id="long" vClass="bus" length="18"><param key="a" value="b"/></vType>
        <vType id="van" vClass="delivery"/>
    </vTypeDistribution>
    <!-- <vType id="long" length="1"/> -->
    <vType id="narrow" refId="long" width="2"/>
    <vType id="kid" vClass="pedestrian" length="0.2"/>
    <vehicle id="a" type="mix" depart="0"/>
</routes>"#;

/// `agents` begin on line 3.
fn step(agents: &str) -> String {
    format!("<fcd-export>\n<timestep time=\"1.50\">\n{agents}\n</timestep>\n</fcd-export>\n")
}

fn define(texts: &[&str]) -> Result<Definitions, ReadError> {
    let mut all = Definitions::default();
    for text in texts {
        let file = file(text);
        if let Content::Definitions(more) =
            Content::open(&Source::Path(file.path().into()), &options(&[]))?
        {
            all.merge(more, "types")?;
        }
    }
    Ok(all)
}

fn read_typed(text: &str) -> Read {
    let definitions = Arc::new(define(&[TYPES]).unwrap());
    read_all(open(text, &[]).unwrap().with_definitions(definitions), 1 << 16).unwrap()
}

fn kinds(read: &Read) -> Vec<&str> {
    read.events.iter().map(|event| event.kind.as_str()).collect()
}

#[test]
fn types_give_the_kind_the_size_and_the_centre() {
    let read = read_typed(&step(
        r#"<vehicle id="a&amp;b" x="500" y="0" angle="90" type="long" speed="3" acceleration="-1" lane="e_0"/>
        <vehicle id='b' x='500' y='9' angle='0' type='DEFAULT_VEHTYPE@b'></vehicle>
        <vehicle id="c" x="500" y="0" angle="180" type="van"/>
        <vehicle id="d" x="500" y="0" angle="270" type="narrow"/>
        <person id="d" x="600" y="0" angle="90" type="kid"/>"#,
    ));
    assert_eq!(read.ids(), ["a&b", "b", "c", "d", "person:d"]);
    assert_eq!(kinds(&read), ["bus", "car", "truck", "bus", "pedestrian"]);
    let centres = [(491.0, 0.0), (500.0, 6.5), (500.0, 3.25), (509.0, 0.0), (599.9, 0.0)];
    assert_eq!(read.points(), centres.map(Some));
    assert_eq!(read.measure(Measure::Width), [2.5, 1.8, 2.16, 2.0, 0.478].map(Some));
    assert_eq!(read.events[0].measures, [3.0, 90.0, -1.0, 18.0, 2.5].map(Some));
    assert_eq!((read.field("type")[0], read.field("lane")[0]), ("long", "e_0"));
    assert_eq!((read.events[0].stamp.end.0, read.origins[1].0), (1500, 4));
    assert_eq!(read.counts.warnings(), [""; 0]);
}

#[test]
fn what_is_assumed_is_told() {
    let text = step(
        r#"<vehicle id="a" x="500" y="0" angle="0" type="bus"/>
        <vehicle id="b" x="500" y="0" type="mine"/> <vehicle id="c" x="500" y="0" angle="0"/>"#,
    );
    let read = read(&text, &[]);
    assert_eq!((kinds(&read), read.bytes), (vec!["bus", "car", "car"], text.len() as u64));
    let warnings = read.counts.warnings().join("\n");
    assert_has(&warnings, "2 records were given an assumed kind and size");
    assert_has(&warnings, "`bus`, `mine`");
    assert_has(&warnings, "for want of a type");
    assert_has(&warnings, "1 position was left at the front");
}

#[test]
fn types_that_cannot_be_trusted_stop_the_run() {
    for (text, cause) in [
        (r#"<routes><vType id="van" length="3"/></routes>"#, "`van` is already defined"),
        ("<routes>\n<vType id=\"a\" length=\"4,5\"/></routes>", "line 2: the length `4,5`"),
        (r#"<additional><vType id="a" vClass="lorry"/></additional>"#, "not a `vClass`"),
        ("<routes>\n<vType id=\"a\" len", "line 2: the input ends inside a tag"),
    ] {
        assert_has(&define(&[TYPES, TYPES, text]).unwrap_err().to_string(), cause);
    }
    assert_has(&refusal(TYPES, &[]), "no events");
}

#[test]
fn riders_are_not_pedestrians() {
    let read = read_typed(&step(
        r#"<vehicle id="0" x="500" y="0" angle="90" type="long"/>
        <person id="0" x="500" y="0" angle="90" type="kid"/>
        <container id="0" x="500" y="0" angle="90" type="DEFAULT_CONTAINERTYPE"/>
        <person id="1" x="500" y="0" angle="90" type="kid" vehicle=""/>
        <person id="2" x="700" y="0" angle="90" type="kid" vehicle="far"/>"#,
    ));
    assert_eq!(read.ids(), ["0", "person:0", "container:0", "person:1", "person:2"]);
    assert_eq!(kinds(&read), ["bus", "passenger", "container", "pedestrian", "passenger"]);
    assert_eq!(read.field("vehicle"), ["", "0", "0", "", "far"]);
    assert_eq!(read.points(), [Some((491.0, 0.0)), None, None, Some((499.9, 0.0)), None]);
}

#[test]
fn signals_give_the_lights() {
    let agents = ["9", "2050", "", "on"].map(|it| format!("<vehicle id=\"a\" signals=\"{it}\"/>"));
    let read = read(step(&agents.join("\n")), &[]);
    for light in ["blinker_right", "brake_light"] {
        assert_eq!(read.field(light), ["true", "false", "", ""]);
    }
    for light in ["blinker_left", "emergency_light"] {
        assert_eq!(read.field(light), ["false", "true", "", ""]);
    }
    assert_eq!(read.reasons(), [(6, "the signals `on` are not a set of bits")]);
    assert_eq!((read.counts.records, read.counts.garbled), (4, 1));
}

#[test]
fn motion_tells_degrees_from_metres() {
    let text = |x: &str, speed: &str| {
        format!(
            "timestep_time;vehicle_id;vehicle_x;vehicle_y;vehicle_angle;vehicle_speed\n\
             0;a;11.000000;60.000000;90.000000;{speed}\n1;a;{x};60.000000;90.000000;{speed}\n"
        )
    };
    assert_eq!(read(text("21.000000", "10"), &[]).schema.place, PlaceForm::Metres);
    let degrees = read(text("11.000179", "10"), &[]);
    assert_eq!(degrees.schema.place, PlaceForm::Degrees);
    // A degree of longitude is 55.8 km here.
    let (lon, lat) = degrees.points()[0].unwrap();
    assert!((lon - (11.0 - 2.5 / 55_800.0)).abs() < 1e-8 && lat == 60.0);

    let parked = text("11.000000", "0");
    assert_has(&refusal(&parked, &[]), "metres or degrees");
    let said = read(&parked, &["--column lon=x", "--column lat=y"]);
    assert_eq!(said.schema.place, PlaceForm::Degrees);
}

#[test]
fn the_options_in_the_comment_settle_a_file_where_nothing_moves() {
    for (geo, place) in
        [("", PlaceForm::Metres), ("<fcd-output.geo value=\"true\"/>", PlaceForm::Degrees)]
    {
        let body = step(r#"<vehicle id="a" x="11.1234" y="44.1234"/>"#);
        let text = format!("<!-- <fcd-output value=\"f.xml\"/> {geo} -->\n{body}");
        assert_eq!(read(text, &[]).schema.place, place);
    }
}

#[test]
fn csv_tells_persons_by_their_lack_of_a_lane() {
    let rows = "0.00;;;;;;;;;;\n\
        1.00;0;500;0;90;long;3;9;e_0;0;8\n\
        1.00;0;500;0;90;kid;3;9;;0;0\n\
        1.00;1;600;0;90;other;1;9;;0;\n\
        2.00;0;50";
    let plain = "time;id;x;y;angle;type;speed;pos;lane;slope;signals";
    for header in [plain.into(), format!("timestep_{}", plain.replace(';', ";vehicle_"))] {
        let read = read_typed(&format!("{header}\n{rows}"));
        assert_eq!(read.ids(), ["0", "person:0", "person:1"]);
        assert_eq!(kinds(&read), ["bus", "passenger", "pedestrian"]);
        // SUMO put the id of the rider's vehicle under `signals`.
        assert_eq!(read.field("brake_light"), ["true", "", ""]);
        assert_has(&read.counts.warnings().join("\n"), "1 value was left out");
        assert_eq!(read.reasons(), [(6, "it has 3 fields, not 11")]);
    }
}

#[test]
fn csv_may_lack_lanes_or_have_columns_for_each_element() {
    let mesoscopic = read_typed(
        "Timestep Time;Person Id;Person X;Person Y;Person Type;Person Lane\n\
         0;a;500;0;kid;\n0;a;600;0;long;\n",
    );
    assert_eq!(mesoscopic.ids(), ["person:a", "a"]);
    let apart = read(
        "timestep_time;vehicle_id;vehicle_x;vehicle_y;person_id;person_x;person_y\n\
         0,5;a;500,25;0;;;\n0,5;;;;a;600;1\n",
        &[],
    );
    assert_eq!(apart.ids(), ["a", "person:a"]);
    assert_eq!(apart.points(), [Some((500.25, 0.0)), Some((600.0, 1.0))]);
}

#[test]
fn damage_costs_only_what_it_touches() {
    let read = read(
        r#"<fcd-export><metadata><input><net-file value="n"/></input></metadata>
        <timestep time="1:00:00:01.50">
        <vehicle id="a" x="500 y="0"/>
        <vehicle id="b" x="east" y="0"/>
        vehicle id="c"/>
        <vehicle id="d" id="e"/>
        <tram id="f"/>
        <person/>
        </timestep>
        <timestep time="3>
        <vehicle id="g"/>
        <timestep time="4"><vehicle id="h"/>
        <vehicle id="i" x="#,
        &[],
    );
    assert_eq!(read.ids(), ["b", "h"]);
    assert_eq!(read.events[0].stamp.end.0, 86_401_500);
    assert_eq!(
        read.reasons(),
        [
            (3, "a tag or a quote in it is not closed"),
            (4, "the x `east` is not a number"),
            (5, "it is text outside any tag"),
            (6, "an attribute is given twice"),
            (7, "`tram` is not a vehicle, person or container"),
            (8, "the id is missing"),
            (10, "a tag or a quote in it is not closed"),
            (11, "the time is missing"),
            (13, "the input ends inside a tag or comment, so it was cut off"),
        ]
    );
}

#[test]
fn a_cut_anywhere_is_told() {
    let text = step(r#"<vehicle id="é" x="500" y="0"/><!-- a > b --><person id="b"/>"#);
    for length in "<fcd-export>".len()..text.trim_end().len() {
        let read = read(&text.as_bytes()[..length], &[]);
        assert_eq!(read.counts.skipped, 1, "{length}");
        assert_has(&read.rejects[0].reason, "cut off");
    }
    assert_has(&refusal(step(&format!("<vehicle id=\"{}", "a".repeat(2 << 20))), &[]), "line 3");
}

#[test]
fn only_the_kind_can_be_taken_from_another_field() {
    let text = step(r#"<vehicle id="a" type="mine"/>"#);
    assert_eq!(kinds(&read(&text, &["--column kind=type"])), ["mine"]);
    assert_has(&refusal(&text, &["--unit speed=km/h"]), "`--unit speed`");
    assert_has(&refusal(&text, &["--column x=pos"]), "always in `x` and `y`");
}

#[test]
fn each_link_of_a_traffic_light_is_an_agent() {
    let read = read(
        r#"<tlsStates>
        <tlsState time="2.00" id="J" programID="0" phase="1" state="GgsyruoO?"/>
        <tlsState time="3.00" id="J"/>
        </tlsStates>"#,
        &[],
    );
    assert_eq!((read.ids()[8], kinds(&read)[0], read.field("phase")[0]), ("J/8", "signal", "1"));
    let states = ["green", "green", "green", "yellow", "red", "red", "off", "off", ""];
    assert_eq!(read.field("state"), states);
    assert_eq!(
        read.reasons(),
        [(2, "`?` is not the state of a signal"), (3, "the state is missing")]
    );
}

#[test]
fn other_tables_are_not_taken_for_sumo() {
    assert_eq!(read("<id>,<time>\na,0\n", &[]).ids(), ["a"]);
    let own = read("time,id,x,y,angle,type\n0,a,500,0,90,bus\n", &[]);
    assert_eq!(own.points(), [Some((500.0, 0.0))]);
}
