//! Which program a request means.

use paseka_adapter::Request;

#[derive(Clone, Copy, PartialEq)]
pub enum Vendor {
    Pi,
    Omp,
}

impl Vendor {
    pub fn of(request: &Request) -> Self {
        if request.adapter == "omp" {
            Self::Omp
        } else {
            Self::Pi
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Pi => "pi",
            Self::Omp => "omp",
        }
    }
}
