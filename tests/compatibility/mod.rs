//! What each release compiled and stored keeps working. A release's folder in `tests/fixtures` is never regenerated.

mod v1;
mod v2;
