#undef NDEBUG
#include <assert.h>
#include <stdio.h>
#include <string.h>

#include "isoform.h"

// A service with one answer.
static isoform_response answer;

bool isoform_send(isoform_call *call, const char *method, const char *url, const json *body,
                  isoform_response *response) {
    (void)call, (void)method, (void)url, (void)body;
    *response = answer;
    return true;
}

static isoform_call call_answered(int status, const char *body) {
    answer = (isoform_response){status, body};
    return (isoform_call){.config = json_parse("{\"url\": \"http://notes.test\"}"), .token = ""};
}

static void read_reports_the_live_text(const isoform_resource *note) {
    isoform_call call = call_answered(200, ISOFORM_JSON({"id": "1", "name": "a", "text": "edited"}));
    isoform_state live = {0};
    assert(note->read(&call, "1", &live));
    assert(strcmp(json_text(live.inputs, "text"), "edited") == 0);
}

static void only_a_404_means_missing(const isoform_resource *note) {
    isoform_call call = call_answered(404, "");
    isoform_state live = {0};
    assert(note->read(&call, "1", &live) && !live.id);
    call = call_answered(403, "");
    assert(!note->read(&call, "1", &live));
}

static void a_create_that_the_server_fails_may_have_happened(const isoform_resource *note) {
    isoform_call call = call_answered(502, "");
    isoform_state made = {0};
    assert(!note->create(&call, json_new(JSON_OBJECT), &made) && call.error.indeterminate);
}

int main(void) {
    const isoform_resource *note = isoform_this_provider.resources;
    read_reports_the_live_text(note);
    only_a_404_means_missing(note);
    a_create_that_the_server_fails_may_have_happened(note);
    puts("passed");
}
