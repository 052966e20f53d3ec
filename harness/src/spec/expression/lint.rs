//! Finds unknown names and clashing types in a parsed expression. The `cel` crate
//! checks neither, and a misspelt name behind `||` would never be evaluated.

use std::collections::BTreeSet;
use std::fmt;

use cel::common::ast::{
    CallExpr, ComprehensionExpr, EntryExpr, Expr, IdedExpr, LiteralValue, operators as op,
};

use super::scope::COUNTS;
use crate::spec::error::suggest;

const DEEPEST_LOOPS: usize = 3;

/// CEL's own functions, those of its string, list and optional libraries, and our helpers.
const LIBRARY: &[&str] = &[
    "size",
    "contains",
    "startsWith",
    "endsWith",
    "matches",
    "int",
    "uint",
    "double",
    "string",
    "bool",
    "bytes",
    "dyn",
    "type",
    "duration",
    "timestamp",
    "charAt",
    "indexOf",
    "lastIndexOf",
    "lowerAscii",
    "upperAscii",
    "replace",
    "split",
    "substring",
    "trim",
    "join",
    "format",
    "distinct",
    "flatten",
    "reverse",
    "slice",
    "sort",
    "hasValue",
    "value",
    "or",
    "orValue",
    "sum",
    "fromJson",
    "merge",
    "min",
    "max",
    "roundUp",
    "roundDown",
];

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Type {
    Bool,
    Int,
    Text,
    /// Text that is a unit's version.
    Version,
    List(&'static Type),
    Record(&'static [(&'static str, Type)]),
    Unknown,
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Bool => "true or false",
            Self::Int => "a number",
            Self::Text | Self::Version => "a string",
            Self::List(_) => "a list",
            Self::Record(_) => "a map",
            Self::Unknown => "a value",
        })
    }
}

/// What an expression reads.
#[derive(Debug, Default)]
pub struct Uses {
    pub variables: BTreeSet<String>,
    pub fields: BTreeSet<(String, String)>,
    pub counts: BTreeSet<String>,
    pub versions: BTreeSet<String>,
    pub compared_versions: BTreeSet<String>,
    pub patches: BTreeSet<String>,
    pub kinds: BTreeSet<String>,
}

pub fn check(
    root: &IdedExpr,
    variables: &'static [(&'static str, Type)],
    functions: &'static [&'static str],
) -> Result<(Uses, Type), String> {
    let mut walk = Walk {
        variables,
        functions,
        locals: Vec::new(),
        loops: 0,
        uses: Uses::default(),
    };
    let result = walk.expression(root)?;
    Ok((walk.uses, result))
}

struct Walk {
    variables: &'static [(&'static str, Type)],
    functions: &'static [&'static str],
    locals: Vec<(String, Type)>,
    loops: usize,
    uses: Uses,
}

impl Walk {
    fn expression(&mut self, node: &IdedExpr) -> Result<Type, String> {
        match &node.expr {
            Expr::Ident(name) => self.variable(name),
            Expr::Literal(LiteralValue::Boolean(_)) => Ok(Type::Bool),
            Expr::Literal(LiteralValue::Int(_)) => Ok(Type::Int),
            Expr::Literal(LiteralValue::String(_)) => Ok(Type::Text),
            Expr::Literal(_) | Expr::Unspecified => Ok(Type::Unknown),
            Expr::Select(select) => {
                let field = self.field(&select.operand, &select.field)?;
                Ok(if select.test { Type::Bool } else { field })
            }
            Expr::Call(call) => self.call(call),
            Expr::Comprehension(comprehension) => self.comprehension(comprehension),
            Expr::List(list) => {
                self.all(&list.elements)?;
                Ok(Type::List(&Type::Unknown))
            }
            Expr::Map(map) => {
                for entry in &map.entries {
                    if let EntryExpr::MapEntry(entry) = &entry.expr {
                        self.expression(&entry.key)?;
                        self.expression(&entry.value)?;
                    }
                }
                Ok(Type::Unknown)
            }
            Expr::Struct(_) => Err("there are no message types; write a map, `{'key': 1}`".into()),
        }
    }

    fn all(&mut self, nodes: &[IdedExpr]) -> Result<Vec<Type>, String> {
        nodes.iter().map(|node| self.expression(node)).collect()
    }

