//! Which parts of its facts an expression can reach. Handing CEL a whole object for the sake of one
//! field would take most of the time of a check.

use std::collections::BTreeMap;

use cel::common::ast::{EntryExpr, Expr, IdedExpr, LiteralValue, operators as op};
use serde::{Serialize, Serializer};
use serde_json::{Map, Value};

#[derive(Debug, Clone, PartialEq)]
pub enum Reach {
    Whole,
    /// Of a map, or of each map in a list.
    Fields(BTreeMap<String, Reach>),
}

impl Default for Reach {
    fn default() -> Self {
        Self::Fields(BTreeMap::new())
    }
}

impl Reach {
    fn extend(&mut self, path: &[&str]) {
        match (self, path.split_first()) {
            (Self::Fields(fields), Some((field, rest))) => {
                fields.entry((*field).to_owned()).or_default().extend(rest);
            }
            (reach, _) => *reach = Self::Whole,
        }
    }

    /// The fields of a map that are within it, each with the reach into that field.
    pub fn within<'a>(
        &'a self,
        fields: &'a Map<String, Value>,
    ) -> impl Iterator<Item = (&'a String, Reached<'a>)> {
        fields.iter().filter_map(move |(key, value)| {
            let reach = match self {
                Self::Whole => self,
                // Most keys differ in length, and then are never fetched from memory.
                Self::Fields(reached) => reached.iter().find(|(own, _)| *own == key)?.1,
            };
            Some((key, Reached(value, reach)))
        })
    }
}

/// A value, less what is out of reach.
pub struct Reached<'a>(pub &'a Value, pub &'a Reach);

impl Serialize for Reached<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self(value, reach) = self;
        match value {
            Value::Array(items) => {
                serializer.collect_seq(items.iter().map(|item| Self(item, reach)))
            }
            Value::Object(fields) => serializer.collect_map(reach.within(fields)),
            plain => plain.serialize(serializer),
        }
    }
}

/// Loop variables count with whatever else has their name, which can only widen a reach.
#[derive(Debug, Default)]
pub struct Reaches {
    names: BTreeMap<String, Reach>,
    /// The variable of each loop over a kind's objects, or `None` for any other use of them.
    kinds: Vec<(String, Option<String>)>,
}

impl Reaches {
    pub fn of(root: &IdedExpr) -> Self {
        let mut reaches = Self::default();
        reaches.visit(root);
        reaches
    }

    pub fn variable(&self, name: &str) -> &Reach {
        self.names.get(name).unwrap_or(&Reach::Whole)
    }

    pub fn objects(&self, kind: &str) -> &Reach {
        let mut uses = self.kinds.iter().filter(|(used, _)| used == kind);
        match (uses.next(), uses.next()) {
            (Some((_, Some(item))), None) => self.variable(item),
            _ => &Reach::Whole,
        }
    }

    fn visit(&mut self, node: &IdedExpr) {
        if let Some((name, path)) = path_of(node) {
            return self.names.entry(name.to_owned()).or_default().extend(&path);
        }
        self.kinds.extend(kind_of(node).map(|kind| (kind, None)));
        match &node.expr {
            Expr::Select(select) => self.visit(&select.operand),
            Expr::Call(call) => {
                let parts = call.target.as_deref().into_iter().chain(&call.args);
                parts.for_each(|part| self.visit(part));
            }
            Expr::Comprehension(one) => {
                match kind_of(&one.iter_range).filter(|_| one.iter_var2.is_none()) {
                    Some(kind) => self.kinds.push((kind, Some(one.iter_var.clone()))),
                    None => self.visit(&one.iter_range),
                }
                for part in [&one.accu_init, &one.loop_cond, &one.loop_step, &one.result] {
                    self.visit(part);
                }
            }
            Expr::List(list) => list.elements.iter().for_each(|item| self.visit(item)),
            Expr::Map(map) => {
                for entry in &map.entries {
                    if let EntryExpr::MapEntry(entry) = &entry.expr {
                        self.visit(&entry.key);
                        self.visit(&entry.value);
                    }
                }
            }
            // The lint refuses a struct.
            Expr::Ident(_) | Expr::Literal(_) | Expr::Struct(_) | Expr::Unspecified => {}
        }
    }
}

/// The name and the fields of `a.b.?c['d']`, or of `'d' in a.b.c`, which needs no other.
fn path_of(node: &IdedExpr) -> Option<(&str, Vec<&str>)> {
    let (operand, field) = match &node.expr {
        Expr::Ident(name) => return Some((name, Vec::new())),
        Expr::Select(select) => (&*select.operand, select.field.as_str()),
        Expr::Call(call) => match (call.func_name.as_str(), &call.args[..]) {
            (op::OPT_SELECT | op::INDEX | op::OPT_INDEX, [operand, key])
            | (op::IN, [key, operand]) => (operand, text_of(key)?),
            _ => return None,
        },
        _ => return None,
    };
    let (name, mut path) = path_of(operand)?;
    path.push(field);
    Some((name, path))
}

fn kind_of(node: &IdedExpr) -> Option<String> {
    match &node.expr {
        Expr::Call(call) if call.func_name == "objects" => {
            text_of(call.args.first()?).map(str::to_owned)
        }
        _ => None,
    }
}

fn text_of(node: &IdedExpr) -> Option<&str> {
    match &node.expr {
        Expr::Literal(LiteralValue::String(text)) => Some(text.inner()),
        _ => None,
    }
}
