// JSON as a tree. Nothing is ever freed: each call runs in a fresh instance.
#ifndef ISOFORM_JSON_H
#define ISOFORM_JSON_H

#include <stdbool.h>
#include <stddef.h>

typedef enum { JSON_NULL, JSON_BOOL, JSON_NUMBER, JSON_STRING, JSON_ARRAY, JSON_OBJECT } json_kind;

typedef struct json json;

typedef struct {
    const char *key; // NULL in an array.
    json *value;
} json_member;

struct json {
    json_kind kind;
    // A string's content, or a number or boolean as it is written. U+0000 is the bytes C0 80.
    const char *text;
    size_t count;
    json_member *members;
};

// NULL unless all of the text is one JSON value.
json *json_parse(const char *text);
char *json_print(const json *value);

// These take NULL for JSON's null, and return it for what is missing.
json *json_get(const json *object, const char *key);
json *json_at(const json *array, size_t index);
const char *json_text(const json *object, const char *key);
// Whether two values are the same, whatever the order of their keys.
bool json_equal(const json *a, const json *b);

json *json_new(json_kind kind);
json *json_string(const char *text);
// Adds or replaces a member, and returns the container. An array takes a NULL key.
json *json_set(json *container, const char *key, json *value);

#endif
