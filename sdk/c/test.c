#undef NDEBUG
#include <assert.h>
#include <string.h>

#include "isoform.h"
#include "plan.h"

#define JSON(...) json_parse(#__VA_ARGS__)
#define SCHEMA                                                                               \
    JSON({"properties": {                                                                    \
        "boot": {"properties": {"zone": {"x-replace": true}, "size": {"default": 10}}},      \
        "disks": {"items": {"properties": {"zone": {"x-replace": true}, "size": {"default": 10}}}}}})

static void text_makes_the_round_trip(void) {
    json *value = json_parse(" {\"a\": [1.5e-3, true, null, \"\\u0000\\n\\\"\\u00e9\\ud83d\\ude00\"]} ");
    assert(!strcmp(json_print(value), "{\"a\":[1.5e-3,true,null,\"\\u0000\\u000a\\\"é😀\"]}"));
}

static void broken_text_is_refused(void) {
    const char *broken[] = {"",     "[1,]",    "{\"a\"}",     "[1 2]",  "\"open", "\"\\",
                            "1.",   "-",       "\"\\ud83d\"", "\"\\x\"", "1 1",    "{1:2}"};
    for (size_t i = 0; i < sizeof broken / sizeof *broken; i++) assert(!json_parse(broken[i]));
    static char deep[100000];
    assert(!json_parse(memset(deep, '[', sizeof deep - 1)));
}

static void the_order_of_keys_is_no_difference(void) {
    assert(json_equal(JSON({"a": 1, "b": [2]}), JSON({"b": [2], "a": 1})));
    assert(!json_equal(JSON({"a": null}), JSON({"b": null})));
    assert(!json_equal(JSON({}), JSON([])));
}

static void defaults_stay_out_of_an_object_that_may_grow(void) {
    json *data = JSON({"boot": {}, "disks": [{}]});
    plan_fill(SCHEMA, data, JSON(["/boot"]));
    assert(json_equal(data, JSON({"boot": {}, "disks": [{"size": 10}]})));
}

static void only_marked_changes_replace(void) {
    json *old = JSON({"disks": [{"zone": "a", "size": 1}, {"zone": "a"}]});
    json *next = JSON({"disks": [{"zone": "a", "size": 2}, {"zone": "b"}]});
    json *reasons = JSON([]);
    assert(plan_replacements(SCHEMA, old, next, NULL, reasons));
    assert(reasons->count == 1 && !strcmp(json_text(json_at(reasons, 0), "path"), "disks[1].zone"));
}

static void an_unknown_parent_may_replace(void) {
    json *old = JSON({"boot": {"zone": "a"}}), *reasons = JSON([]);
    assert(!plan_replacements(SCHEMA, old, JSON({"boot": null}), JSON(["/boot"]), reasons));
    assert(reasons->count == 1 && !strcmp(json_text(json_at(reasons, 0), "path"), "boot.zone"));
}

static void references_and_branches_lead_to_marks_and_defaults(void) {
    json *schema = JSON({"$ref": "#/$defs/node", "$defs": {"size": {"default": 10}, "node": {
        "allOf": [{"properties": {"zone": {"x-replace": true}, "size": {"$ref": "#/$defs/size"}}}],
        "properties": {"next": {"$ref": "#/$defs/node"}}}}});
    json *data = JSON({"next": {"zone": "a"}}), *reasons = JSON([]);
    assert(plan_replacements(schema, data, JSON({"next": {"zone": "b"}}), NULL, reasons));
    assert(reasons->count == 1 && !strcmp(json_text(json_at(reasons, 0), "path"), "next.zone"));
    assert(!plan_replacements(schema, data, JSON({"next": null}), JSON(["/next"]), reasons));
    plan_fill(schema, data, NULL);
    assert(json_equal(data, JSON({"next": {"zone": "a", "size": 10}, "size": 10})));
}

int main(void) {
    text_makes_the_round_trip();
    broken_text_is_refused();
    the_order_of_keys_is_no_difference();
    defaults_stay_out_of_an_object_that_may_grow();
    only_marked_changes_replace();
    an_unknown_parent_may_replace();
    references_and_branches_lead_to_marks_and_defaults();
}
