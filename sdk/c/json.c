#include "json.h"

#include <stdlib.h>
#include <string.h>

// The stack of a component is small.
enum { MOST_NESTING = 128 };

static const char ESCAPED[] = "\"\\\b\f\n\r\t/";
static const char ESCAPES[] = "\"\\bfnrt/";
static const char DIGITS[] = "0123456789abcdef";

// Makes room for one more item, by doubling whenever `count` is a power of two.
static void *grow(void *items, size_t count, size_t size) {
    if ((count & (count - 1)) == 0 && !(items = realloc(items, (count ? count * 2 : 1) * size))) {
        abort();
    }
    return items;
}

typedef struct {
    char *bytes;
    size_t length;
} buffer;

static void put(buffer *out, unsigned byte) {
    out->bytes = grow(out->bytes, out->length, 1);
    out->bytes[out->length++] = (char)byte;
}

static void put_text(buffer *out, const char *text) {
    while (*text) put(out, (unsigned char)*text++);
}

json *json_new(json_kind kind) {
    json *value = grow(NULL, 0, sizeof *value);
    *value = (json){.kind = kind};
    return value;
}

json *json_string(const char *text) {
    json *value = json_new(text ? JSON_STRING : JSON_NULL);
    value->text = text;
    return value;
}

static json_member *member(const json *object, const char *key) {
    if (!object || object->kind != JSON_OBJECT) return NULL;
    for (size_t i = 0; i < object->count; i++) {
        if (strcmp(object->members[i].key, key) == 0) return &object->members[i];
    }
    return NULL;
}

json *json_set(json *container, const char *key, json *value) {
    json_member *place = member(container, key);
    if (!place) {
        container->members = grow(container->members, container->count, sizeof *place);
        place = &container->members[container->count++];
    }
    *place = (json_member){key, value ? value : json_new(JSON_NULL)};
    return container;
}

json *json_get(const json *object, const char *key) {
    const json_member *found = member(object, key);
    return found ? found->value : NULL;
}

json *json_at(const json *array, size_t index) {
    bool has = array && array->kind == JSON_ARRAY && index < array->count;
    return has ? array->members[index].value : NULL;
}

const char *json_text(const json *object, const char *key) {
    const json *value = json_get(object, key);
    return value ? value->text : NULL;
}

bool json_equal(const json *a, const json *b) {
    if (!a || !b) return (!a || a->kind == JSON_NULL) && (!b || b->kind == JSON_NULL);
    if (a->kind != b->kind || a->count != b->count) return false;
    for (size_t i = 0; i < a->count; i++) {
        const json_member *own = &a->members[i];
        const json *other = own->key ? json_get(b, own->key) : json_at(b, i);
        if (!other || !json_equal(own->value, other)) return false;
    }
    return !a->text || strcmp(a->text, b->text) == 0;
}

static bool eat(const char **at, const char *word) {
    *at += strspn(*at, " \t\r\n");
    if (strncmp(*at, word, strlen(word)) != 0) return false;
    *at += strlen(word);
    return true;
}

static bool read_unit(const char **at, unsigned *unit) {
    if (strncmp(*at, "\\u", 2) != 0 || strspn(*at + 2, "0123456789abcdefABCDEF") < 4) return false;
    *unit = 0;
    for (int i = 2; i < 6; i++) *unit = *unit * 16 + (strchr(DIGITS, (*at)[i] | 0x20) - DIGITS);
    *at += 6;
    return true;
}

static bool read_code_point(const char **at, buffer *out) {
    unsigned code, low;
    if (!read_unit(at, &code) || code >> 10 == 0x37) return false;
    if (code >> 10 == 0x36) {
        if (!read_unit(at, &low) || low >> 10 != 0x37) return false;
        code = 0x10000 + ((code & 0x3ff) << 10) + (low & 0x3ff);
    }
    int rest = (code == 0 || code > 0x7f) + (code > 0x7ff) + (code > 0xffff);
    put(out, (rest ? 0xff80 >> rest : 0) | code >> 6 * rest);
    while (rest--) put(out, 0x80 | (code >> 6 * rest & 0x3f));
    return true;
}

