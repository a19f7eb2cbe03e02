#pragma once

#include <stdexcept>
#include <string>

#include "support/child_process.hpp"
#include "support/temp_dir.hpp"

namespace sluice::test {

/// Writes a self-signed certificate for `subject`, and returns its path. Its key has ".key" added.
inline std::string make_certificate(const TempDir& files, const std::string& name,
                                    const std::string& subject = "IP:127.0.0.1") {
  const std::string file = files.path() / name;
  ChildProcess openssl({"openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
                        "ec_paramgen_curve:P-256", "-nodes", "-subj", "/CN=" + name, "-addext",
                        "subjectAltName=" + subject, "-keyout", file + ".key", "-out", file});
  if (openssl.wait() != 0) throw std::runtime_error(openssl.err());
  return file;
}

}  // namespace sluice::test
