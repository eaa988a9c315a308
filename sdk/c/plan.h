// The `check` and `diff` that follow from a schema. `unknown` is an array of JSON pointers.
#ifndef ISOFORM_PLAN_H
#define ISOFORM_PLAN_H

#include "json.h"

// Adds the default of each property that is missing from an object that is there.
void plan_fill(const json *schema, json *data, const json *unknown);

// Adds to `reasons` each change under `x-replace`, and returns whether one of them is certain.
bool plan_replacements(const json *schema, const json *old, const json *next, const json *unknown,
                       json *reasons);

#endif