    fn variable(&mut self, name: &str) -> Result<Type, String> {
        if let Some((_, local)) = self.locals.iter().rfind(|(local, _)| local == name) {
            return Ok(*local);
        }
        if let Some((_, known)) = self.variables.iter().find(|(known, _)| *known == name) {
            self.uses.variables.insert(name.to_owned());
            return Ok(*known);
        }
        if self.functions.contains(&name) {
            return Err(format!("`{name}` is a function; did you mean `{name}()`?"));
        }
        if name.starts_with('v') && name[1..].starts_with(|c: char| c.is_ascii_digit()) {
            return Err(format!(
                "unknown name `{name}`; did you mean `'{name}'`, in quotes?"
            ));
        }
        let hint = suggest(name, self.variables.iter().map(|(known, _)| known));
        Err(format!("unknown name `{name}`; {hint}"))
    }

    fn field(&mut self, operand: &IdedExpr, field: &str) -> Result<Type, String> {
        let owner = self.expression(operand)?;
        if let Expr::Ident(variable) = &operand.expr {
            self.uses
                .fields
                .insert((variable.clone(), field.to_owned()));
        }
        match owner {
            Type::Unknown => Ok(Type::Unknown),
            Type::Record(fields) => {
                if let Some((_, found)) = fields.iter().find(|(known, _)| *known == field) {
                    Ok(*found)
                } else {
                    let hint = suggest(field, fields.iter().map(|(known, _)| known));
                    Err(format!("there is no field `{field}`; {hint}"))
                }
            }
            other => Err(format!("{other} has no field `{field}`")),
        }
    }

    /// A misspelt one would give its default for ever.
    fn optional_field(&mut self, operand: &IdedExpr, field: &str) -> Result<Type, String> {
        if matches!(&operand.expr, Expr::Ident(name) if name == "saved") {
            // A later step may be the one that remembers it.
            self.expression(operand)?;
            self.uses
                .fields
                .insert(("saved?".to_owned(), field.to_owned()));
        } else {
            self.field(operand, field)?;
        }
        Ok(Type::Unknown)
    }

    fn comprehension(&mut self, node: &ComprehensionExpr) -> Result<Type, String> {
        let range = self.expression(&node.iter_range)?;
        let item = match range {
            Type::List(item) if node.iter_var2.is_none() => *item,
            _ => Type::Unknown,
        };
        let accumulator = self.expression(&node.accu_init)?;
        self.loops += 1;
        if self.loops > DEEPEST_LOOPS {
            return Err(format!(
                "loops nest at most {DEEPEST_LOOPS} deep; `remember` a part first"
            ));
        }
        let outer = self.locals.len();
        self.locals.push((node.accu_var.clone(), accumulator));
        self.locals.push((node.iter_var.clone(), item));
        self.locals
            .extend(node.iter_var2.clone().map(|name| (name, Type::Unknown)));
        self.expression(&node.loop_cond)?;
        self.expression(&node.loop_step)?;
        let result = self.expression(&node.result)?;
        self.locals.truncate(outer);
        self.loops -= 1;
        let keeps_items = item != Type::Unknown && is_filter(node);
        Ok(if keeps_items { range } else { result })
    }

    fn call(&mut self, call: &CallExpr) -> Result<Type, String> {
        let name = call.func_name.as_str();
        if let (op::OPT_SELECT, [operand, field]) = (name, &call.args[..])
            && let Expr::Literal(LiteralValue::String(field)) = &field.expr
        {
            return self.optional_field(operand, field.inner());
        }
        if let Some(target) = &call.target {
            self.expression(target)?;
        }
        let mut arguments = self.all(&call.args)?;
        let compared = compared_with_version(name, &call.args, &arguments);
        self.uses
            .compared_versions
            .extend(compared.iter().filter_map(string_literal));
        for argument in &mut arguments {
            if *argument == Type::Version {
                *argument = Type::Text;
            }
        }
        if name.contains(['_', '@']) && !name.starts_with(char::is_alphabetic) {
            return operator(name, &arguments);
        }
        if self.functions.contains(&name) && call.target.is_none() {
            return self.own_function(name, &call.args, &arguments);
        }
        match name {
            "roundUp" | "roundDown" if arguments.len() != 2 => {
                Err(format!("`{name}` takes an amount and a total"))
            }
            "size" | "int" | "roundUp" | "roundDown" => Ok(Type::Int),
            _ if LIBRARY.contains(&name) => Ok(Type::Unknown),
            _ => {
                let hint = suggest(name, self.functions.iter().chain(LIBRARY));
                Err(format!("unknown function `{name}`; {hint}"))
            }
        }
    }

