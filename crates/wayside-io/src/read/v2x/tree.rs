//! Finds values in a decoded message, however its tool spells lists, enumerations and flags.
//!
//! The spellings are those of XER (as `xer` makes JSON of it), of JER, and of the USDOT ODE.

use serde_json::Value;
use wayside_model::suggest::quote;

/// A value, or the lack of one, and the name that it was asked for by.
#[derive(Clone, Copy)]
pub struct Tree<'a> {
    pub value: &'a Value,
    name: &'a str,
}

impl<'a> Tree<'a> {
    pub fn new(value: &'a Value) -> Tree<'a> {
        Tree { value, name: "message" }
    }

    /// The first that is there of some dotted paths, with `|` between them.
    pub fn at(self, paths: &'a str) -> Tree<'a> {
        let follow = |path: &str| path.split('.').fold(self.value, |value, key| &value[key]);
        let found = paths.split('|').find(|path| !follow(path).is_null());
        match found {
            Some(name) => Tree { value: follow(name), name },
            None => Tree { value: &Value::Null, name: paths.split('|').next().unwrap_or(paths) },
        }
    }

    pub fn is_there(self) -> bool {
        !self.value.is_null()
    }

    pub fn there(self) -> Option<Tree<'a>> {
        self.is_there().then_some(self)
    }

    pub fn fault(self) -> String {
        match self.value {
            Value::Null => format!("`{}` is missing", self.name),
            Value::String(text) => format!("`{}` cannot be {}", self.name, quote(text)),
            other => format!("`{}` cannot be {}", self.name, quote(&other.to_string())),
        }
    }

    /// The name and content of a choice. The ODE lists the other alternatives too, as null.
    pub fn chosen(self) -> Option<(&'a str, Tree<'a>)> {
        let mut filled = self.value.as_object()?.iter().filter(|(_, value)| !value.is_null());
        let (name, value) = filled.next().filter(|_| filled.next().is_none())?;
        Some((name, Tree { value, name: self.name }))
    }

    /// A list may be inside an object that names its type, and then one item needs no array.
    pub fn items(self) -> impl Iterator<Item = Tree<'a>> {
        let items = match self.chosen().map_or(self.value, |(_, inner)| inner.value) {
            Value::Array(items) => &items[..],
            Value::Null => &[],
            one => std::slice::from_ref(one),
        };
        items.iter().map(move |value| Tree { value, name: self.name })
    }

    /// Reads a list that may not be empty.
    pub fn each<T>(
        self,
        read: impl FnMut(Tree<'a>) -> Result<T, String>,
    ) -> Result<Vec<T>, String> {
        let all: Vec<T> = self.items().map(read).collect::<Result<_, _>>()?;
        if all.is_empty() { Err(self.fault()) } else { Ok(all) }
    }

    pub fn number(self) -> Result<f64, String> {
        let number = self.value.as_f64().or_else(|| self.value.as_str()?.trim().parse().ok());
        number.filter(|it| it.is_finite()).ok_or_else(|| self.fault())
    }

    pub fn whole(self, least: i64, most: i64) -> Result<i64, String> {
        let number = self.number()?;
        let fits = number.fract() == 0.0 && (least..=most).contains(&(number as i64));
        if fits { Ok(number as i64) } else { Err(self.fault()) }
    }

    pub fn whole_if_there(self, least: i64, most: i64) -> Result<Option<i64>, String> {
        self.there().map(|it| it.whole(least, most)).transpose()
    }

    pub fn word(self) -> Option<&'a str> {
        self.value.as_str().or_else(|| Some(self.chosen()?.0))
    }

    /// Whether it is this word, in any case and with any marks between its parts.
    pub fn is(self, word: &str) -> bool {
        fn letters(text: &str) -> impl Iterator<Item = u8> {
            text.bytes().filter(u8::is_ascii_alphanumeric).map(|it| it.to_ascii_lowercase())
        }
        self.word().is_some_and(|own| letters(own).eq(letters(word)))
    }

    /// Its place in an enumeration, whether it is given by name or by number.
    pub fn variant(self, names: &[&str]) -> Result<usize, String> {
        match names.iter().position(|name| self.is(name)) {
            Some(index) => Ok(index),
            None => self.whole(0, names.len() as i64 - 1).map(|index| index as usize),
        }
    }

    /// One of a string of `count` flags, which comes as named booleans, binary digits or hex.
    pub fn flag(self, index: usize, name: &str, count: usize) -> Result<bool, String> {
        let Some(text) = self.value.as_str().or(self.value["value"].as_str()) else {
            let flag = self.value.as_object().ok_or_else(|| self.fault())?.get(name);
            return Ok(flag.is_some_and(|it| *it == true));
        };
        let digits: Vec<u32> = (text.chars().filter(|it| !it.is_whitespace()))
            .map(|digit| digit.to_digit(16).ok_or_else(|| self.fault()))
            .collect::<Result<_, _>>()?;
        if digits.len() >= count && digits.iter().all(|&digit| digit < 2) {
            return Ok(digits[index] == 1);
        }
        let digit = digits.get(index / 4).ok_or_else(|| self.fault())?;
        Ok(digit & (8 >> (index % 4)) != 0)
    }
}
