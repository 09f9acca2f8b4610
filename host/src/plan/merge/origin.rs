//! A value travels with its origin.

use std::fmt;

use serde::Serialize;

use crate::base::problem::Place;
use crate::config::command::Words;
use crate::yaml::Declared;

/// Who set a value. The layers of `params` are in order of precedence, lowest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Layer {
    Default,
    Colony,
    Machine,
    Bee,
    Profile,
    MachineProfile,
    Environment,
    Cli,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Origin {
    pub layer: Layer,
    #[serde(flatten)]
    pub at: Option<Place>,
    /// The flag or the variable.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub via: Option<String>,
}

impl Origin {
    pub const DEFAULT: Self = Self {
        layer: Layer::Default,
        at: None,
        via: None,
    };

    /// A place with no file is the command line's.
    pub fn file(layer: Layer, at: &Place) -> Self {
        let at = (at.line > 0).then(|| at.clone());
        Self {
            layer,
            at,
            via: None,
        }
    }

    pub fn via(layer: Layer, name: impl Into<String>) -> Self {
        Self {
            layer,
            at: None,
            via: Some(name.into()),
        }
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.at, &self.via) {
            (Some(at), _) => write!(f, "{}:{}", at.file.display(), at.line),
            (_, Some(via)) => f.write_str(via),
            _ => write!(f, "the {} layer", crate::base::text::name_of(&self.layer)),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Sourced<T> {
    pub value: T,
    #[serde(flatten)]
    pub origin: Origin,
}

impl<T: Clone> Sourced<T> {
    pub fn declared(layer: Layer, key: &Declared<T>) -> Self {
        Self {
            value: key.value.clone(),
            origin: Origin::file(layer, &key.at),
        }
    }
}

/// Every declaration of one setting, lowest first. The last wins, and `explain` shows the rest.
#[derive(Clone, Debug, PartialEq)]
pub struct Field<T>(pub Vec<Sourced<T>>);

impl<T> Default for Field<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Field<T> {
    pub fn defaulting(default: Option<T>) -> Self {
        let mut field = Self::default();
        if let Some(value) = default {
            field.push(value, Origin::DEFAULT);
        }
        field
    }

    pub fn push(&mut self, value: T, origin: Origin) {
        self.0.push(Sourced { value, origin });
    }

    /// Adds what a layer declares, if it does.
    pub fn declare(&mut self, layer: Layer, key: Option<&Declared<T>>)
    where
        T: Clone,
    {
        if let Some(key) = key {
            self.push(key.value.clone(), Origin::file(layer, &key.at));
        }
    }

    pub fn winner(&self) -> Option<&Sourced<T>> {
        self.0.last()
    }

    pub fn get(&self) -> Option<&T> {
        self.winner().map(|winner| &winner.value)
    }

    /// The winner, unless it is only the default.
    pub fn declared(&self) -> Option<&Sourced<T>> {
        self.winner()
            .filter(|winner| winner.origin.layer != Layer::Default)
    }

    pub fn is_from_a_flag(&self) -> bool {
        self.winner()
            .is_some_and(|winner| winner.origin.layer == Layer::Cli)
    }

    pub fn place(&self) -> Option<&Place> {
        self.winner()?.origin.at.as_ref()
    }
}

impl Field<bool> {
    pub fn is_on(&self) -> bool {
        self.get() == Some(&true)
    }
}

impl Field<Vec<String>> {
    /// As [`Field::declare`], for a command line.
    pub fn declare_words(&mut self, layer: Layer, key: &Option<Declared<Words>>) {
        if let Some(key) = key {
            self.push(key.value.0.clone(), Origin::file(layer, &key.at));
        }
    }

    /// The winning words. There are none if no layer declares any.
    pub fn words(&self) -> &[String] {
        self.get().map_or(&[], Vec::as_slice)
    }
}
