//! What stands in for `oci` in a build without the feature `registry`. No value of these types can exist.

use std::collections::BTreeSet;

use super::download::OnBytes;
use super::source::{Fetched, Offer};
use crate::adapter::Component;
use crate::base::environ::Environ;
use crate::base::problem::{Kind, Problem};

#[derive(Clone, Debug, PartialEq)]
pub enum Reference {}

pub struct Repository<'a>(&'a Reference);

pub fn reference(text: &str) -> Result<Reference, Problem> {
    let message =
        format!("`{text}` is in a registry, and this paseka was built without registries");
    Err(Problem::of(Kind::Unsupported, message).hint("build it with the feature `registry`"))
}

impl Reference {
    pub fn whole(&self) -> String {
        match *self {}
    }

    pub fn registry(&self) -> &str {
        match *self {}
    }

    pub fn repository(&self) -> &str {
        match *self {}
    }

    pub fn tag(&self) -> Option<&str> {
        match *self {}
    }

    pub fn digest(&self) -> Option<&str> {
        match *self {}
    }
}

impl<'a> Repository<'a> {
    pub fn new(reference: &'a Reference, _: &Environ) -> Result<Self, Problem> {
        match *reference {}
    }

    pub fn pull(&self, _: OnBytes<'_>) -> Result<Fetched, Problem> {
        match *self.0 {}
    }

    pub fn pull_layer(&self, _digest: &str, _: OnBytes<'_>) -> Result<Vec<u8>, Problem> {
        match *self.0 {}
    }

    pub fn offer(&self) -> Result<Offer, Problem> {
        match *self.0 {}
    }

    pub fn tags(&self) -> Result<BTreeSet<String>, Problem> {
        match *self.0 {}
    }

    pub fn push(&self, _: &Component, _: Fetched) -> Result<(), Problem> {
        match *self.0 {}
    }
}
