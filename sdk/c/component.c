// Joins the provider to the component's imports and exports. The bindings free what an export
// returns, so every string that leaves is a copy.
#include <stdlib.h>
#include <string.h>

#include "isoform.h"
#include "wit.h"

typedef exports_wit_lifecycle_list_problem_t problems;

// `isoform provider build` adds the component's type itself, so there is no object file with it.
void __component_type_object_force_link_wit(void) {}

static void *zeroed(size_t count, size_t size) {
    void *memory = calloc(count ? count : 1, size);
    if (!memory) abort();
    return memory;
}

static char *from_wit(wit_string_t text) {
    return memcpy(zeroed(text.len + 1, 1), text.ptr, text.len);
}

static wit_string_t to_wit(const char *text) {
    wit_string_t copy;
    wit_string_dup(&copy, text);
    return copy;
}

static wit_option_string_t optional(const char *text) {
    return text ? (wit_option_string_t){true, to_wit(text)} : (wit_option_string_t){0};
}

static bool host_failed(isoform_call *call, const wit_http_door_error_t *error, bool sent) {
    call->error.indeterminate = sent || error->kind == WIT_TYPES_DOOR_ERROR_KIND_INDETERMINATE;
    return isoform_fail(call, from_wit(error->message));
}

bool isoform_send(isoform_call *call, const char *method, const char *url, const json *body,
                  isoform_response *response) {
    wit_tuple2_string_string_t type = {to_wit("content-type"), to_wit("application/json")};
    wit_string_t content = to_wit(body ? json_print(body) : "");
    wit_http_request_t request = {
        to_wit(method), to_wit(url), {&type, body != NULL}, {content.ptr, content.len}};
    wit_http_own_response_t own;
    wit_http_door_error_t error;
    if (!wit_http_send(&request, &own, &error)) return host_failed(call, &error, false);

    wit_http_borrow_response_t reply = wit_http_borrow_response(own);
    char *text = NULL;
    size_t length = 0;
    wit_list_u8_t chunk;
    bool read;
    while ((read = wit_http_method_response_read(reply, 1 << 18, &chunk, &error)) && chunk.len) {
        if (!(text = realloc(text, length + chunk.len + 1))) abort();
        memcpy(text + length, chunk.ptr, chunk.len);
        text[length += chunk.len] = 0;
        wit_list_u8_free(&chunk);
    }
    *response = (isoform_response){wit_http_method_response_status(reply), text ? text : ""};
    wit_http_response_drop_own(own);
    return read || host_failed(call, &error, true);
}

static wit_types_list_problem_t problem_of(const isoform_call *call) {
    wit_types_problem_t *problem = zeroed(1, sizeof *problem);
    problem->message = to_wit(call->error.message ? call->error.message : "the call failed");
    problem->path = optional(call->error.path);
    problem->help = optional(call->error.help);
    return (wit_types_list_problem_t){problem, 1};
}

static bool refuse(const isoform_call *call, problems *error) {
    *error = (problems){problem_of(call).ptr, 1};
    return false;
}

// The host sends only JSON, and the provider's own is part of its source.
static json *must_parse(const char *text) {
    json *value = json_parse(text);
    if (!value) {
        wit_string_t message = to_wit(isoform_format("not JSON, or nested too deeply: %s", text));
        wit_report_log(WIT_REPORT_LEVEL_WARNING, &message);
        abort();
    }
    return value;
}

static json *data_of(const wit_types_value_t *value) {
    json *data = must_parse(from_wit(value->json));
    return data->kind == JSON_NULL ? json_new(JSON_OBJECT) : data;
}

static wit_types_value_t value_of(const json *data) {
    return (wit_types_value_t){.json = to_wit(json_print(data))};
}

static wit_types_state_t state_of(const isoform_resource *resource, const isoform_state *live) {
    return (wit_types_state_t){.kind = to_wit(resource->kind),
                               .id = to_wit(live->id),
                               .inputs = value_of(live->inputs),
                               .outputs = value_of(live->outputs)};
}

static isoform_call call_of(const wit_types_call_t *raw) {
    const json *options = must_parse(from_wit(raw->options));
    const char *token = json_text(options, "token");
    return (isoform_call){.config = json_parse(from_wit(raw->context)),
                          .token = token ? token : "",
                          .options = options};
}

