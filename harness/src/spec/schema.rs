//! JSON Schemas for editors, derived from the types that read the files.
//!
//! They allow every file that `validate` allows, and catch unknown keys and names.

use std::borrow::Cow;

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde_json::{Map, Value, json};

use super::child::{Child, ChildProfile};
use super::expression::{Condition, Expression};
use super::feature::{ACTIONS, ActionName, BUILT_IN, Feature};
use super::json::items;
use super::profile::Profile;
use super::rule::{Invariant, Rule};
use super::scenario::Scenario;
use super::shorthand;
use super::template::Template;
use super::values::{Amount, FORMAT_VERSION, Span};

/// For the types that read themselves by hand.
macro_rules! written_as {
    ($($name:ident $(<$parameter:ident>)? => |$generator:pat_param| $schema:tt),* $(,)?) => {$(
        impl$(<$parameter>)? JsonSchema for $name$(<$parameter>)? {
            fn schema_name() -> Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema($generator: &mut SchemaGenerator) -> Schema {
                json_schema!($schema)
            }
        }
    )*};
}

written_as! {
    Expression<S> => |_| {"description": "A CEL expression.", "type": ["string", "number", "boolean"]},
    Condition<S> => |_| {"description": "A CEL condition.", "type": ["string", "boolean"]},
    Template<S> => |_| {"description": "Any value, with `${expression}` in its strings."},
    Span => |_| {"description": "A time such as 300ms or 2s.", "type": "string"},
    Amount => |_| {"description": "A count, or a percentage such as 25%.", "type": ["integer", "string"]},
    Feature => |_| {"anyOf": known_or_own(BUILT_IN)},
    ActionName => |_| {"anyOf": known_or_own(ACTIONS)},
    Invariant => |_| {"anyOf": [{"enum": Rule::ALL.map(Rule::name)}, {"type": "string"}]},
    Child => |generator| {"anyOf": [{"type": "string"}, generator.subschema_for::<ChildProfile>()]},
}

fn known_or_own(known: &[&str]) -> Value {
    json!([{"enum": known}, {"type": "string", "pattern": "/"}])
}

pub fn scenario() -> Value {
    let mut schema = derived::<Scenario>();
    schema["properties"]["matrix"] = json!({
        "description": "It runs once for each combination, with `${matrix.NAME}` replaced.",
        "type": "object",
        "additionalProperties": {"type": "array", "minItems": 1},
    });
    schema["definitions"]["Step"] = step(&schema["definitions"]);
    schema["definitions"]["Variable"] = variable("matrix");
    each_key(&mut schema, &|value| or(value, &["Variable"]));
    schema
}

/// With `extends`, any key may be missing or null, and a list may be an edit of the base's.
pub fn profile() -> Value {
    let mut schema = derived::<Profile>();
    let actions = ACTIONS.iter().map(|name| {
        let writes = &schema["properties"]["actions"]["additionalProperties"];
        ((*name).to_owned(), writes.clone())
    });
    schema["properties"]["actions"]["properties"] = Value::Object(actions.collect());
    each_object(&mut schema, &|object| drop(object.shift_remove("required")));
    each_key(&mut schema, &|value| or(value, &["Variable", "Change"]));
    schema["required"] = json!(["version", "name"]);
    schema["definitions"]["Variable"] = variable("vars");
    schema["definitions"]["Change"] = json!({
        "description": "With `extends`: null removes a key, and `add` and `remove` edit a list.",
        "type": ["null", "object"],
        "minProperties": 1,
        "properties": {"add": {"type": "array"}, "remove": {"type": "array"}},
        "additionalProperties": false,
    });
    schema
}

fn derived<T: JsonSchema>() -> Value {
    let generator = SchemaSettings::draft07().into_generator();
    let mut schema = generator.into_root_schema_for::<T>().to_value();
    schema["properties"]["version"] = json!({"const": FORMAT_VERSION});
    // Editors warn of formats that they don't know, such as `uint32`.
    each_object(&mut schema, &|object| drop(object.shift_remove("format")));
    schema
}

fn variable(prefix: &str) -> Value {
    json!({"type": "string", "pattern": format!(r"\$\{{{prefix}\.")})
}

fn reference(name: &str) -> Value {
    json!({"$ref": format!("#/definitions/{name}")})
}

/// Allows these definitions in a value's place, and keeps its description where editors look.
fn or(value: &mut Value, others: &[&str]) {
    let described = value.as_object_mut();
    let description = described.and_then(|keys| keys.shift_remove("description"));
    let forms = [value.take()]
        .into_iter()
        .chain(others.iter().map(|name| reference(name)));
    *value = json!({"anyOf": forms.collect::<Value>()});
    if let Some(description) = description {
        value["description"] = description;
    }
}

/// One map of all the steps, which completes better than a choice of maps, with their short forms.
fn step(definitions: &Value) -> Value {
    let (mut steps, mut bare) = (Map::new(), Vec::new());
    for form in items(&definitions["Step"]["oneOf"]) {
        for (name, argument) in form["properties"].as_object().into_iter().flatten() {
            let target = argument["$ref"].as_str().and_then(|r| r.rsplit('/').next());
            let mut full = target.map_or(argument, |name| &definitions[name]).clone();
            if let Some((keys, all)) = shorthand::keys_of(name)
                .zip(full.get_mut("properties").and_then(Value::as_object_mut))
            {
                all.retain(|key, _| keys.contains(&key.as_str()));
            }
            let mut forms =
                Vec::from_iter(shorthand::key_of(name).map(|key| full["properties"][key].clone()));
            if full["additionalProperties"] == false && full["required"].is_null() {
                bare.push(name.clone());
                forms.push(json!({"type": "null"}));
            }
            forms.insert(0, full);
            let described = json!({"description": form["description"], "anyOf": forms});
            steps.insert(name.clone(), described);
        }
    }
    json!({"anyOf": [
        {"type": "object", "properties": steps, "additionalProperties": false, "minProperties": 1, "maxProperties": 1},
        {"enum": bare},
        reference("Variable"),
    ]})
}

/// Visits every schema within a schema, the innermost first.
fn each_object(schema: &mut Value, visit: &dyn Fn(&mut Map<String, Value>)) {
    let Some(object) = schema.as_object_mut() else {
        return;
    };
    for (keyword, part) in object.iter_mut() {
        match (keyword.as_str(), part) {
            ("properties" | "definitions", Value::Object(named)) => {
                named.values_mut().for_each(|part| each_object(part, visit));
            }
            ("anyOf" | "oneOf" | "allOf", Value::Array(parts)) => {
                for part in parts {
                    each_object(part, visit);
                }
            }
            ("items" | "additionalProperties", part) => each_object(part, visit),
            _ => {}
        }
    }
    visit(object);
}

/// Visits the schema of every value in a map or a list.
fn each_key(schema: &mut Value, visit: &dyn Fn(&mut Value)) {
    each_object(schema, &|object| {
        for (keyword, part) in object.iter_mut() {
            match (keyword.as_str(), part) {
                ("properties", Value::Object(named)) => named.values_mut().for_each(visit),
                ("items" | "additionalProperties", part) if part.is_object() => visit(part),
                _ => {}
            }
        }
    });
}
