#include "providers/azure/certificate.h"

#include <math.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/pkcs12.h>

#include "core/base/system_clock.h"
#include "core/net/crypto.h"
#include "providers/common/credentials.h"

enum { ASSERTION_LIFETIME = 600 }; /* seconds */

struct client_certificate {
    const char *key;        /* unencrypted PEM */
    const char *thumbprint; /* SHA-1, in base64url */
};

/* The members are NULL if the file cannot be used. */
static struct client_certificate load_certificate(struct arena *arena, const char *path, const char *password)
{
    struct client_certificate loaded = {0};
    BIO *file = BIO_new_file(path, "rb"), *pem = BIO_new(BIO_s_mem());
    PKCS12 *bundle = file ? d2i_PKCS12_bio(file, NULL) : NULL;
    EVP_PKEY *key = NULL;
    X509 *certificate = NULL;
    unsigned char hash[EVP_MAX_MD_SIZE];
    unsigned hash_length;

    if (bundle) {
        PKCS12_parse(bundle, password, &key, &certificate, NULL);
    } else if (file && BIO_seek(file, 0) == 0) {
        key = PEM_read_bio_PrivateKey(file, NULL, NULL, (void *)password);
        certificate = BIO_seek(file, 0) == 0 ? PEM_read_bio_X509(file, NULL, NULL, (void *)password) : NULL;
    }
    if (pem && key && certificate && X509_check_private_key(certificate, key) &&
        X509_digest(certificate, EVP_sha1(), hash, &hash_length) &&
        PEM_write_bio_PrivateKey(pem, key, NULL, NULL, 0, NULL, NULL)) {
        char *text;
        long length = BIO_get_mem_data(pem, &text);

        loaded.key = arena_strndup(arena, text, (size_t)length);
        loaded.thumbprint = bytes_to_base64url(arena, (struct bytes){hash, hash_length});
    }
    X509_free(certificate);
    EVP_PKEY_free(key);
    PKCS12_free(bundle);
    BIO_free(pem);
    BIO_free(file);
    ERR_clear_error();
    return loaded;
}

const char *azure_certificate_assertion(struct cloud_job *job, const char *path, const char *password,
                                        const char *client, const char *audience)
{
    struct arena *arena = job->arena;
    cJSON *claims = json_object(arena);
    double now = floor(clock_system());

    credentials_watch(job, path);
    /* Given no password at all, OpenSSL would ask for one at the terminal. */
    struct client_certificate certificate = load_certificate(arena, path, password ? password : "");
    json_put_text(arena, claims, "aud", audience);
    json_put_text(arena, claims, "iss", client);
    json_put_text(arena, claims, "sub", client);
    json_put_text(arena, claims, "jti", crypto_uuid(arena));
    json_put_number(arena, claims, "nbf", now);
    json_put_number(arena, claims, "exp", now + ASSERTION_LIFETIME);

    const char *assertion = credentials_sign_jwt(job, certificate.key, "x5t", certificate.thumbprint, claims);
    if (assertion)
        return assertion;
    return job_fail_null(
        job, FAULT_CREDENTIALS,
        "%s cannot be read as PKCS #12 or PEM with a certificate and its RSA key, or the password is wrong", path);
}
