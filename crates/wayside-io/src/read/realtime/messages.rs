//! The parts of `gtfs-realtime.proto` that tell of vehicles.
//!
//! Everything is optional, so that what is absent stays so. Strings are bytes, because one label
//! in another encoding should not cost its vehicle.

use prost::Message;

#[derive(Clone, PartialEq, Message)]
pub struct FeedHeader {
    #[prost(uint64, optional, tag = "3")]
    pub timestamp: Option<u64>,
}

#[derive(Clone, PartialEq, Message)]
pub struct FeedEntity {
    #[prost(bytes = "vec", tag = "1")]
    pub id: Vec<u8>,
    #[prost(bool, tag = "2")]
    pub is_deleted: bool,
    #[prost(message, optional, tag = "3")]
    pub trip_update: Option<Unread>,
    #[prost(message, optional, tag = "4")]
    pub vehicle: Option<VehiclePosition>,
    #[prost(message, optional, tag = "5")]
    pub alert: Option<Unread>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Unread {}

#[derive(Clone, PartialEq, Message)]
pub struct VehiclePosition {
    #[prost(message, optional, tag = "1")]
    pub trip: Option<TripDescriptor>,
    #[prost(message, optional, tag = "2")]
    pub position: Option<Position>,
    #[prost(uint32, optional, tag = "3")]
    pub current_stop_sequence: Option<u32>,
    #[prost(int32, optional, tag = "4")]
    pub current_status: Option<i32>,
    #[prost(uint64, optional, tag = "5")]
    pub timestamp: Option<u64>,
    #[prost(int32, optional, tag = "6")]
    pub congestion_level: Option<i32>,
    #[prost(bytes = "vec", tag = "7")]
    pub stop_id: Vec<u8>,
    #[prost(message, optional, tag = "8")]
    pub vehicle: Option<VehicleDescriptor>,
    #[prost(int32, optional, tag = "9")]
    pub occupancy_status: Option<i32>,
    #[prost(uint32, optional, tag = "10")]
    pub occupancy_percentage: Option<u32>,
}

#[derive(Clone, PartialEq, Message)]
pub struct TripDescriptor {
    #[prost(bytes = "vec", tag = "1")]
    pub trip_id: Vec<u8>,
    #[prost(bytes = "vec", tag = "2")]
    pub start_time: Vec<u8>,
    #[prost(bytes = "vec", tag = "3")]
    pub start_date: Vec<u8>,
    #[prost(int32, optional, tag = "4")]
    pub schedule_relationship: Option<i32>,
    #[prost(bytes = "vec", tag = "5")]
    pub route_id: Vec<u8>,
    #[prost(uint32, optional, tag = "6")]
    pub direction_id: Option<u32>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Position {
    #[prost(float, optional, tag = "1")]
    pub latitude: Option<f32>,
    #[prost(float, optional, tag = "2")]
    pub longitude: Option<f32>,
    #[prost(float, optional, tag = "3")]
    pub bearing: Option<f32>,
    #[prost(double, optional, tag = "4")]
    pub odometer: Option<f64>,
    #[prost(float, optional, tag = "5")]
    pub speed: Option<f32>,
}

#[derive(Clone, PartialEq, Message)]
pub struct VehicleDescriptor {
    #[prost(bytes = "vec", tag = "1")]
    pub id: Vec<u8>,
    #[prost(bytes = "vec", tag = "2")]
    pub label: Vec<u8>,
    #[prost(bytes = "vec", tag = "3")]
    pub license_plate: Vec<u8>,
    #[prost(int32, optional, tag = "4")]
    pub wheelchair_accessible: Option<i32>,
}
