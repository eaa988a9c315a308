// An Isoform provider for a service that keeps notes.
#include <string.h>

#include "isoform.h"

// Sets `reply` to the reply's JSON. With `may_miss`, a 404 leaves it NULL.
static bool ask(isoform_call *call, const char *method, const char *path, const json *body,
                bool may_miss, json **reply) {
    const char *base = json_text(call->config, "url");
    size_t length = strlen(base);
    length -= length > 0 && base[length - 1] == '/';
    const char *url = isoform_format("%.*s%s", (int)length, base, path);
    isoform_response response;
    *reply = NULL;
    if (!isoform_send(call, method, url, body, &response)) return false;
    return (may_miss && response.status == 404) || isoform_body(call, &response, reply);
}

// The inputs are the live ones, so that a change made elsewhere shows as drift.
static bool keep(isoform_call *call, const json *note, isoform_state *live) {
    live->id = json_text(note, "id");
    live->inputs = json_set(json_new(JSON_OBJECT), "name", json_get(note, "name"));
    json_set(live->inputs, "text", json_get(note, "text"));
    live->outputs = json_set(json_new(JSON_OBJECT), "id", json_get(note, "id"));
    if (live->id) return true;
    call->error.indeterminate = true;
    return isoform_fail(call, "the service returned no id");
}

static bool create_note(isoform_call *call, json *inputs, isoform_state *made) {
    // `find_note` looks for the mark, should the reply be lost.
    json *note, *body = json_set(inputs, "mark", json_string(call->token));
    return ask(call, "POST", "/notes", body, false, &note) && keep(call, note, made);
}

static bool read_note(isoform_call *call, const char *id, isoform_state *live) {
    json *note;
    if (!ask(call, "GET", isoform_format("/notes/%s", id), NULL, true, &note)) return false;
    return !note || keep(call, note, live);
}

static bool update_note(isoform_call *call, const char *id, json *inputs, isoform_state *live) {
    json *note;
    const char *path = isoform_format("/notes/%s", id);
    return ask(call, "PUT", path, inputs, false, &note) && keep(call, note, live);
}

static bool remove_note(isoform_call *call, const char *id) {
    json *note;
    return ask(call, "DELETE", isoform_format("/notes/%s", id), NULL, true, &note);
}

static bool find_note(isoform_call *call, json *inputs, isoform_state *live) {
    (void)inputs;
    json *notes;
    const char *path = isoform_format("/notes?mark=%s", call->token);
    if (!ask(call, "GET", path, NULL, false, &notes)) return false;
    return !json_at(notes, 0) || keep(call, json_at(notes, 0), live);
}

static bool identify(isoform_call *call, const char **identity) {
    json *account;
    if (!ask(call, "GET", "/account", NULL, false, &account)) return false;
    *identity = json_text(account, "id");
    return *identity || isoform_fail(call, "the service returned no account");
}

static const isoform_resource RESOURCES[] = {
    {
        .kind = "Note",
        .schemas = ISOFORM_JSON({
            "description": "A named piece of text.",
            "inputs": {
                "type": "object",
                "required": ["name"],
                "additionalProperties": false,
                "properties": {
                    "name": {"type": "string", "x-replace": true},
                    "text": {"type": "string", "default": ""}
                }
            },
            "outputs": {"type": "object", "properties": {"id": {"type": "string", "x-stable": true}}}
        }),
        .create = create_note,
        .read = read_note,
        .update = update_note,
        .remove = remove_note,
        .find = find_note,
    },
    {0},
};

const isoform_provider isoform_this_provider = {
    .manifest = ISOFORM_JSON({
        "name": "acme",
        "version": "0.1.0",
        "description": "Notes",
        "config": {
            "type": "object",
            "required": ["url", "token"],
            "additionalProperties": false,
            "properties": {
                "url": {"type": "string", "x-url": true, "x-env": ["ACME_URL"]},
                "token": {"type": "string", "x-credential": true, "x-env": ["ACME_TOKEN"]}
            }
        },
        // The host adds the token to each request. This code never sees it.
        "grants": {"http": [{"property": "url", "auth": {"scheme": "bearer", "token": "token"}}]}
    }),
    .resources = RESOURCES,
    .identity = identify,
};