// The engine calls only for the kinds that `describe` listed.
static const isoform_resource *resource_of(const wit_types_call_t *raw) {
    const char *kind = from_wit(raw->kind);
    for (const isoform_resource *one = isoform_this_provider.resources; one && one->kind; one++) {
        if (strcmp(one->kind, kind) == 0) return one;
    }
    abort();
}

void exports_wit_lifecycle_describe(wit_string_t *reply) {
    const isoform_provider *provider = &isoform_this_provider;
    json *resources = json_new(JSON_OBJECT), *lookups = json_new(JSON_OBJECT);
    for (const isoform_resource *one = provider->resources; one && one->kind; one++) {
        json_set(resources, one->kind, must_parse(one->schemas));
    }
    for (const isoform_lookup *one = provider->lookups; one && one->kind; one++) {
        json_set(lookups, one->kind, must_parse(one->schemas));
    }
    json *all = json_set(must_parse(provider->manifest), "resources", resources);
    json_set(all, "hostPlans", json_parse("true"));
    *reply = to_wit(json_print(json_set(all, "lookups", lookups)));
}

bool exports_wit_lifecycle_configure(wit_types_value_t *config, wit_string_t *options,
                                     wit_types_target_t *reply, problems *error) {
    const isoform_provider *provider = &isoform_this_provider;
    json *data = data_of(config);
    isoform_call call = {.config = data, .token = "", .options = must_parse(from_wit(*options))};
    const char *identity = "";
    if (provider->identity && !provider->identity(&call, &identity)) return refuse(&call, error);
    *reply = (wit_types_target_t){to_wit(identity), to_wit(json_print(data))};
    return true;
}

// The host answers `check` and `diff` itself, unless it is too old to.
static const isoform_call OLD_HOST = {
    .error.message = "the provider needs an Isoform that knows `hostPlans`; upgrade Isoform"};

bool exports_wit_lifecycle_check(wit_types_call_t *raw, wit_types_value_t *inputs,
                                 wit_types_value_t *old, wit_types_checked_t *reply,
                                 problems *error) {
    (void)raw, (void)inputs, (void)old, (void)reply;
    return refuse(&OLD_HOST, error);
}

bool exports_wit_lifecycle_diff(wit_types_call_t *raw, wit_types_state_t *old,
                                wit_types_value_t *inputs, wit_types_difference_t *reply,
                                problems *error) {
    (void)raw, (void)old, (void)inputs, (void)reply;
    return refuse(&OLD_HOST, error);
}

// `untouched` is the object's existence if the write failed without effect.
static wit_types_outcome_t failed(const isoform_call *call, wit_types_existence_t untouched) {
    return (wit_types_outcome_t){
        .progress = {.tag = WIT_TYPES_PROGRESS_FAILED, .val.failed = problem_of(call)},
        .existence = call->error.indeterminate ? WIT_TYPES_EXISTENCE_UNKNOWN : untouched};
}

static wit_types_outcome_t written(const isoform_resource *resource, const isoform_state *live) {
    if (!live->id) {
        isoform_call lost = {.error = {.message = "the write gave no id", .indeterminate = true}};
        return failed(&lost, WIT_TYPES_EXISTENCE_UNKNOWN);
    }
    return (wit_types_outcome_t){.progress.tag = WIT_TYPES_PROGRESS_DONE,
                                 .existence = WIT_TYPES_EXISTENCE_EXISTS,
                                 .state = {true, state_of(resource, live)}};
}

void exports_wit_lifecycle_create(wit_types_call_t *raw, wit_types_value_t *inputs,
                                  wit_string_t *plan, wit_types_outcome_t *reply) {
    (void)plan;
    const isoform_resource *resource = resource_of(raw);
    isoform_call call = call_of(raw);
    isoform_state live = {0};
    bool done = resource->create(&call, data_of(inputs), &live);
    *reply = done ? written(resource, &live) : failed(&call, WIT_TYPES_EXISTENCE_ABSENT);
}

