//! What goes into a query and what comes out of one, whichever the database.

use serde::Serialize;
use serde::de::DeserializeOwned;
use wayside_model::time::Time;

use super::{StoreError, Stored};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Integer,
    Real,
    Text,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    /// PostgreSQL must be told a parameter's type even when it is null.
    Null(Kind),
    Integer(i64),
    Real(f64),
    Text(String),
}

/// A column that holds JSON.
pub struct Json<T>(pub T);

/// A query's parameters, `$1` first. It returns from the function around it if one does not fit.
macro_rules! values {
    ($($value:expr),* $(,)?) => {
        &[$($crate::store::value::ToValue::to_value(&$value)?),*]
    };
}
pub(super) use values;

pub trait ToValue {
    const KIND: Kind;
    fn to_value(&self) -> Stored<Value>;
}

pub trait FromValue: Sized {
    fn from_value(value: Value) -> Stored<Self>;
}

/// A tuple with a part for each column, or one value if there is one column.
pub trait FromRow: Sized {
    fn from_row(row: Vec<Value>) -> Stored<Self>;
}

fn unexpected<T>(wanted: &str) -> Stored<T> {
    Err(StoreError(format!("a stored value is not {wanted}")))
}

macro_rules! integers {
    ($($integer:ty),*) => {$(
        impl ToValue for $integer {
            const KIND: Kind = Kind::Integer;
            fn to_value(&self) -> Stored<Value> {
                let fitted = i64::try_from(*self).map(Value::Integer);
                fitted.map_err(|_| StoreError(format!("{self} is too great to store")))
            }
        }

        impl FromValue for $integer {
            fn from_value(value: Value) -> Stored<$integer> {
                match value {
                    Value::Integer(it) => it.try_into().or_else(|_| unexpected("in range")),
                    _ => unexpected("a whole number"),
                }
            }
        }
    )*};
}
integers!(i32, i64, u16, u32, u64, usize);

impl ToValue for bool {
    const KIND: Kind = Kind::Integer;
    fn to_value(&self) -> Stored<Value> {
        Ok(Value::Integer((*self).into()))
    }
}

impl FromValue for bool {
    fn from_value(value: Value) -> Stored<bool> {
        i64::from_value(value).map(|it| it != 0)
    }
}

impl ToValue for Time {
    const KIND: Kind = Kind::Integer;
    fn to_value(&self) -> Stored<Value> {
        Ok(Value::Integer(self.0))
    }
}

impl FromValue for Time {
    fn from_value(value: Value) -> Stored<Time> {
        i64::from_value(value).map(Time)
    }
}

impl ToValue for f64 {
    const KIND: Kind = Kind::Real;
    fn to_value(&self) -> Stored<Value> {
        Ok(if self.is_nan() { Value::Null(Kind::Real) } else { Value::Real(*self) })
    }
}

impl FromValue for f64 {
    fn from_value(value: Value) -> Stored<f64> {
        if let Value::Real(it) = value { Ok(it) } else { unexpected("a number") }
    }
}

impl ToValue for str {
    const KIND: Kind = Kind::Text;
    fn to_value(&self) -> Stored<Value> {
        Ok(Value::Text(self.into()))
    }
}

impl ToValue for String {
    const KIND: Kind = Kind::Text;
    fn to_value(&self) -> Stored<Value> {
        self.as_str().to_value()
    }
}

impl FromValue for String {
    fn from_value(value: Value) -> Stored<String> {
        if let Value::Text(it) = value { Ok(it) } else { unexpected("text") }
    }
}

impl<T: Serialize> ToValue for Json<T> {
    const KIND: Kind = Kind::Text;
    fn to_value(&self) -> Stored<Value> {
        serde_json::to_string(&self.0).map(Value::Text).map_err(StoreError::of)
    }
}

impl<T: DeserializeOwned> FromValue for Json<T> {
    fn from_value(value: Value) -> Stored<Json<T>> {
        let parsed = serde_json::from_str(&String::from_value(value)?);
        parsed.map(Json).or_else(|why| unexpected(&format!("the JSON that it should be: {why}")))
    }
}

impl<T: ToValue + ?Sized> ToValue for &T {
    const KIND: Kind = T::KIND;
    fn to_value(&self) -> Stored<Value> {
        T::to_value(self)
    }
}

impl<T: ToValue> ToValue for Option<T> {
    const KIND: Kind = T::KIND;
    fn to_value(&self) -> Stored<Value> {
        self.as_ref().map_or(Ok(Value::Null(T::KIND)), T::to_value)
    }
}

impl<T: FromValue> FromValue for Option<T> {
    fn from_value(value: Value) -> Stored<Option<T>> {
        if let Value::Null(_) = value { Ok(None) } else { T::from_value(value).map(Some) }
    }
}

impl<T: FromValue> FromRow for T {
    fn from_row(row: Vec<Value>) -> Stored<T> {
        <(T,)>::from_row(row).map(|it| it.0)
    }
}

macro_rules! tuples {
    () => {};
    ($first:ident $($part:ident)*) => {
        impl<$first: FromValue, $($part: FromValue),*> FromRow for ($first, $($part),*) {
            #[allow(non_snake_case)]
            fn from_row(row: Vec<Value>) -> Stored<Self> {
                let Ok([$first, $($part),*]): Result<[Value; _], _> = row.try_into() else {
                    return Err(StoreError("a query has the wrong number of columns".into()));
                };
                Ok(($first::from_value($first)?, $($part::from_value($part)?),*))
            }
        }
        tuples!($($part)*);
    };
}
tuples!(A B C D E F G H I J K L M N O P);
