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

static const json *child(const json *schema, const char *key) {
    if (!key) return json_get(schema, "items");
    const json *property = json_get(json_get(schema, "properties"), key);
    return property ? property : json_get(schema, "additionalProperties");
}

static void fill(const json *schema, json *data, const json *unknown, const char *pointer) {
    if (!schema) return;
    const json *properties = json_get(schema, "properties");
    if (properties && data->kind == JSON_OBJECT && !marked(unknown, pointer, false)) {
        for (size_t i = 0; i < properties->count; i++) {
            const json_member *property = &properties->members[i];
            json *value = json_get(property->value, "default");
            if (value && !json_get(data, property->key)) json_set(data, property->key, value);
        }
    }
    for (size_t i = 0; i < data->count; i++) {
        const char *key = data->members[i].key;
        const char *inner = below(pointer, key ? key : isoform_format("%zu", i));
        fill(child(schema, key), data->members[i].value, unknown, inner);
    }
}

void plan_fill(const json *schema, json *data, const json *unknown) {
    fill(schema, data, unknown, "");
}

typedef struct {
    const json *schema, *old, *next;
    const char *pointer, *path;
    bool hidden; // It lies in an unknown part.
} place;

static bool search(place at, const json *unknown, json *reasons) {
    bool known = !at.hidden && !marked(unknown, at.pointer, true);
    if (!at.schema || (known && json_equal(at.old, at.next))) return false;
    const char *replaces = json_text(at.schema, "x-replace");
    if (replaces && strcmp(replaces, "true") == 0) {
        json *reason = json_set(json_new(JSON_OBJECT), "path", json_string(at.path));
        json_set(reason, "message", json_string("it cannot be changed in place"));
        json_set(reasons, NULL, reason);
        return known;
    }
    bool certain = false, open = at.hidden || marked(unknown, at.pointer, false);
    json *keys = json_new(JSON_OBJECT);
    const json *sides[] = {json_get(at.schema, "properties"), at.old, at.next};
    for (size_t side = 0; side < 3; side++) {
        for (size_t i = 0; sides[side] && i < sides[side]->count; i++) {
            const char *key = sides[side]->members[i].key;
            const char *name = key ? key : isoform_format("%zu", i);
            if (json_get(keys, name)) continue;
            json_set(keys, name, NULL);
            place inner = {
                .schema = child(at.schema, key),
                .old = key ? json_get(at.old, key) : json_at(at.old, i),
                .next = key ? json_get(at.next, key) : json_at(at.next, i),
                .pointer = below(at.pointer, name),
                .path = key ? isoform_format("%s%s%s", at.path, *at.path ? "." : "", key)
                            : isoform_format("%s[%zu]", at.path, i),
            };
            inner.hidden = open && !inner.next;
            certain |= search(inner, unknown, reasons);
        }
    }
    return certain;
}

bool plan_replacements(const json *schema, const json *old, const json *next, const json *unknown,
                       json *reasons) {
    return search((place){schema, old, next, "", "", false}, unknown, reasons);
}