void exports_wit_lifecycle_update(wit_types_call_t *raw, wit_types_state_t *old,
                                  wit_types_value_t *inputs, wit_string_t *plan,
                                  wit_types_outcome_t *reply) {
    (void)plan;
    const isoform_resource *resource = resource_of(raw);
    isoform_call call = call_of(raw);
    isoform_state live = {0};
    bool done = resource->update(&call, from_wit(old->id), data_of(inputs), &live);
    *reply = done ? written(resource, &live) : failed(&call, WIT_TYPES_EXISTENCE_EXISTS);
}

void exports_wit_lifecycle_delete(wit_types_call_t *raw, wit_types_state_t *old,
                                  wit_types_outcome_t *reply) {
    isoform_call call = call_of(raw);
    wit_types_outcome_t gone = {.progress.tag = WIT_TYPES_PROGRESS_DONE,
                                .existence = WIT_TYPES_EXISTENCE_ABSENT};
    bool done = resource_of(raw)->remove(&call, from_wit(old->id));
    *reply = done ? gone : failed(&call, WIT_TYPES_EXISTENCE_EXISTS);
}

// Writes are complete when they return.
void exports_wit_lifecycle_advance(wit_types_call_t *raw, wit_types_state_t *state,
                                   wit_string_t *cursor, wit_types_outcome_t *reply) {
    (void)raw, (void)state, (void)cursor;
    *reply = (wit_types_outcome_t){.progress.tag = WIT_TYPES_PROGRESS_DONE,
                                   .existence = WIT_TYPES_EXISTENCE_EXISTS};
}

bool exports_wit_lifecycle_read(wit_types_call_t *raw, exports_wit_lifecycle_list_state_t *batch,
                                exports_wit_lifecycle_list_reading_t *reply, problems *error) {
    (void)error;
    const isoform_resource *resource = resource_of(raw);
    reply->ptr = zeroed(reply->len = batch->len, sizeof *reply->ptr);
    for (size_t i = 0; i < batch->len; i++) {
        isoform_call call = call_of(raw);
        isoform_state live = {0};
        wit_types_reading_t *reading = &reply->ptr[i];
        if (!resource->read(&call, from_wit(batch->ptr[i].id), &live)) {
            reading->tag = WIT_TYPES_READING_FAILED;
            reading->val.failed = problem_of(&call);
        } else if (live.id) {
            reading->tag = WIT_TYPES_READING_FOUND;
            reading->val.found.state = state_of(resource, &live);
        } else {
            reading->tag = WIT_TYPES_READING_MISSING;
        }
    }
    return true;
}

bool exports_wit_lifecycle_find(wit_types_call_t *raw, wit_types_value_t *inputs,
                                wit_types_finding_t *reply, problems *error) {
    const isoform_resource *resource = resource_of(raw);
    if (!resource->find) {
        const char *why = isoform_format("the provider cannot search for a `%s`", resource->kind);
        *reply = (wit_types_finding_t){WIT_TYPES_FINDING_UNDECIDED, {.undecided = to_wit(why)}};
        return true;
    }
    isoform_call call = call_of(raw);
    isoform_state live = {0};
    if (!resource->find(&call, data_of(inputs), &live)) return refuse(&call, error);
    reply->tag = live.id ? WIT_TYPES_FINDING_FOUND : WIT_TYPES_FINDING_ABSENT;
    if (live.id) reply->val.found = state_of(resource, &live);
    return true;
}

bool exports_wit_lifecycle_upgrade(wit_types_call_t *raw, wit_types_state_t *old,
                                   wit_types_state_t *reply, problems *error) {
    (void)raw, (void)error;
    *reply = *old;
    return true;
}

bool exports_wit_lifecycle_lookup(wit_types_call_t *raw, wit_types_value_t *inputs,
                                  wit_types_value_t *reply, problems *error) {
    isoform_call call = call_of(raw);
    const char *kind = from_wit(raw->kind);
    const isoform_lookup *one = isoform_this_provider.lookups;
    while (one && one->kind && strcmp(one->kind, kind) != 0) one++;
    if (!one || !one->kind || json_get(call.options, "purpose")) {
        isoform_fail(&call, isoform_format("a `%s` has no manifests to render", kind));
        return refuse(&call, error);
    }
    json *outputs = NULL;
    if (!one->lookup(&call, data_of(inputs), &outputs)) return refuse(&call, error);
    *reply = value_of(outputs);
    return true;
}
