// Write an Isoform provider in C: define `isoform_this_provider`. Every call runs in a fresh
// instance, so nothing need be freed. wit.h has the imports that this file does not wrap.
#ifndef ISOFORM_H
#define ISOFORM_H

#include "json.h"

// Lets JSON stand in the source without quotes.
#define ISOFORM_JSON(...) #__VA_ARGS__

// What every call carries. A function that fails calls `isoform_fail` and returns false.
typedef struct {
    // The provider's configuration, less its credentials: only the host has those.
    const json *config;
    // Differs for each object that is created. Put it on the object, so that `find` can tell.
    const char *token;
    // All of the call's options, such as `owner` and `stack`.
    const json *options;
    struct {
        const char *message;
        const char *path;   // The input at fault, like `ports[0].name`.
        const char *help;   // The likely fix.
        bool indeterminate; // The write may have had its effect.
    } error;
} isoform_call;

// An object as it is now. Without an id, there is no such object. An input that is left out keeps
// its declared value.
typedef struct {
    const char *id;
    json *inputs;
    json *outputs;
} isoform_state;

typedef struct {
    const char *kind;
    // `description`, and the JSON Schemas `inputs` and `outputs`. With `"holdsData": true`, the
    // user must ask by name before one is deleted or replaced.
    const char *schemas;
    bool (*create)(isoform_call *call, json *inputs, isoform_state *made);
    // Sets no id only if the service says that there is no such object.
    bool (*read)(isoform_call *call, const char *id, isoform_state *live);
    // Must be safe to repeat.
    bool (*update)(isoform_call *call, const char *id, json *inputs, isoform_state *live);
    // An object that is already gone counts as deleted.
    bool (*remove)(isoform_call *call, const char *id);
    // The object that bears `call->token`. Without this, the user settles a lost create.
    bool (*find)(isoform_call *call, json *inputs, isoform_state *live);
} isoform_resource;

typedef struct {
    const char *kind;
    const char *schemas;
    // Sets no outputs if nothing matches.
    bool (*lookup)(isoform_call *call, json *inputs, json **outputs);
} isoform_lookup;

typedef struct {
    // `name`, `version`, `description`, the JSON Schema `config`, and `grants`.
    const char *manifest;
    // Each list is optional, and ends with an entry that has no kind.
    const isoform_resource *resources;
    const isoform_lookup *lookups;
    // Optional: text that is equal for any two configurations that reach the same objects.
    bool (*identity)(isoform_call *call, const char **identity);
} isoform_provider;

extern const isoform_provider isoform_this_provider;

typedef struct {
    int status;
    const char *body;
} isoform_response;

// Sends a request, with a JSON body unless that is NULL. Any status is a response, not a failure.
// The host adds credentials. A native test defines this function itself.
bool isoform_send(isoform_call *call, const char *method, const char *url, const json *body,
                  isoform_response *response);

// Reads the body of a success, which is NULL if it is empty. Any other status fails.
bool isoform_body(isoform_call *call, const isoform_response *response, json **body);

// Sets the call's error and returns false.
bool isoform_fail(isoform_call *call, const char *message);

__attribute__((format(printf, 1, 2))) char *isoform_format(const char *format, ...);

#endif
