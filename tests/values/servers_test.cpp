// The recipes that read values in real servers, on copies of Debian's binaries.
#include <fmt/format.h>

#include <csignal>

#include "values/loopback.h"
#include "values/reading.h"

namespace sdt::test {
namespace {

// What the tracer prints while `work` is done.
std::string traced_during(const Child& server, const Command& flags, const auto& work) {
  Child tracer(Command{tool("sdt-trace"), "--json", "-p", server.pid_text()} + flags);
  tracer.await_err("tracing");
  work();
  tracer.signal(SIGINT);
  return tracer.finish().out;
}

TEST_F(Values, NginxRequestsByUriWithoutDebugSymbolsAndTheirTlsText) {
  for (const char* program : {"/usr/sbin/nginx", "curl", "openssl"}) REQUIRE_PROGRAM(program);
  run_there({"openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=test",
             "-keyout", "key.pem", "-out", "cert.pem"});
  const std::string address = "127.0.0.1:" + free_port();
  std::string temporary;
  for (const char* kind : {"client_body", "proxy", "fastcgi", "uwsgi", "scgi"})
    temporary += fmt::format("{}_temp_path .; ", kind);
  scratch_.write("nginx.conf", fmt::format(R"(daemon off; master_process off; pid nginx.pid;
    events {{}}
    http {{ access_log off; {} ssl_certificate cert.pem; ssl_certificate_key key.pem;
           server {{ listen {} ssl; return 200 "served"; }} }})",
                                           temporary, address));
  scratch_.copy("/usr/lib/x86_64-linux-gnu/libssl.so.3");
  const Child server(
      {scratch_.copy("/usr/sbin/nginx"), "-e", "stderr", "-p", scratch_.path(), "-c", "nginx.conf"},
      {.env = {"LD_PRELOAD=" + scratch_ / "libssl.so.3"}});
  const auto get = [&](const std::string& path) {
    return run({"curl", "-ski", "--noproxy", "*", "https://" + address + path});
  };
  ASSERT_TRUE(eventually([&] { return get("/").status == 0; })) << server.err();

  const std::string counted = traced_during(
      server,
      {"-e", "nginx:ngx_http_process_request:entry", "--by", "uri=str(*(arg1+1016), *(arg1+1008))"},
      [&] {
        for (const char* path : {"/a?x", "/b/c", "/a"}) get(path);
      });
  EXPECT_EQ(members(counted, "count", "/by/uri"), R"(["/a","/b/c"])");
  EXPECT_EQ(members(counted, "count", "/count"), "[2,1]");

  std::string reply;
  const std::string text =
      traced_during(server,
                    {"-e", "libssl:SSL_read:return", "-e", "libssl:SSL_write:return", "--where",
                     "(int32)retval > 0", "--show", "data=str(entry.arg2, (int32)retval)"},
                    [&] { reply = get("/secret").out; });
  const Json data = Json::parse(members(text, "event", "/args/data"));
  ASSERT_EQ(data.size(), 2U) << text;
  EXPECT_THAT(data[0], testing::AllOf(testing::StartsWith("GET /secret HTTP/1.1\r\n"),
                                      testing::EndsWith("\r\n\r\n")));
  EXPECT_EQ(data[1], reply);
}

TEST_F(Values, RedisCommandsByNameAndKey) {
  REQUIRE_PROGRAM("/usr/bin/redis-server");
  const std::string socket = scratch_ / "socket";
  Child server(
      {scratch_.copy("/usr/bin/redis-server"), "--port", "0", "--unixsocket", socket, "--save", ""},
      {.directory = scratch_.path()});
  server.await_out("eady to accept connections");
  const std::string counted =
      traced_during(server,
                    {"-e", "redis-server:processCommand:entry", "--by",
                     "name=str(*(**(arg1+80)+8)),key=str(*(*(*(arg1+80)+8)+8))"},
                    [&] {
                      output_of({"redis-cli", "-s", socket, "set", "colour", "red"});
                      output_of({"redis-cli", "-s", socket, "-r", "3", "get", "colour"});
                    });
  EXPECT_EQ(members(counted, "count", "/by"),
            R"([{"name":"get","key":"colour"},{"name":"set","key":"colour"}])");
  EXPECT_EQ(members(counted, "count", "/count"), "[3,1]");
}

}  // namespace
}  // namespace sdt::test
