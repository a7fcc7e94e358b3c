//! The drafts of JSON Schema, and what each makes of a keyword.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Draft {
    Four,
    Six,
    Seven,
    Y2019,
    Y2020,
}

/// What a member of a schema object does.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// It constrains the value.
    Constraint,
    /// It describes the value, or organises the schema.
    Annotation,
    /// It constrains the value only in other drafts.
    OtherDraft,
    Unknown,
}

impl Draft {
    /// The draft that a `$schema` URI names.
    pub fn named(uri: &str) -> Option<Self> {
        let markers = [
            ("draft-04", Self::Four),
            ("draft-06", Self::Six),
            ("draft-07", Self::Seven),
            ("2019-09", Self::Y2019),
            ("2020-12", Self::Y2020),
        ];
        markers.into_iter().find(|(marker, _)| uri.contains(marker)).map(|(_, draft)| draft)
    }

    pub fn id_keyword(self) -> &'static str {
        if self == Self::Four { "id" } else { "$id" }
    }

    pub fn ignores_ref_siblings(self) -> bool {
        self <= Self::Seven
    }

    pub fn role(self, keyword: &str) -> Role {
        let since = match keyword {
            "type"
            | "nullable"
            | "enum"
            | "$ref"
            | "allOf"
            | "anyOf"
            | "oneOf"
            | "not"
            | "minimum"
            | "maximum"
            | "exclusiveMinimum"
            | "exclusiveMaximum"
            | "multipleOf"
            | "minLength"
            | "maxLength"
            | "pattern"
            | "format"
            | "items"
            | "additionalItems"
            | "minItems"
            | "maxItems"
            | "uniqueItems"
            | "properties"
            | "patternProperties"
            | "additionalProperties"
            | "required"
            | "minProperties"
            | "maxProperties"
            | "dependencies" => Self::Four,
            "const" | "contains" | "propertyNames" => Self::Six,
            "if" | "then" | "else" => Self::Seven,
            "dependentRequired"
            | "dependentSchemas"
            | "minContains"
            | "maxContains"
            | "unevaluatedItems"
            | "unevaluatedProperties" => Self::Y2019,
            "$recursiveRef" if self == Self::Y2019 => Self::Y2019,
            "$recursiveRef" => return Role::OtherDraft,
            "prefixItems" | "$dynamicRef" => Self::Y2020,
            "title" | "description" | "default" | "examples" | "example" | "deprecated" | "readOnly" | "writeOnly"
            | "$comment" | "$schema" | "$id" | "id" | "$anchor" | "$dynamicAnchor" | "$recursiveAnchor"
            | "$vocabulary" | "$defs" | "definitions" | "contentEncoding" | "contentMediaType" | "contentSchema"
            | "discriminator" => return Role::Annotation,
            _ => return Role::Unknown,
        };
        if self >= since { Role::Constraint } else { Role::OtherDraft }
    }
}
