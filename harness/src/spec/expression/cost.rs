//! Estimates the work that an expression takes, since the `cel` crate can't stop one that runs away.

use cel::common::ast::{
    CallExpr, ComprehensionExpr, EntryExpr, Expr, IdedExpr, LiteralValue, operators as op,
};

/// In values made or visited. That takes about a second.
const MOST_WORK: u64 = 10_000_000;
/// Stands for the length of a list that comes from the cluster.
const NOMINAL: u64 = 10;

#[derive(Clone, Copy, Default)]
struct Estimate {
    /// How many turns a loop over it takes.
    length: u64,
    /// Its characters and values, at any depth.
    size: u64,
    work: u64,
}

impl Estimate {
    fn flat(size: u64) -> Self {
        Self {
            length: size,
            size,
            work: 0,
        }
    }

    fn plus(self, other: Self) -> Self {
        Self {
            length: self.length.saturating_add(other.length),
            size: self.size.saturating_add(other.size),
            work: self.work.saturating_add(other.work),
        }
    }

    fn times(self, factor: u64) -> Self {
        Self {
            length: self.length.saturating_mul(factor),
            size: self.size.saturating_mul(factor),
            work: self.work.saturating_mul(factor),
        }
    }

    fn after(self, work: u64) -> Self {
        self.plus(Self {
            work,
            ..Self::default()
        })
    }
}

pub fn check(root: &IdedExpr) -> Result<(), String> {
    if Walk::default().estimate(root).work > MOST_WORK {
        return Err(format!(
            "this expression could take more than {MOST_WORK} steps; use fewer loops, or shorter lists"
        ));
    }
    Ok(())
}

#[derive(Default)]
struct Walk<'a> {
    locals: Vec<(&'a str, Estimate)>,
}

impl<'a> Walk<'a> {
    fn estimate(&mut self, node: &'a IdedExpr) -> Estimate {
        let found = match &node.expr {
            Expr::Literal(LiteralValue::String(text)) => Estimate::flat(text.inner().len() as u64),
            Expr::Literal(LiteralValue::Bytes(_)) => Estimate::flat(NOMINAL),
            Expr::Literal(_) | Expr::Unspecified | Expr::Struct(_) => Estimate::flat(1),
            Expr::Ident(name) => {
                let local = self
                    .locals
                    .iter()
                    .rfind(|(local, _)| *local == name.as_str());
                local.map_or(Estimate::flat(NOMINAL), |(_, bound)| *bound)
            }
            Expr::Select(select) => part_of(self.estimate(&select.operand)),
            Expr::List(list) => Estimate {
                length: list.elements.len() as u64,
                ..self.sum(&list.elements)
            },
            Expr::Map(map) => Estimate {
                length: map.entries.len() as u64,
                ..self.sum(map.entries.iter().flat_map(|entry| match &entry.expr {
                    EntryExpr::MapEntry(entry) => vec![&entry.key, &entry.value],
                    EntryExpr::StructField(field) => vec![&field.value],
                }))
            },
            Expr::Call(call) => self.call(call),
            Expr::Comprehension(comprehension) => self.comprehension(comprehension),
        };
        found.after(found.size)
    }

    fn sum(&mut self, nodes: impl IntoIterator<Item = &'a IdedExpr>) -> Estimate {
        let each = nodes.into_iter().map(|node| self.estimate(node));
        each.fold(Estimate::default(), Estimate::plus)
    }

    fn call(&mut self, call: &'a CallExpr) -> Estimate {
        let name = call.func_name.as_str();
        if let (op::CONDITIONAL, [test, branches @ ..]) = (name, &call.args[..]) {
            let test = self.estimate(test);
            return self.sum(branches).after(test.work);
        }
        let (target, arguments) = (self.sum(call.target.as_deref()), self.sum(&call.args));
        let all = target.plus(arguments);
        match name {
            op::ADD => all,
            op::INDEX | op::OPT_INDEX | op::OPT_SELECT | "objects" => part_of(all),
            "replace" => Estimate::flat(target.size.saturating_mul(arguments.size)).after(all.work),
            "join" => {
                let separators = Estimate::flat(target.length.saturating_mul(arguments.size));
                Estimate::flat(target.size).plus(separators).after(all.work)
            }
            // Any other operator gives a number or a truth.
            _ if !name.starts_with(char::is_alphabetic) => Estimate::flat(1).after(all.work),
            _ => Estimate::flat(all.size).after(all.work),
        }
    }

    fn comprehension(&mut self, node: &'a ComprehensionExpr) -> Estimate {
        let (range, outer) = (self.estimate(&node.iter_range), self.locals.len());
        let item = Estimate::flat(range.size.div_ceil(range.length.max(1)));
        let names = std::iter::once(&node.iter_var).chain(&node.iter_var2);
        self.locals.extend(names.map(|name| (name.as_str(), item)));
        self.locals.push((&node.accu_var, Estimate::default()));
        let turn = self.estimate(&node.loop_step);
        self.locals.truncate(outer);
        turn.times(range.length).after(range.work)
    }
}

/// A field or an item can be all of what holds it.
fn part_of(whole: Estimate) -> Estimate {
    Estimate::flat(whole.size.max(NOMINAL)).after(whole.work)
}