    fn own_function(
        &mut self,
        name: &str,
        nodes: &[IdedExpr],
        types: &[Type],
    ) -> Result<Type, String> {
        let literal = nodes.first().and_then(string_literal);
        if COUNTS.contains(&name) {
            if !matches!(types, [] | [Type::Text | Type::Unknown]) {
                return Err(format!(
                    "`{name}` takes nothing, or a version as in `{name}('v2')`"
                ));
            }
            self.uses.counts.insert(name.to_owned());
            if name == "carrying" {
                self.uses.patches.extend(literal);
            } else {
                self.uses.versions.extend(literal);
            }
            return Ok(Type::Int);
        }
        let kind = literal.filter(|_| nodes.len() == 1);
        self.uses
            .kinds
            .insert(kind.ok_or("`objects` takes a kind, as in `objects('Pod')`")?);
        Ok(Type::List(&Type::Unknown))
    }
}

fn string_literal(node: &IdedExpr) -> Option<String> {
    match &node.expr {
        Expr::Literal(LiteralValue::String(text)) => Some(text.inner().to_owned()),
        _ => None,
    }
}

/// What an operator tests a unit's version for being equal to.
fn compared_with_version<'a>(name: &str, nodes: &'a [IdedExpr], types: &[Type]) -> &'a [IdedExpr] {
    match (name, types) {
        (op::EQUALS | op::NOT_EQUALS, [Type::Version, _] | [_, Type::Version]) => nodes,
        (op::IN, [Type::Version, _]) => match &nodes[1].expr {
            Expr::List(list) => &list.elements,
            _ => &[],
        },
        _ => &[],
    }
}

/// The parser spells `filter` as a loop whose step is `test ? result + [item] : result`.
fn is_filter(node: &ComprehensionExpr) -> bool {
    let added = second_operand(&node.loop_step, op::CONDITIONAL)
        .and_then(|sum| second_operand(sum, op::ADD));
    let Some(Expr::List(list)) = added.map(|added| &added.expr) else {
        return false;
    };
    let item = list.elements.first().map(|item| &item.expr);
    matches!(item, Some(Expr::Ident(name)) if *name == node.iter_var)
}

fn second_operand<'a>(node: &'a IdedExpr, name: &str) -> Option<&'a IdedExpr> {
    match &node.expr {
        Expr::Call(call) if call.func_name == name => call.args.get(1),
        _ => None,
    }
}

fn operator(name: &str, arguments: &[Type]) -> Result<Type, String> {
    let clash = |a: &Type, b: &Type| {
        use std::mem::discriminant;
        *a != Type::Unknown && *b != Type::Unknown && discriminant(a) != discriminant(b)
    };
    match (name, arguments) {
        (op::LOGICAL_AND | op::LOGICAL_OR | op::LOGICAL_NOT, _) => {
            match arguments
                .iter()
                .find(|argument| clash(argument, &Type::Bool))
            {
                Some(wrong) => Err(format!(
                    "`{}` takes true or false, not {wrong}; compare it with something",
                    name.trim_matches('_')
                )),
                None => Ok(Type::Bool),
            }
        }
        (
            op::EQUALS
            | op::NOT_EQUALS
            | op::LESS
            | op::LESS_EQUALS
            | op::GREATER
            | op::GREATER_EQUALS,
            [left, right],
        ) => {
            if clash(left, right) {
                Err(format!(
                    "`{}` compares {left} with {right}",
                    name.trim_matches('_')
                ))
            } else {
                Ok(Type::Bool)
            }
        }
        (op::IN, _) => Ok(Type::Bool),
        (op::INDEX, [Type::List(_), Type::Text]) => {
            Err("a list is indexed by number; find an item with `exists` or `filter`".into())
        }
        (op::INDEX, [Type::List(item), _]) => Ok(**item),
        (
            op::ADD | op::SUBSTRACT | op::MULTIPLY | op::DIVIDE | op::MODULO,
            [Type::Int, Type::Int],
        ) => Ok(Type::Int),
        _ => Ok(Type::Unknown),
    }
}
