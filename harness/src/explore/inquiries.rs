//! Gives each breach in a try its inquiry. A later one waits until the earlier has proved to be
//! known, since after a new failure the run fails anyway, and the rest may only follow from that.

use std::collections::VecDeque;

use super::cause::Listed;
use super::inquiry::{Exhibit, Inquiry};

pub struct Inquiries<'a> {
    listed: &'a [Listed],
    pub all: Vec<Inquiry>,
}

impl<'a> Inquiries<'a> {
    pub fn new(listed: &'a [Listed]) -> Self {
        Self {
            listed,
            all: Vec::new(),
        }
    }

    /// Takes the exhibits of one try, the earliest first.
    pub fn add(&mut self, mut exhibits: VecDeque<Exhibit>) {
        while let Some(exhibit) = exhibits.pop_front() {
            let index = self.inquiry_for(exhibit);
            let inquiry = &mut self.all[index];
            if !inquiry.is_over {
                if !exhibits.is_empty() {
                    inquiry.behind.push(exhibits);
                }
                return;
            }
            if inquiry.known(self.listed).is_none() {
                return;
            }
        }
    }

    fn inquiry_for(&mut self, exhibit: Exhibit) -> usize {
        let listed = self.listed;
        if let Some(index) = self.all.iter().position(|one| one.covers(&exhibit, listed)) {
            self.all[index].alike.push(exhibit.made.recipe.to_string());
            return index;
        }
        self.all.push(Inquiry::new(exhibit));
        self.all.len() - 1
    }

    /// For one whose last round has ended.
    pub fn settle(&mut self, index: usize) {
        for other in 0..self.all.len() {
            if let Ok([settled, waiting]) = self.all.get_disjoint_mut([index, other]) {
                settled.absorb(waiting, self.listed);
            }
        }
        if self.all[index].known(self.listed).is_some() {
            self.open_behind(index);
        }
    }

    /// Ends them all. One that is reported as known hides nothing, even if it is unconfirmed.
    pub fn close(mut self) -> Vec<Inquiry> {
        let listed = self.listed;
        let hides = |one: &Inquiry| !one.behind.is_empty() && one.known(listed).is_some();
        while let Some(index) = self.all.iter().position(hides) {
            self.open_behind(index);
        }
        self.all
    }

    fn open_behind(&mut self, index: usize) {
        for exhibits in std::mem::take(&mut self.all[index].behind) {
            self.add(exhibits);
        }
    }
}
