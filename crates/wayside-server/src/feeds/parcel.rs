//! Events that were read apart, joined into one delivery.
//!
//! A stream may seal between two deliveries, so the first would make older events in the second late.

use std::collections::BTreeSet;

use wayside_model::Text;
use wayside_model::schema::PlaceForm;
use wayside_model::time::Time;
use wayside_runtime::live::{Delivered, Delivery, Form, SetAside};

use super::reader::unreadable;

/// Every event of a delivery has a cell for each column of any, so odd messages could fill the memory.
const MOST_CELLS: usize = 1 << 22;

pub struct Item {
    /// Which of the messages that were read together gave it.
    pub message: usize,
    pub sent: Delivered,
    form: Form,
}

impl Item {
    pub fn unpack(delivery: Delivery, message: usize) -> impl Iterator<Item = Item> {
        let form = delivery.form();
        delivery.into_events().map(move |sent| Item { message, sent, form })
    }

    pub fn time(&self) -> Time {
        self.sent.event.stamp.end
    }

    fn find(&self, name: &str) -> Result<usize, usize> {
        self.sent.event.fields.binary_search_by(|it| it.0.as_str().cmp(name))
    }

    pub fn field(&self, name: &str) -> Option<&Text> {
        self.find(name).ok().map(|index| &self.sent.event.fields[index].1)
    }

    pub fn set_field(&mut self, name: &str, value: Text) {
        match self.find(name) {
            Ok(index) => self.sent.event.fields[index].1 = value,
            Err(index) => self.sent.event.fields.insert(index, (name.into(), value)),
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
                let fields = &item.sent.event.fields;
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
        let names = self.names.iter().map(Text::to_string).collect();
        Delivery::join(self.form, names, self.items.iter().map(|it| &it.sent))
    }

    /// For when the stream has refused it.
    pub fn rejects(&self, reason: &str) -> impl Iterator<Item = SetAside> {
        self.items.iter().map(move |it| unreadable(reason, it.sent.record.as_bytes()))
    }
}
