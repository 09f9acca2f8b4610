//! Which program a request means.

use paseka_adapter::Request;

#[derive(Clone, Copy, PartialEq)]
pub enum Vendor {
    V1,
    V2,
    Deveco,
    Codearts,
}

impl Vendor {
    pub fn of(request: &Request) -> Self {
        match request.adapter.as_str() {
            "deveco" => Self::Deveco,
            "codearts" => Self::Codearts,
            "opencodev1" => Self::V1,
            "opencodev2" => Self::V2,
            _ => Self::from_version(request),
        }
    }

    /// The `version` option wins over the version that the executable reports.
    fn from_version(request: &Request) -> Self {
        match request.option("version") {
            Some("1") => Self::V1,
            Some("2") => Self::V2,
            _ => match request.agent_version {
                Some([major, ..]) if major >= 2 => Self::V2,
                _ => Self::V1,
            },
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::V1 | Self::V2 => "opencode",
            Self::Deveco => "deveco",
            Self::Codearts => "codearts",
        }
    }

    pub fn is_fork(self) -> bool {
        matches!(self, Self::Deveco | Self::Codearts)
    }
}
