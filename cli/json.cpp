#include "json.hpp"

#include <nlohmann/json.hpp>

#include "bench.hpp"
#include "explain.hpp"
#include "info.hpp"
#include "ranks.hpp"
#include "report.hpp"
#include "tilemul/device.hpp"

namespace tilemul::cli {
namespace {

using Json = nlohmann::ordered_json;

// Paths need not be valid UTF-8.
std::string text(const Json& json) { return json.dump(2, ' ', false, Json::error_handler_t::replace); }

Json or_null(const std::optional<double>& value) { return value ? Json(*value) : Json(); }

Json object(const Installation& installation) {
  const tilemul_info& info = installation.info;
  return {{"version", info.version},
          {"library", installation.library},
          {"cpu", installation.cpu},
          {"isa", info.isa},
          {"supported_isas", installation.supported_isas},
          {"threads", info.threads},
          {"usable_cpus", info.usable_cpus},
          {"l1_bytes", info.l1_bytes},
          {"l2_bytes", info.l2_bytes},
          {"l3_bytes", info.l3_bytes},
          {"batch_invariant", info.batch_invariant != 0}};
}

Json object(const tilemul_roofline& roofline) {
  return {{"threads", roofline.threads},
          {"float32_flops", roofline.float32_flops},
          {"float64_flops", roofline.float64_flops},
          {"l2_bandwidth", roofline.l2_bandwidth},
          {"l3_bandwidth", roofline.l3_bandwidth},
          {"memory_bandwidth", roofline.memory_bandwidth}};
}

Json object(const tilemul_plan_info& plan) {
  return {{"kernel", plan.kernel},
          {"path", plan.path},
          {"transposed", plan.transposed != 0},
          {"packs_a", plan.packs_a != 0},
          {"packs_b", plan.packs_b != 0},
          {"tile", {plan.tile_rows, plan.tile_columns}},
          {"block", {plan.block_rows, plan.block_columns, plan.block_depth}},
          {"threads", plan.threads},
          {"schedule", plan.schedule},
          {"grid", {plan.grid_rows, plan.grid_columns}},
          {"scratch_bytes", plan.scratch_bytes}};
}

Json object(const Heat& heat, const Race& race) {
  const Shape& shape = heat.shape;
  Json results = Json::object();
  for (std::size_t i = 0; i < heat.results.size(); ++i)
    results[race.libraries[i].name] = {{"status", heat.results[i].status},
                                       {"seconds", or_null(heat.results[i].seconds)},
                                       {"gflops", or_null(heat.gflops(i))},
                                       {"joules", or_null(heat.results[i].joules)},
                                       {"gflop_per_joule", or_null(heat.gflop_per_joule(i))}};
  return {{"class", shape.group},
          {"shape", shape.text()},
          {"routine", shape.name()},
          {"flags", shape.flags},
          {"m", shape.m},
          {"n", shape.n},
          {"k", shape.k},
          {"ld", shape.ld},
          {"batch", shape.batch},
          {"update", shape.update},
          {"flops", shape.flops()},
          {"bytes", shape.bytes()},
          {"results", results},
          {"share_of_peak", or_null(race.share_of_peak(heat))},
          {"ratio", or_null(heat.ratio())}};
}

Json array(const std::vector<Report::Row>& rows, bool with_shapes) {
  const auto size = [](std::int64_t value) { return value >= 0 ? Json(value) : Json(); };
  Json objects = Json::array();
  for (const auto& [shape, calls, seconds, flops] : rows) {
    Json& row = objects.emplace_back(Json{{"routine", shape.routine.data()}});
    if (with_shapes)
      row.update({{"flags", shape.flags.data()},
                  {"row_major", shape.row_major},
                  {"m", size(shape.sizes[0])},
                  {"n", size(shape.sizes[1])},
                  {"k", size(shape.sizes[2])},
                  {"batch", shape.batch}});
    row.update({{"calls", calls}, {"seconds", seconds}, {"gflops", 1e-9 * flops / seconds}});
  }
  return objects;
}

Json object(const internal::mpi::Layout& layout) {
  return {{"grid", {layout.rows.parts, layout.columns.parts}}, {"block", {layout.rows.block, layout.columns.block}}};
}

}  // namespace

std::string to_json(const ClusterExplanation& explanation) {
  const auto& [type, job, plan, volume, rates, times] = explanation;
  return text({{"m", job.m},
               {"n", job.n},
               {"k", job.k},
               {"type", type},
               {"ranks", job.ranks},
               {"layouts", {object(job.a), object(job.b), object(job.c)}},
               {"plan",
                {{"grid", {plan.rows.parts, plan.columns.parts, plan.depth.parts}},
                 {"passes", {plan.row_passes(job), plan.column_passes(job)}},
                 {"rounds", plan.rounds(job)},
                 {"block", {plan.pass_rows, plan.pass_columns, std::min(plan.depth.block, job.k)}},
                 {"tile", {plan.tile_rows, plan.tile_columns}}}},
               {"total_bytes", volume.total},
               {"most_bytes", volume.most},
               {"least_bytes", least_volume(job)},
               {"share_bytes", job.share_bytes()},
               {"buffer_bytes", plan.buffer_elements() * size_of(job.type)},
               {"limit_bytes", job.memory_limit()},
               {"float64_flops", rates.float64_flops},
               {"compute_seconds", times.compute},
               {"copying_seconds", times.copying},
               {"network_seconds", times.network},
               {"predicted_seconds", times.predicted()}});
}

std::string to_json(const Explanation& explanation) {
  const auto& [product, plan, roofline, flops, peak_flops, measured_seconds, shares] = explanation;
  Json split = Json::array();
  for (const tilemul_share& share : shares)
    split.push_back({{"device", share.device},
                     {"rows", {share.first_row, share.first_row + share.rows}},
                     {"columns", {share.first_column, share.first_column + share.columns}},
                     {"flops", share.flops},
                     {"bandwidth", share.bandwidth},
                     {"predicted_seconds", share.predicted_seconds}});
  return text({{"m", product.m},
               {"n", product.n},
               {"k", product.k},
               {"type", product.type},
               {"trans", product.trans},
               {"plan", object(plan)},
               {"split", split},
               {"roofline", object(roofline)},
               {"bound", plan.memory_bound != 0 ? "memory" : "compute"},
               {"compute_seconds", plan.compute_seconds},
               {"memory_seconds", plan.memory_seconds},
               {"predicted_seconds", plan.predicted_seconds},
               {"measured_seconds", measured_seconds},
               {"gflops", 1e-9 * flops / measured_seconds},
               {"share_of_peak", flops / measured_seconds / peak_flops}});
}

std::string to_json(const Installation& installation, const std::vector<tilemul_device_info>& devices) {
  Json json = object(installation);
  for (const auto& [type, isa] : narrow_isas()) json["narrow_isas"][type] = isa;
  json["warning"] = slowness() != nullptr ? Json(slowness()) : Json();
  json["devices"] = Json::array();
  for (const tilemul_device_info& device : devices)
    json["devices"].push_back({{"name", device.name},
                               {"model", device.model},
                               {"types", type_names(device)},
                               {"is_host_cpu", device.is_host_cpu != 0},
                               {"memory_bytes", device.memory_bytes},
                               {"budget_bytes", device.budget_bytes}});
  return text(json);
}

std::string to_json(const Race& race) {
  Json json = {{"machine", object(race.machine)}, {"roofline", object(race.roofline)}, {"classes", Json::array()}};
  json["energy"] = {{"meters", Json::array()}, {"missing", race.energy.missing}};
  for (const Meter& meter : race.energy.meters) json["energy"]["meters"].push_back(meter.name);
  for (const auto& [name, path, version] : race.libraries)
    json["libraries"].push_back({{"name", name}, {"path", path}, {"version", version}});
  for (const Heat& heat : race.heats) json["shapes"].push_back(object(heat, race));
  for (const auto& [group, mean, worst] : race.standings())
    json["classes"].push_back({{"class", group}, {"mean_ratio", mean}, {"worst_ratio", worst}});
  return text(json);
}

std::string to_json(const Report& report) {
  Json unreached = Json::array();
  const auto or_null = [](const std::string& word) { return word.empty() ? Json() : Json(word); };
  for (const auto& [path, caller, routine] : report.unreached)
    unreached.push_back({{"library", path}, {"caller", or_null(caller)}, {"routine", or_null(routine)}});
  Json devices = Json::array();
  for (const auto& [name, model, flops] : report.devices)
    devices.push_back({{"name", name}, {"model", model}, {"flops", flops}});
  Json settings = Json::object();
  for (const Setting& setting : report.settings) settings[setting.variable] = or_null(setting.value.value_or(""));
  return text({{"wall_seconds", report.wall_seconds},
               {"seconds", report.seconds},
               {"calls", report.calls},
               {"programs", report.programs},
               {"shapes_dropped", report.shapes_dropped},
               {"all_arrived", report.all_arrived},
               {"unreached", unreached},
               {"settings", settings},
               {"devices", devices},
               {"routines", array(report.routines, false)},
               {"shapes", array(report.shapes, true)}});
}

}  // namespace tilemul::cli
