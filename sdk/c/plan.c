#include "plan.h"

#include <string.h>

#include "isoform.h"

static const char *below(const char *pointer, const char *key) {
    pointer = isoform_format("%s/", pointer);
    for (size_t plain; key[plain = strcspn(key, "~/")]; key += plain + 1) {
        pointer = isoform_format("%s%.*s~%d", pointer, (int)plain, key, key[plain] == '/');
    }
    return isoform_format("%s%s", pointer, key);
}

// Whether the part at `pointer` is unknown or, if `within`, holds one that is.
static bool marked(const json *unknown, const char *pointer, bool within) {
    size_t length = strlen(pointer);
    for (size_t i = 0; json_at(unknown, i); i++) {
        const char *mark = json_at(unknown, i)->text;
        if (strncmp(mark, pointer, length) != 0) continue;
        if (!mark[length] || (within && mark[length] == '/')) return true;
    }
    return false;
}

// Bounds on walks through a schema that refers to itself.
enum { MOST_BRANCHES = 32, DEEPEST_UNKNOWN = 4 };

// The part of `schema`, which is at `pointer`, that the JSON pointer `wanted` names.
static json *resolve(json *schema, const char *pointer, const char *wanted) {
    size_t length = strlen(pointer);
    if (strncmp(pointer, wanted, length) != 0) return NULL;
    if (!wanted[length]) return schema;
    for (size_t i = 0; schema && wanted[length] == '/' && i < schema->count; i++) {
        const char *key = schema->members[i].key;
        const char *inner = below(pointer, key ? key : isoform_format("%zu", i));
        json *found = resolve(schema->members[i].value, inner, wanted);
        if (found) return found;
    }
    return NULL;
}

// Adds to a list of schemas those that they take in by `$ref`, `allOf`, `anyOf` and `oneOf`.
static json *with_branches(const json *root, json *schemas) {
    static const char *const KEYWORDS[] = {"allOf", "anyOf", "oneOf"};
    for (size_t i = 0; i < schemas->count && i < MOST_BRANCHES; i++) {
        const json *schema = json_at(schemas, i);
        const char *reference = json_text(schema, "$ref");
        json *target = reference ? resolve((json *)root, "#", reference) : NULL;
        if (target) json_set(schemas, NULL, target);
        for (size_t k = 0; k < 3; k++) {
            const json *list = json_get(schema, KEYWORDS[k]);
            for (size_t j = 0; json_at(list, j); j++) json_set(schemas, NULL, json_at(list, j));
        }
    }
    return schemas;
}

static const json *at_top(const json *root) {
    json *schemas = json_new(JSON_ARRAY);
    return with_branches(root, root ? json_set(schemas, NULL, (json *)root) : schemas);
}

// The schemas of the entry under `key`, or of an item if there is no key.
static const json *children(const json *root, const json *schemas, const char *key) {
    json *found = json_new(JSON_ARRAY);
    for (size_t i = 0; i < schemas->count; i++) {
        const json *schema = json_at(schemas, i);
        json *child = key ? json_get(json_get(schema, "properties"), key) : NULL;
        if (!child) child = json_get(schema, key ? "additionalProperties" : "items");
        if (child) json_set(found, NULL, child);
    }
    return with_branches(root, found);
}

// The value of a keyword in the first schema that has it.
static json *keyword(const json *schemas, const char *name) {
    json *value = NULL;
    for (size_t i = 0; !value && i < schemas->count; i++) value = json_get(json_at(schemas, i), name);
    return value;
}

// An object with the keys of all the schemas' `properties`.
static json *properties_of(const json *schemas) {
    json *all = json_new(JSON_OBJECT);
    for (size_t i = 0; i < schemas->count; i++) {
        const json *own = json_get(json_at(schemas, i), "properties");
        for (size_t j = 0; own && j < own->count; j++) {
            json_set(all, own->members[j].key, own->members[j].value);
        }
    }
    return all;
}

static void fill(const json *root, const json *schemas, json *data, const json *unknown,
                 const char *pointer) {
    if (schemas->count == 0) return;
    if (data->kind == JSON_OBJECT && !marked(unknown, pointer, false)) {
        const json *properties = properties_of(schemas);
        for (size_t i = 0; i < properties->count; i++) {
            const char *key = properties->members[i].key;
            json *value = keyword(children(root, schemas, key), "default");
            if (value && !json_get(data, key)) json_set(data, key, value);
        }
    }
    for (size_t i = 0; i < data->count; i++) {
        const char *key = data->members[i].key;
        const char *inner = below(pointer, key ? key : isoform_format("%zu", i));
        fill(root, children(root, schemas, key), data->members[i].value, unknown, inner);
    }
}

void plan_fill(const json *schema, json *data, const json *unknown) {
    fill(schema, at_top(schema), data, unknown, "");
}

typedef struct {
    const json *schemas, *old, *next;
    const char *pointer, *path;
    int hidden; // The steps from the unknown part that it lies in.
} place;

static bool search(const json *root, place at, const json *unknown, json *reasons) {
    bool known = !at.hidden && !marked(unknown, at.pointer, true);
    if (at.schemas->count == 0 || (known && json_equal(at.old, at.next))) return false;
    if (json_equal(keyword(at.schemas, "x-replace"), json_parse("true"))) {
        json *reason = json_set(json_new(JSON_OBJECT), "path", json_string(at.path));
        json_set(reason, "message", json_string("it cannot be changed in place"));
        json_set(reasons, NULL, reason);
        return known;
    }
    if (at.hidden > DEEPEST_UNKNOWN && !at.old) return false;
    bool certain = false, open = at.hidden || marked(unknown, at.pointer, false);
    json *keys = json_new(JSON_OBJECT);
    const json *sides[] = {properties_of(at.schemas), at.old, at.next};
    for (size_t side = 0; side < 3; side++) {
        for (size_t i = 0; sides[side] && i < sides[side]->count; i++) {
            const char *key = sides[side]->members[i].key;
            const char *name = key ? key : isoform_format("%zu", i);
            if (json_get(keys, name)) continue;
            json_set(keys, name, NULL);
            place inner = {
                .schemas = children(root, at.schemas, key),
                .old = key ? json_get(at.old, key) : json_at(at.old, i),
                .next = key ? json_get(at.next, key) : json_at(at.next, i),
                .pointer = below(at.pointer, name),
                .path = key ? isoform_format("%s%s%s", at.path, *at.path ? "." : "", key)
                            : isoform_format("%s[%zu]", at.path, i),
            };
            inner.hidden = open && !inner.next ? at.hidden + 1 : 0;
            certain |= search(root, inner, unknown, reasons);
        }
    }
    return certain;
}

bool plan_replacements(const json *schema, const json *old, const json *next, const json *unknown,
                       json *reasons) {
    return search(schema, (place){at_top(schema), old, next, "", "", 0}, unknown, reasons);
}