static const char *read_string(const char **at) {
    if (!eat(at, "\"")) return NULL;
    buffer out = {0};
    while (**at != '"') {
        if ((unsigned char)**at < ' ') return NULL;
        const char *escape = **at == '\\' && (*at)[1] ? strchr(ESCAPES, (*at)[1]) : NULL;
        if (escape) {
            put(&out, ESCAPED[escape - ESCAPES]);
            *at += 2;
        } else if (**at != '\\') {
            put(&out, (unsigned char)*(*at)++);
        } else if (!read_code_point(at, &out)) {
            return NULL;
        }
    }
    ++*at;
    put(&out, 0);
    return out.bytes;
}

static bool read_digits(const char **at) {
    size_t count = strspn(*at, "0123456789");
    *at += count;
    return count > 0;
}

static json *read_number(const char **at) {
    const char *start = *at;
    *at += **at == '-';
    if (!read_digits(at)) return NULL;
    if (**at == '.' && (++*at, !read_digits(at))) return NULL;
    if ((**at | 0x20) == 'e') {
        *at += 1 + ((*at)[1] == '+' || (*at)[1] == '-');
        if (!read_digits(at)) return NULL;
    }
    buffer out = {0};
    while (start < *at) put(&out, *start++);
    put(&out, 0);
    json *number = json_string(out.bytes);
    number->kind = JSON_NUMBER;
    return number;
}

static json *read_value(const char **at, int depth) {
    if (eat(at, "null")) return json_new(JSON_NULL);
    const char *truth = eat(at, "true") ? "true" : eat(at, "false") ? "false" : NULL;
    if (truth) {
        json *value = json_string(truth);
        value->kind = JSON_BOOL;
        return value;
    }
    if (**at == '"') {
        const char *text = read_string(at);
        return text ? json_string(text) : NULL;
    }
    bool keyed = eat(at, "{");
    if (!keyed && !eat(at, "[")) return read_number(at);
    if (depth == MOST_NESTING) return NULL;
    json *container = json_new(keyed ? JSON_OBJECT : JSON_ARRAY);
    while (!eat(at, keyed ? "}" : "]")) {
        if (container->count > 0 && !eat(at, ",")) return NULL;
        const char *key = keyed ? read_string(at) : NULL;
        json *value = !keyed || (key && eat(at, ":")) ? read_value(at, depth + 1) : NULL;
        if (!value) return NULL;
        json_set(container, key, value);
    }
    return container;
}

json *json_parse(const char *text) {
    json *value = read_value(&text, 0);
    return value && eat(&text, "") && !*text ? value : NULL;
}

static void print_string(buffer *out, const char *text) {
    put(out, '"');
    for (; *text; text++) {
        unsigned byte = (unsigned char)*text;
        if (byte == 0xc0 && text[1]) byte = *++text & 0x3f;
        if (byte < ' ') {
            put_text(out, "\\u00");
            put(out, DIGITS[byte / 16]);
            put(out, DIGITS[byte % 16]);
            continue;
        }
        if (byte == '"' || byte == '\\') put(out, '\\');
        put(out, byte);
    }
    put(out, '"');
}

static void print_value(buffer *out, const json *value) {
    if (!value || value->kind == JSON_NULL) {
        put_text(out, "null");
    } else if (value->kind == JSON_STRING) {
        print_string(out, value->text);
    } else if (value->text) {
        put_text(out, value->text);
    } else {
        put(out, value->kind == JSON_OBJECT ? '{' : '[');
        for (size_t i = 0; i < value->count; i++) {
            if (i > 0) put(out, ',');
            if (value->kind == JSON_OBJECT) {
                print_string(out, value->members[i].key);
                put(out, ':');
            }
            print_value(out, value->members[i].value);
        }
        put(out, value->kind == JSON_OBJECT ? '}' : ']');
    }
}

char *json_print(const json *value) {
    buffer out = {0};
    print_value(&out, value);
    put(&out, 0);
    return out.bytes;
}
