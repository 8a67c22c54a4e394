#include "check/record.hpp"

#include <fmt/format.h>
#include <gnu/libc-version.h>
#include <sys/utsname.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>
#include <stdexcept>

#include "common/message.hpp"
#include "common/process.hpp"
#include "common/units.hpp"
#include "core/digest.hpp"
#include "info.hpp"

extern "C" [[gnu::weak]] void ilaver_(int* major, int* minor, int* patch);  // the reference's, if the build has one

namespace tilemul::cli {
namespace {

using Json = nlohmann::ordered_json;

constexpr const char* format_name = "tilemul-check";
constexpr int format_version = 1;

std::string hex(std::uint64_t digest) { return fmt::format("{:016x}", digest); }

std::uint64_t from_hex(const Json& json) {
  const std::string text = json;
  if (text.size() != 16 || text.find_first_not_of("0123456789abcdef") != std::string::npos)
    throw std::invalid_argument("'" + text + "' is no digest");
  return std::stoull(text, nullptr, 16);
}

Json or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }
std::string or_empty(const Json& json) { return json.is_null() ? "" : json.get<std::string>(); }

std::string lapack_version(const RunOptions& options) {
  if (!options.lapack || !options.lapack_library.empty() || ilaver_ == nullptr) return "";
  int major = 0, minor = 0, patch = 0;
  ilaver_(&major, &minor, &patch);
  return fmt::format("{}.{}.{}", major, minor, patch);
}

std::string joined(const std::vector<std::string>& parts, const char* separator) {
  std::string text;
  for (const std::string& part : parts) text += (text.empty() ? "" : separator) + part;
  return text.empty() ? "none" : printable(text);
}

std::vector<std::string> file_names(std::vector<std::string> paths) {
  for (std::string& path : paths) path = std::filesystem::path(path).filename();
  return paths;
}

/// As a shell would take it.
std::string quoted(const std::string& word) {
  const auto is_plain = [](unsigned char c) { return std::isalnum(c) != 0 || std::strchr("+,-./:=@_", c) != nullptr; };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return word;
  std::string text = "'";
  for (const char c : word) text += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return text + '\'';
}

Record from_json(const Json& json) {
  Record record;
  const Json &versions = json.at("versions"), &cpu = json.at("cpu"), &settings = json.at("settings");
  record.machine = {versions.at("tilemul"), or_empty(versions.at("lapack")), versions.at("glibc"),
                    cpu.at("name"),         cpu.at("architecture"),          cpu.at("isa")};
  RunOptions& run = record.options.run;
  json.at("program").get_to(run.program);
  settings.at("reproducible").get_to(run.reproducible);
  settings.at("batch_invariant").get_to(run.batch_invariant);
  run.fast = settings.value("fast", false);
  settings.at("lapack").get_to(run.lapack);
  run.lapack_library = or_empty(settings.at("lapack_library"));
  settings.at("integer_bits").get_to(run.integer_bits);
  settings.at("ignore").get_to(record.options.ignored);
  record.outputs.push_back({"", from_hex(json.at("standard_output"))});
  for (const Json& file : json.at("files")) {
    record.options.outputs.push_back(file.at("path"));
    record.outputs.push_back({file.at("path"), from_hex(file.at("digest"))});
  }
  const Json& calls = json.at("calls");
  calls.at("count").get_to(record.calls.count);
  record.calls.digest = from_hex(calls.at("digest"));
  for (const Json& span : calls.at("spans"))
    record.calls.spans.push_back({span.at("first"), span.at("count"), from_hex(span.at("operands")),
                                  from_hex(span.at("results")), span.at("shape")});
  if (json.at("digest") != record.digest()) throw std::invalid_argument("its digest is not that of its parts");
  return record;
}

}  // namespace

bool Record::agreed() const {
  return std::ranges::all_of(runs, [](const Run& run) { return run.difference.empty(); });
}

std::string Record::digest() const {
  internal::Digest digest;
  digest.add(calls.digest);
  for (const Output& output : outputs) digest.add(output.digest);
  return hex(digest.value());
}

Record record_of(const CheckOptions& options, const Trial& first) {
  const Installation here = installation();
  utsname system{};
  uname(&system);
  Record record;
  record.machine = {here.info.version,      lapack_version(options.run),
                    gnu_get_libc_version(), here.cpu,
                    system.machine,         options.run.isa.empty() ? here.info.isa : options.run.isa};
  record.options = options;
  record.options.run.batch_invariant = options.run.batch_invariant || here.info.batch_invariant != 0;
  const char* fast = std::getenv("TILEMUL_FAST");
  record.options.run.fast =
      !record.options.run.batch_invariant && (options.run.fast || (fast != nullptr && fast == std::string("1")));
  record.threads = threads_of(options.run);
  if (options.run.reproducible) record.settings = reproducible_settings(record.threads);
  for (const Report::Library& library : first.report.unreached)
    record.unreached.push_back(std::filesystem::path(library.path).lexically_normal());
  for (const std::string& host : first.hosts)
    if (std::ranges::count(record.unreached, host) == 0) record.reached.push_back(host);
  record.calls = coarsened(first.calls);
  record.outputs = first.outputs;
  return record;
}

