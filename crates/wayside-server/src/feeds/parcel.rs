//! Events that were read apart, joined into one delivery.
//!
//! A stream may seal between two deliveries, so the first would make older events in the second late.

use std::collections::BTreeSet;

use wayside_model::Text;
use wayside_model::batch::Batch;
use wayside_model::event::Event;
use wayside_model::hash::combine;
use wayside_model::schema::{Layout, PlaceForm};
use wayside_model::time::Time;
use wayside_runtime::live::{Delivery, Form, Verdict};

/// Every event of a delivery has a cell for each column of any, so odd messages could fill the memory.
const MOST_CELLS: usize = 1 << 22;

/// An event, with what its delivery knew of it.
pub struct Item {
    /// Which of the messages that were read together gave it.
    pub message: usize,
    /// Its fields are in the order of their names, and none is empty.
    pub event: Event,
    /// The same for an exact repeat.
    pub digest: u64,
    pub line: u64,
    pub record: String,
    form: Form,
}

impl Item {
    pub fn unpack(delivery: Delivery, message: usize) -> impl Iterator<Item = Item> {
        let Delivery { form, rows, origins, .. } = delivery;
        (0..rows.len()).filter_map(move |row| {
            let ((event, digest), origin) =
                (rows.event(row)?, origins.set_aside(row, Verdict::Late, String::new()));
            Some(Item { message, event, digest, line: origin.line, record: origin.record, form })
        })
    }

    pub fn time(&self) -> Time {
        self.event.stamp.end
    }

    fn find(&self, name: &str) -> Result<usize, usize> {
        self.event.fields.binary_search_by(|it| it.0.as_str().cmp(name))
    }

    pub fn field(&self, name: &str) -> Option<&Text> {
        self.find(name).ok().map(|index| &self.event.fields[index].1)
    }

    pub fn set_field(&mut self, name: &str, value: Text) {
        match self.find(name) {
            Ok(index) => self.event.fields[index].1 = value,
            Err(index) => self.event.fields.insert(index, (name.into(), value)),
        }
    }
}

pub struct Parcel {
    form: Form,
    names: BTreeSet<Text>,
    /// In the order of their times.
    pub items: Vec<Item>,
}

fn suits(form: Form, stream: Form) -> bool {
    form.time == stream.time
        && [stream.place, PlaceForm::Nowhere].contains(&form.place)
        && (stream.intervals || !form.intervals)
}

impl Parcel {
    /// Events that suit the stream's form come first. If it has none yet, the most events fix it.
    pub fn pack(mut items: Vec<Item>, stream: Option<Form>) -> Vec<Parcel> {
        items.sort_by_key(Item::time);
        let mut forms = Vec::new();
        for item in &items {
            if !forms.contains(&item.form) {
                forms.push(item.form);
            }
        }
        forms.sort_by_cached_key(|&form| items.iter().filter(|it| !suits(it.form, form)).count());
        let mut parcels = Vec::new();
        for form in stream.into_iter().chain(forms) {
            let empty = || Parcel { form, names: BTreeSet::new(), items: Vec::new() };
            let mut parcel = empty();
            for item in items.extract_if(.., |it| suits(it.form, form)) {
                let fields = &item.event.fields;
                if parcel.items.len() * (parcel.names.len() + fields.len()) > MOST_CELLS {
                    parcels.push(std::mem::replace(&mut parcel, empty()));
                }
                parcel.names.extend(fields.iter().map(|it| it.0.clone()));
                parcel.items.push(item);
            }
            parcels.extend(Some(parcel).filter(|it| !it.items.is_empty()));
        }
        parcels
    }

    pub fn delivery(&self) -> Delivery {
        let (form, (rows, origins, set_aside)) = (self.form, Default::default());
        let mut delivery = Delivery { form, digest: 0, rows, origins, set_aside };
        delivery.rows.names = self.names.iter().map(Text::to_string).collect();
        let (Form { place, intervals, .. }, fields) = (form, delivery.rows.names.clone());
        let layout = Layout { intervals, place, kinds: true, measures: [true; 5], fields };
        let mut batch = Batch::new(layout.into());
        for (row, item) in self.items.iter().enumerate() {
            let cells = self.names.iter().map(|it| item.field(it).map_or("", Text::as_str));
            batch.push_with(&item.event, item.digest, cells);
            delivery.rows.push(&batch, row);
            delivery.digest = combine(delivery.digest ^ item.digest, item.time().0 as u64);
            delivery.origins.text.push_str(&item.record);
            delivery.origins.rows.push((item.line, delivery.origins.text.len()));
        }
        delivery.origins.order = delivery.rows.sort();
        delivery
    }
}
