//! The tries that are still to be made, in a seeded order that covers each kind early.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use super::Options;
use super::base::Base;
use super::recipe::Recipe;
use super::upset::Upset;
use crate::run::digest;

/// Tries that differ in their points alone.
type Line = Vec<Recipe>;

#[derive(Default)]
pub struct Agenda {
    /// One for each disruption, since only tries with the same one can run side by side.
    queues: VecDeque<VecDeque<Recipe>>,
}

impl Agenda {
    pub fn new(bases: &[Arc<Base>], options: &Options) -> Self {
        let mut random = fastrand::Rng::with_seed(options.seed);
        let mut lines: BTreeMap<String, Vec<Line>> = BTreeMap::new();
        for mut line in bases.iter().flat_map(|base| lines_of(base, options)) {
            random.shuffle(&mut line);
            // The first write of each kind says more than the fifth of one.
            line.sort_by_key(|recipe| recipe.upset.point().map(|point| point.skip));
            let disruption = line[0].upset.disruption(&line[0].base);
            lines.entry(disruption).or_default().push(line);
        }
        let queues = lines.into_values().map(|mut lines| {
            random.shuffle(&mut lines);
            let mut queue = interleaved(lines);
            queue.retain(|recipe| is_in_shard(recipe, options));
            queue
        });
        Self {
            queues: queues.filter(|queue| !queue.is_empty()).collect(),
        }
    }

    /// Up to this many tries that can share a wave.
    pub fn next(&mut self, most: usize) -> Vec<Recipe> {
        let Some(mut queue) = self.queues.pop_front() else {
            return Vec::new();
        };
        let batch = queue.drain(..most.min(queue.len())).collect();
        self.queues.extend((!queue.is_empty()).then_some(queue));
        batch
    }

    /// Moves tries to the back. Those that get stuck hold up their waves, and so had best share them.
    pub fn postpone(&mut self, is_like: impl Fn(&Recipe) -> bool) {
        for queue in &mut self.queues {
            queue.make_contiguous().sort_by_key(&is_like);
        }
    }

    pub fn left(&self) -> impl Iterator<Item = &Recipe> {
        self.queues.iter().flatten()
    }
}

fn lines_of(base: &Arc<Base>, options: &Options) -> Vec<Line> {
    let in_stretch = |stretch| {
        let recipe = move |upset| Recipe::new(base, stretch, upset);
        let lines = Upset::lines(base, stretch).into_iter();
        lines.map(move |line| line.into_iter().map(recipe).collect::<Line>())
    };
    let is_wanted = |line: &Line| {
        (options.kinds.is_empty() || options.kinds.contains(&line[0].upset.kind()))
            && line[0].make().is_some()
    };
    let all = (0..base.stretches.len()).flat_map(in_stretch);
    all.filter(is_wanted).collect()
}

/// Takes from each line in turn. Less can go wrong before there are units, so the lines of a
/// scenario's first stretch have only every third turn.
fn interleaved(lines: Vec<Line>) -> VecDeque<Recipe> {
    let turns = lines.into_iter().flat_map(|line| {
        let stride = if line[0].stretch == 0 { 3 } else { 1 };
        let placed = line.into_iter().enumerate();
        placed.map(move |(place, recipe)| (place * stride + stride / 2, recipe))
    });
    let mut turns: Vec<(usize, Recipe)> = turns.collect();
    turns.sort_by_key(|(turn, _)| *turn);
    turns.into_iter().map(|(_, recipe)| recipe).collect()
}

/// By its name, since each shard has clean runs of its own, and their points can differ.
fn is_in_shard(recipe: &Recipe, options: &Options) -> bool {
    options.shard.is_none_or(|part| {
        let hash = usize::from_str_radix(&digest([recipe.to_string()]), 16);
        hash.unwrap_or(0) % part.count == part.index - 1
    })
}