std::string to_text(const Record& record) {
  const Record::Machine& machine = record.machine;
  const RunOptions& run = record.options.run;
  std::vector<std::string> command = {"tilemul", "run"}, variations, compared = {"the standard output"};
  if (run.reproducible) command.emplace_back("--reproducible");
  if (run.batch_invariant) command.emplace_back("--batch-invariant");
  if (run.fast) command.emplace_back("--fast");
  if (!run.lapack) command.emplace_back("--no-lapack");
  if (!run.lapack_library.empty()) command.push_back("--lapack-library " + quoted(run.lapack_library));
  if (run.integer_bits != 0) command.push_back("--integer-bits " + std::to_string(run.integer_bits));
  command.emplace_back("--");
  for (const std::string& word : run.program) command.push_back(quoted(word));
  for (const Record::Run& later : record.runs) variations.push_back(later.variation);
  for (const std::string& path : record.options.outputs) compared.push_back(path);
  compared.push_back(count_text(record.calls.count, "call"));

  std::string text;
  const auto line = [&](const char* title, const std::string& value) {
    text += fmt::format("{:<13}{}\n", title, value);
  };
  line("command", joined(command, " "));
  line("versions", "tilemul " + machine.tilemul + (machine.lapack.empty() ? "" : ", LAPACK " + machine.lapack) +
                       ", glibc " + machine.glibc);
  line("cpu", fmt::format("{} ({}), with the {} kernels on {}", machine.cpu, machine.architecture, machine.isa,
                          count_text(record.threads, "thread")));
  line("reached", joined(file_names(record.reached), ", "));
  line("not reached", joined(file_names(record.unreached), ", "));
  line("repeated", joined(variations, ", "));
  line("compared", joined(compared, ", "));
  if (record.calls.unread != 0)
    line("by shape", fmt::format("{} of those calls, from {}", record.calls.unread, record.calls.first_unread));
  if (!record.options.ignored.empty()) line("ignored", joined(record.options.ignored, "  "));
  line("digest", record.digest());
  return text;
}

std::string to_json(const Record& record) {
  const Record::Machine& machine = record.machine;
  const RunOptions& run = record.options.run;
  Json environment = Json::object(), runs = Json::array(), files = Json::array(), spans = Json::array();
  for (const Setting& setting : record.settings)
    environment[setting.variable] = setting.value ? Json(*setting.value) : Json();
  for (const auto& [variation, difference] : record.runs)
    runs.push_back({{"variation", variation}, {"difference", or_null(difference)}});
  for (const Output& output : record.outputs)
    if (!output.name.empty()) files.push_back({{"path", output.name}, {"digest", hex(output.digest)}});
  for (const auto& [first, count, operands, results, shape] : record.calls.spans)
    spans.push_back(
        {{"first", first}, {"count", count}, {"shape", shape}, {"operands", hex(operands)}, {"results", hex(results)}});
  const Json json = {
      {"format", format_name},
      {"format_version", format_version},
      {"agreed", record.agreed()},
      {"digest", record.digest()},
      {"program", run.program},
      {"versions", {{"tilemul", machine.tilemul}, {"lapack", or_null(machine.lapack)}, {"glibc", machine.glibc}}},
      {"cpu", {{"name", machine.cpu}, {"architecture", machine.architecture}, {"isa", machine.isa}}},
      {"settings",
       {{"reproducible", run.reproducible},
        {"batch_invariant", run.batch_invariant},
        {"fast", run.fast},
        {"lapack", run.lapack},
        {"lapack_library", or_null(run.lapack_library)},
        {"integer_bits", run.integer_bits},
        {"threads", record.threads},
        {"ignore", record.options.ignored},
        {"environment", environment}}},
      {"libraries", {{"reached", record.reached}, {"unreached", record.unreached}}},
      {"runs", runs},
      {"standard_output", hex(record.outputs.front().digest)},
      {"files", files},
      {"calls",
       {{"count", record.calls.count},
        {"by_shape", record.calls.unread},
        {"digest", hex(record.calls.digest)},
        {"spans", spans}}}};
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

Record read_record(const std::string& path) {
  std::ifstream file(path);
  require(file ? 0 : -1, "cannot read " + path);
  try {
    const Json json = Json::parse(file);
    if (!json.is_object() || json.value("format", "") != format_name) throw std::invalid_argument("it is other JSON");
    if (json.at("format_version") != format_version)
      throw std::invalid_argument("its format is of a later tilemul, " + json.at("format_version").dump());
    if (json.at("agreed") != true) throw std::invalid_argument("its runs did not agree");
    return from_json(json);
  } catch (const std::exception& error) {
    throw std::runtime_error("cannot use " + path + " as the record of a check: " + printable(error.what(), 200));
  }
}

}  // namespace tilemul::cli
