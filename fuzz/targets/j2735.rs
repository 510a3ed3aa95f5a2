#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    wayside_fuzz::j2735(bytes);
});
