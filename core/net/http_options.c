#include "core/net/http_options.h"

#include <math.h>
#include <string.h>

#include "core/base/text.h"
#include "core/net/proxy.h"

enum { DEFAULT_TIMEOUT = 30, CONNECT_TIMEOUT = 10 }; /* seconds */

static void append(struct curl_slist **list, const char *text)
{
    *list = curl_slist_append(*list, text);
    if (!*list)
        mem_exhausted();
}

static bool has_header(const struct curl_slist *headers, const char *name_and_colon)
{
    for (; headers; headers = headers->next)
        if (strncasecmp(headers->data, name_and_colon, strlen(name_and_colon)) == 0)
            return true;
    return false;
}

static bool add_headers(const struct http_request *request, struct http_lists *lists, struct error *err)
{
    for (const char *const *header = request->headers; header && *header; header++) {
        if (strpbrk(*header, "\r\n"))
            return error_set(err, "the %.*s header holds a line break", (int)strcspn(*header, ":\r\n"), *header);
        append(&lists->headers, *header);
    }
    /* A header without a value stops libcurl from adding its own. */
    append(&lists->headers, "Expect:");
    if (!has_header(lists->headers, "Content-Type:"))
        append(&lists->headers, "Content-Type:");
    return true;
}

static bool set_method(CURL *easy, const struct http_request *request, struct error *err)
{
    const char *method = request->method ? request->method : "GET", *body = request->body ? request->body : "";

    if (!*method || method[strspn(method, "ABCDEFGHIJKLMNOPQRSTUVWXYZ")])
        return error_set(err, "the method must be a word in capitals");
    if (request->body || text_is_any(method, "POST", "PUT", "PATCH")) {
        size_t length = request->body && request->body_length ? request->body_length : strlen(body);
        curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)length);
        curl_easy_setopt(easy, CURLOPT_COPYPOSTFIELDS, body);
    }
    if (text_equal(method, "HEAD"))
        curl_easy_setopt(easy, CURLOPT_NOBODY, 1L);
    curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, method);
    return true;
}

static bool set_pem(CURL *easy, CURLoption option, const char *pem)
{
    struct curl_blob blob = {(void *)pem, pem ? strlen(pem) : 0, CURL_BLOB_COPY};
    return !pem || curl_easy_setopt(easy, option, &blob) == CURLE_OK;
}

static bool set_tls(CURL *easy, const struct http_tls *tls, struct error *err)
{
    const char *ca_file = tls->ca_file ? tls->ca_file : getenv("SSL_CERT_FILE");
    bool own_authorities = tls->ca_pem || !text_empty(ca_file);

    if (own_authorities || tls->insecure)
        curl_easy_setopt(easy, CURLOPT_CAINFO, tls->ca_pem || tls->insecure ? NULL : ca_file);
    /* libcurl would also trust the system's CA directory, and setting one stops it from caching the parsed bundle. */
    if (own_authorities || curl_version_info(CURLVERSION_NOW)->cainfo)
        curl_easy_setopt(easy, CURLOPT_CAPATH, NULL);
    curl_easy_setopt(easy, CURLOPT_SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2);
    curl_easy_setopt(easy, CURLOPT_SSL_VERIFYPEER, tls->insecure ? 0L : 1L);
    curl_easy_setopt(easy, CURLOPT_SSL_VERIFYHOST, tls->insecure ? 0L : 2L);
    /* Without a password, OpenSSL would prompt on the terminal for an encrypted key. */
    curl_easy_setopt(easy, CURLOPT_KEYPASSWD, "");
    return (set_pem(easy, CURLOPT_CAINFO_BLOB, tls->ca_pem) && set_pem(easy, CURLOPT_SSLCERT_BLOB, tls->cert_pem) &&
            set_pem(easy, CURLOPT_SSLKEY_BLOB, tls->key_pem)) ||
           error_set(err, "this libcurl cannot take certificates from memory; use one built with OpenSSL");
}

static bool set_target(CURL *easy, const struct http_request *request, struct http_lists *lists, struct arena *arena,
                       struct error *err)
{
    const char *target = request->url ? request->url : "";
    struct url url;

    if (!url_parse(arena, target, &url, err))
        return false;
    if (!text_empty(request->tls.server_name) && text_equal(url.scheme, "https")) {
        /* libcurl verifies the URL's host. Put the server name in the URL, and connect to the real host. */
        target = arena_printf(arena, "https://%s:%s%s", request->tls.server_name, url.port, url.rest);
        append(&lists->connect_to, arena_printf(arena, "::%s:%s", url.host, url.port));
        if (!has_header(lists->headers, "Host:"))
            append(&lists->headers, arena_printf(arena, "Host: %s:%s", url.host, url.port));
    }
    /* Setting both options keeps libcurl from reading the environment by its own rules. */
    curl_easy_setopt(easy, CURLOPT_PROXY, request->proxy ? request->proxy : proxy_from_environment(arena, &url));
    curl_easy_setopt(easy, CURLOPT_NOPROXY, "");
    return curl_easy_setopt(easy, CURLOPT_URL, target) == CURLE_OK || error_set(err, "the URL is too long");
}

bool http_set_options(CURL *easy, const struct http_request *request, struct http_lists *lists, struct error *err)
{
    struct arena arena = {0};
    bool ok = add_headers(request, lists, err) && set_method(easy, request, err) &&
              set_target(easy, request, lists, &arena, err) && set_tls(easy, &request->tls, err);

    arena_free(&arena);
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, lists->headers);
    curl_easy_setopt(easy, CURLOPT_CONNECT_TO, lists->connect_to);
    /* libcurl keeps reusing an HTTP/2 connection that no longer responds. So a caller that needs HTTP/2 gets a
     * connection of its own. http.c deals with multiplexed calls. */
    curl_easy_setopt(easy, CURLOPT_HTTP_VERSION,
                     (long)(request->http2 ? CURL_HTTP_VERSION_2_PRIOR_KNOWLEDGE : CURL_HTTP_VERSION_1_1));
    curl_easy_setopt(easy, CURLOPT_FRESH_CONNECT, (long)request->http2);
    curl_easy_setopt(easy, CURLOPT_FORBID_REUSE, (long)request->http2);
    /* The least that libcurl allows. Over TLS even a request without a body holds this buffer, for as long as it lasts.
     */
    curl_easy_setopt(easy, CURLOPT_UPLOAD_BUFFERSIZE, 16L << 10);
    curl_easy_setopt(easy, CURLOPT_PATH_AS_IS, 1L);
    curl_easy_setopt(easy, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    curl_easy_setopt(easy, CURLOPT_ACCEPT_ENCODING, request->gzip ? "gzip" : NULL);
    curl_easy_setopt(easy, CURLOPT_HTTP_CONTENT_DECODING, 0L); /* see gunzip.h */
    curl_easy_setopt(easy, CURLOPT_TIMEOUT_MS,
                     (long)ceil((request->timeout > 0 ? request->timeout : DEFAULT_TIMEOUT) * 1000));
    curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_TIMEOUT);
    curl_easy_setopt(easy, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
#if LIBCURL_VERSION_NUM >= 0x075700
    /* Ending a call then leaves a slow name lookup to its thread, instead of waiting for it. */
    curl_easy_setopt(easy, CURLOPT_QUICK_EXIT, 1L);
#endif
    return ok;
}

void http_free_lists(struct http_lists *lists)
{
    curl_slist_free_all(lists->headers);
    curl_slist_free_all(lists->connect_to);
}
