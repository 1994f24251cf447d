#include "spec/fuzz/sign_in.h"

#include <ftw.h>
#include <openssl/pem.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "core/base/text.h"
#include "spec/fuzz/fuzz.h"

#define NOWHERE "http://127.0.0.1:1"
#define EXTERNAL_ACCOUNT \
    "{\"type\":\"external_account\",\"audience\":\"pool\",\"token_url\":\"" NOWHERE "/sts\",\"credential_source\":"

static const struct {
    const char *name, *variable, *text;
} files[] = {
    {"process", "AWS_CONFIG_FILE", "[default]\ncredential_process = keys --json\n"},
    {"role", "AWS_CONFIG_FILE", "[default]\nrole_arn = last\ncredential_source = EcsContainer\n"},
    {"sso", "AWS_CONFIG_FILE",
     "[default]\nsso_session = shop\nsso_account_id = 1\nsso_role_name = scaler\n"
     "[sso-session shop]\nsso_start_url = start\nsso_region = us-east-1\n"},
    {".aws/sso/cache/5042d146667518a1a5017644946b8650aafca44c.json", NULL,
     "{\"accessToken\":\"made-up\",\"expiresAt\":\"2999-01-01T00:00:00Z\"}"},
    {"refresh", "AWS_CONFIG_FILE",
     "[default]\nsso_session = old\nsso_account_id = 1\nsso_role_name = scaler\n"
     "[sso-session old]\nsso_start_url = start\nsso_region = us-east-1\n"},
    {".aws/sso/cache/c00dbbc9dadfbe1e232e93a729dd4752fade0abf.json", NULL,
     "{\"accessToken\":\"made-up\",\"expiresAt\":\"2020-01-01T00:00:00Z\",\"refreshToken\":\"made-up\","
     "\"clientId\":\"cli\",\"clientSecret\":\"made-up\"}"},
    {"user", "GOOGLE_APPLICATION_CREDENTIALS", "{\"type\":\"authorized_user\",\"refresh_token\":\"made-up\"}"},
    {"impersonated", "GOOGLE_APPLICATION_CREDENTIALS",
     "{\"type\":\"impersonated_service_account\",\"delegates\":[\"middle\"],\"service_account_impersonation_url\":"
     "\"" NOWHERE "/scaler:generateAccessToken\",\"source_credentials\":{\"type\":\"external_account_authorized_user\","
     "\"refresh_token\":\"made-up\",\"client_id\":\"cli\",\"client_secret\":\"made-up\",\"token_url\":\"" NOWHERE
     "/sts\"}}"},
    {"executable", "GOOGLE_APPLICATION_CREDENTIALS", EXTERNAL_ACCOUNT "{\"executable\":{\"command\":\"token\"}}}"},
    {"aws", "GOOGLE_APPLICATION_CREDENTIALS",
     EXTERNAL_ACCOUNT "{\"environment_id\":\"aws1\",\"url\":\"" NOWHERE "/roles\",\"region_url\":\"" NOWHERE
                      "/placement\",\"imdsv2_session_token_url\":\"" NOWHERE "/session\"}}"},
};

static char home[] = "/tmp/autoscaler-fuzz-XXXXXX";

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

static void remove_home(void)
{
    nftw(home, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

static void write_files(struct arena *arena)
{
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        for (const char *slash = files[i].name; (slash = strchr(slash + 1, '/'));)
            mkdir(arena_printf(arena, "%s/%.*s", home, (int)(slash - files[i].name), files[i].name), 0700);
        FILE *file = fopen(arena_printf(arena, "%s/%s", home, files[i].name), "w");
        PROPERTY(file);
        fputs(files[i].text, file);
        fclose(file);
    }
}

/* A new key and its self-signed certificate. The key is short, since every sign-in reads it and signs with it. */
static void write_certificate(const char *path)
{
    EVP_PKEY *key = EVP_RSA_gen(1024);
    X509 *certificate = X509_new();
    FILE *file = fopen(path, "w");

    PROPERTY(key && certificate && file);
    PROPERTY(X509_gmtime_adj(X509_getm_notBefore(certificate), 0) &&
             X509_gmtime_adj(X509_getm_notAfter(certificate), 0));
    PROPERTY(X509_set_pubkey(certificate, key) && X509_sign(certificate, key, EVP_sha256()));
    PROPERTY(PEM_write_X509(file, certificate) && PEM_write_PrivateKey(file, key, NULL, NULL, 0, NULL, NULL));
    fclose(file);
    X509_free(certificate);
    EVP_PKEY_free(key);
}

static void make_home(struct arena *arena)
{
    PROPERTY(mkdtemp(home) && atexit(remove_home) == 0);
    write_files(arena);
    const char *certificate = arena_printf(arena, "%s/certificate", home);
    write_certificate(certificate);
    setenv("HOME", home, true);
    setenv("GOOGLE_EXTERNAL_ACCOUNT_ALLOW_EXECUTABLES", "1", true);
    setenv("ARM_CLIENT_CERT_PATH", certificate, true);
    setenv("ARM_TENANT_ID", "tenant-1", true);
    setenv("ARM_CLIENT_ID", "app", true);
}

void sign_in_choose(const char *name)
{
    struct arena arena = {0};

    if (name && !getenv("HOME"))
        make_home(&arena);
    unsetenv("AWS_CONFIG_FILE");
    unsetenv("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI");
    unsetenv("GOOGLE_APPLICATION_CREDENTIALS");
    for (size_t i = 0; i < COUNT_OF(files); i++)
        if (files[i].variable && text_equal(files[i].name, name))
            setenv(files[i].variable, arena_printf(&arena, "%s/%s", home, name), true);
    if (text_equal(name, "role"))
        setenv("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "/task", true);
    /* An earlier input may have saved a refreshed token. */
    if (text_equal(name, "refresh"))
        write_files(&arena);
    setenv("ARM_USE_MANAGED_IDENTITY_EXTENSION", text_equal(name, "certificate") ? "false" : "true", true);
    arena_free(&arena);
}
