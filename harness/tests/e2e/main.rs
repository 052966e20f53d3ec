//! The built program, run as its users run it, against real control planes and controllers.

mod browser;
mod bugs;
mod containers;
mod controllers;
mod defects;
mod engine;
mod evidence;
mod existing;
mod exploring;
mod field;
mod harness;
mod installing;
mod kind;
mod local_loop;
mod manual;
mod own_controller;
mod page;
mod processes;
mod profiles;
mod reference;
mod reports;
mod shards;
mod support;
mod surroundings;
mod usage;
mod watch;
