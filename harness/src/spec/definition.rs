//! What a `CustomResourceDefinition` says of its kind.

use serde_json::Value;

use super::json::{items, name_of, text};
use super::values::Kind;

#[derive(Debug, Clone, Copy)]
pub struct Definition<'a>(&'a Value);

impl<'a> Definition<'a> {
    pub fn of(object: &'a Value) -> Option<Self> {
        (object["kind"] == "CustomResourceDefinition").then_some(Self(object))
    }

    pub fn all(objects: &'a [Value]) -> impl Iterator<Item = Self> {
        objects.iter().filter_map(Self::of)
    }

    /// The one that serves `kind`, in its very version.
    pub fn serving(objects: &'a [Value], kind: &Kind) -> Option<Self> {
        Self::all(objects).find(|definition| definition.served().any(|served| served == *kind))
    }

    pub fn name(self) -> &'a str {
        name_of(self.0)
    }

    fn versions(self) -> impl Iterator<Item = (Kind, &'a Value)> {
        let spec = &self.0["spec"];
        items(&spec["versions"]).map(move |version| {
            let kind = Kind {
                api_version: format!("{}/{}", text(&spec["group"]), text(&version["name"])),
                kind: text(&spec["names"]["kind"]).to_owned(),
            };
            (kind, version)
        })
    }

    pub fn served(self) -> impl Iterator<Item = Kind> {
        self.versions()
            .filter_map(|(kind, version)| (version["served"] == true).then_some(kind))
    }

    pub fn stored(self) -> Option<Kind> {
        self.versions()
            .find_map(|(kind, version)| (version["storage"] == true).then_some(kind))
    }

    /// Its entry in `versions`.
    pub fn version(self, kind: &Kind) -> Option<&'a Value> {
        self.versions()
            .find_map(|(own, version)| (own == *kind).then_some(version))
    }

    /// Its conversion webhook, if there is anything for that to convert.
    pub fn converter(self) -> Option<&'a Value> {
        let conversion = &self.0["spec"]["conversion"];
        (conversion["strategy"] == "Webhook" && self.versions().count() > 1)
            .then(|| &conversion["webhook"])
    }

    /// The served versions that can be read only while the conversion webhook answers.
    pub fn converted(self) -> impl Iterator<Item = Kind> {
        self.served()
            .filter(move |kind| self.converter().is_some() && Some(kind) != self.stored().as_ref())
    }

    /// The schema of a field such as `spec.strategy.type`. A path goes through lists as if each
    /// were its item, and the empty path is the whole object.
    pub fn field(self, kind: &Kind, path: &str) -> Option<&'a Value> {
        let root = &self.version(kind)?["schema"]["openAPIV3Schema"];
        let mut keys = path.split('.').filter(|key| !key.is_empty());
        keys.try_fold(root, |schema, key| {
            schema.get("items").unwrap_or(schema)["properties"].get(key)
        })
    }

    /// The names of the fields within a field.
    pub fn fields_in(self, kind: &Kind, path: &str) -> Vec<&'a str> {
        let schema = self.field(kind, path);
        let fields = schema.and_then(|s| s.get("items").unwrap_or(s)["properties"].as_object());
        let names = fields.into_iter().flat_map(serde_json::Map::keys);
        names.map(String::as_str).collect()
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use serde_json::json;

    use super::*;

    fn widget(version: &str) -> Kind {
        Kind {
            api_version: format!("acme.test/{version}"),
            kind: "Widget".into(),
        }
    }

    fn definition() -> Value {
        let steps = json!({"items": {"properties": {"weight": {}}}});
        let free = json!({"x-kubernetes-preserve-unknown-fields": true});
        let schema =
            json!({"properties": {"spec": {"properties": {"steps": steps, "free": free}}}});
        json!({"kind": "CustomResourceDefinition", "spec": {
            "group": "acme.test",
            "names": {"kind": "Widget"},
            "conversion": {"strategy": "Webhook"},
            "versions": [
                {"name": "v0", "served": false},
                {"name": "v1", "served": true},
                {"name": "v2", "served": true, "storage": true, "schema": {"openAPIV3Schema": schema}},
            ],
        }})
    }

    #[rstest]
    #[case("v2", "spec.steps", true)]
    #[case("v2", "spec.steps.weight", true)]
    #[case("v2", "spec.weight", false)]
    #[case("v2", "spec.free.anything", false)]
    #[case("v1", "spec.steps", false)]
    fn finds_fields(#[case] version: &str, #[case] path: &str, #[case] is_there: bool) {
        let object = definition();
        let found = Definition(&object).field(&widget(version), path);
        assert_eq!(found.is_some(), is_there);
    }

    #[test]
    fn only_versions_that_are_not_stored_are_converted() {
        let object = definition();
        let converted: Vec<Kind> = Definition(&object).converted().collect();
        assert_eq!(converted, [widget("v1")]);
    }
}
