#pragma once

#include <string>
#include <vector>

#include "support/temp_dir.hpp"

namespace sluice::test {

/// The command that runs nginx in `home`, in one process, with this inside `http`.
inline std::vector<std::string> nginx_command(const TempDir& home, const std::string& http) {
  const std::string config = home.write("nginx.conf", R"(
daemon off; master_process off; pid nginx.pid; events {}
http {
  access_log off; client_body_temp_path a; proxy_temp_path b; fastcgi_temp_path c;
  uwsgi_temp_path d; scgi_temp_path e;
)" + http + "\n}");
  return {"/usr/sbin/nginx", "-e", "stderr", "-p", home.path(), "-c", config};
}

}  // namespace sluice::test
