//! The built program, run as its users run it, against real control planes and controllers.

mod bugs;
mod controllers;
mod harness;
mod installing;
mod own_controller;
mod processes;
mod profiles;
mod reference;
mod reports;
mod support;
mod usage;
