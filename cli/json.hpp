// What the subcommands print under --json. The keys are part of the interface: see docs/reference/command.md.
#pragma once

#include <string>
#include <vector>

#include "tilemul/device.h"

namespace tilemul::cli {

struct ClusterExplanation;
struct Explanation;
struct Installation;
struct Race;
struct Report;

std::string to_json(const ClusterExplanation& explanation);
std::string to_json(const Explanation& explanation);
std::string to_json(const Installation& installation, const std::vector<tilemul_device_info>& devices);
std::string to_json(const Race& race);
std::string to_json(const Report& report);

}  // namespace tilemul::cli
