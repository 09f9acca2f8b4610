//! The queue. One suite runs on both of its back ends.

/// Makes a test on the embedded queue, and one on a NATS server, of each function.
macro_rules! on_both_backends {
    ($($check:ident)*) => {
        mod embedded {$(
            #[test]
            fn $check() {
                super::$check(super::Backend::Embedded);
            }
        )*}

        mod real {$(
            #[test]
            #[ignore = "needs nats-server"]
            fn $check() {
                super::$check(super::Backend::Nats);
            }
        )*}
    };
}

mod closing;
mod cues;
mod embedded;
mod faults;
pub mod hive;
mod holds;
mod import;
mod purge;
mod reactor;
mod reviews;
mod tasks;
