#include "server/net/tls.h"

#include <gnutls/gnutls.h>

#include <memory>

#include "base/errors.h"
#include "server/formats/text_proto.h"

namespace infer::server {
namespace {

gnutls_datum_t DatumOf(std::string& text) {
  return {reinterpret_cast<unsigned char*>(text.data()), static_cast<unsigned>(text.size())};
}

}  // namespace

absl::StatusOr<Tls> ReadTls(const std::string& path) {
  Tls tls;
  const absl::Status status = ReadTextProto(path, tls);
  // The parser's own message may quote the key.
  if (absl::IsInvalidArgument(status))
    return Invalid(
        path,
        R"( is no SSLConfig; each PEM file's text must be one quoted line, with \n for its breaks)");
  INFER_RETURN_IF_ERROR(status);
  gnutls_certificate_credentials_t credentials = nullptr;
  if (gnutls_certificate_allocate_credentials(&credentials) < 0)
    return Exhausted("no memory for TLS");
  const std::unique_ptr<gnutls_certificate_credentials_st,
                        decltype(&gnutls_certificate_free_credentials)>
      owner(credentials, gnutls_certificate_free_credentials);
  const gnutls_datum_t certificate = DatumOf(*tls.mutable_server_cert());
  const gnutls_datum_t key = DatumOf(*tls.mutable_server_key());
  if (const int error =
          gnutls_certificate_set_x509_key_mem(credentials, &certificate, &key, GNUTLS_X509_FMT_PEM);
      error < 0)
    return Invalid(
        path, ": server_cert and server_key must be the text of a matching pair of PEM files: ",
        gnutls_strerror(error));
  const gnutls_datum_t authority = DatumOf(*tls.mutable_custom_ca());
  if (tls.client_verify() &&
      gnutls_certificate_set_x509_trust_mem(credentials, &authority, GNUTLS_X509_FMT_PEM) <= 0)
    return Invalid(path, ": client_verify needs the text of a PEM certificate as custom_ca");
  return tls;
}

}  // namespace infer::server
