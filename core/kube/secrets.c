#include "core/kube/secrets.h"

#include <openssl/err.h>
#include <openssl/pem.h>

bool secret_check_token(const char *token, struct error *err)
{
    for (const char *next = token; *next; next++)
        if ((unsigned char)*next < ' ' || *next == 0x7F)
            return error_set(err, "the token holds a line break or a control character");
    return *token || error_set(err, "the token is empty");
}

static BIO *open_text(const char *text)
{
    BIO *source = BIO_new_mem_buf(text, -1);
    if (!source)
        mem_exhausted();
    return source;
}

/* OpenSSL's error queue is shared with libcurl, which would report our failures as its own. */
static void close_text(BIO *source)
{
    BIO_free(source);
    ERR_clear_error();
}

static X509 *read_certificate(const char *pem)
{
    BIO *source = open_text(pem);
    X509 *certificate = PEM_read_bio_X509(source, NULL, NULL, "");
    close_text(source);
    return certificate;
}

bool secret_check_certificates(const char *pem, struct error *err)
{
    X509 *certificate = read_certificate(pem);
    bool found = certificate != NULL;

    X509_free(certificate);
    return found || error_set(err, "holds no certificate in PEM form");
}

bool secret_check_key_pair(const char *cert_pem, const char *key_pem, struct error *err)
{
    X509 *certificate = read_certificate(cert_pem);
    BIO *source = open_text(key_pem);
    EVP_PKEY *key = PEM_read_bio_PrivateKey(source, NULL, NULL, "");
    bool ok = true;

    if (!certificate)
        ok = error_set(err, "the client certificate is not in PEM form");
    else if (!key)
        ok = error_set(err, "the client key is not an unencrypted private key in PEM form");
    else if (X509_check_private_key(certificate, key) != 1)
        ok = error_set(err, "the client key does not belong to the client certificate");
    EVP_PKEY_free(key);
    X509_free(certificate);
    close_text(source);
    return ok;
}
