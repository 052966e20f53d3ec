//! The built program, run as its users run it, against real control planes and controllers.

mod bugs;
mod containers;
mod controllers;
mod engine;
mod existing;
mod harness;
mod installing;
mod kind;
mod own_controller;
mod processes;
mod profiles;
mod reference;
mod reports;
mod support;
mod usage;
