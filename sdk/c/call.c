// The helpers that need no host.
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "isoform.h"

char *isoform_format(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    char *text = length < 0 ? NULL : malloc((size_t)length + 1);
    if (!text) abort();
    va_start(arguments, format);
    vsnprintf(text, (size_t)length + 1, format, arguments);
    va_end(arguments);
    return text;
}

bool isoform_fail(isoform_call *call, const char *message) {
    call->error.message = message;
    return false;
}

bool isoform_body(isoform_call *call, const isoform_response *response, json **body) {
    int status = response->status;
    if (status < 200 || status >= 300) {
        call->error.indeterminate = status >= 500;
        const char *message = isoform_format("the service returned %d: %s", status, response->body);
        return isoform_fail(call, message);
    }
    *body = json_parse(response->body);
    if (*body || !*response->body) return true;
    call->error.indeterminate = true;
    return isoform_fail(call, "the service's reply is not JSON");
}
