//! The Console's page in headless Chromium, through WebDriver.

mod bees;
mod driver;
mod hostile;
mod large;
mod night;
mod real_agent;
