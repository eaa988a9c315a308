#undef NDEBUG
#include <assert.h>
#include <string.h>

#include "json.h"

#define JSON(...) json_parse(#__VA_ARGS__)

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

int main(void) {
    text_makes_the_round_trip();
    broken_text_is_refused();
    the_order_of_keys_is_no_difference();
}
