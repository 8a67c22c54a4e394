// The machines of topologies.txt, read by the library from an imitation of /sys.
#pragma once

#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <iterator>
#include <map>
#include <sstream>
#include <string>
#include <vector>

#include "runtime/topology.hpp"

namespace tilemul::internal {

class RecordedMachine {
 public:
  explicit RecordedMachine(const std::string& name) {
    std::ifstream file(std::filesystem::path(__FILE__).replace_filename("topologies.txt"));
    std::string machine;
    for (std::string line; std::getline(file, line);) {
      std::istringstream stream(line);
      const Words words(std::istream_iterator<std::string>(stream), {});
      if (words.size() == 2 && words[0] == "machine") machine = words[1];
      if (machine == name && !words.empty()) add(words);
    }
    if (cores_.empty()) throw std::runtime_error("topologies.txt has no machine " + name);
  }
  RecordedMachine(const RecordedMachine&) = delete;
  RecordedMachine& operator=(const RecordedMachine&) = delete;
  ~RecordedMachine() { std::filesystem::remove_all(root_); }

  /// For a process with these CPUs, or all.
  Topology read(const char* usable = nullptr) const {
    Topology topology{};
    topology.read(usable != nullptr ? CpuSet::listed(usable) : all_, {}, root_.c_str());
    return topology;
  }

  void write(const std::string& path, const std::string& text) const {
    const std::filesystem::path file = root_ + "/sys/devices/" + path;
    std::filesystem::create_directories(file.parent_path());
    std::ofstream(file) << text << '\n';
  }

 private:
  using Words = std::vector<std::string>;

  void write_each(const std::string& list, const std::string& name, const std::string& text) const {
    const CpuSet cpus = CpuSet::listed(list.c_str());
    for (int cpu = 0; cpu < max_threads; ++cpu)
      if (cpus.has(cpu)) write("system/cpu/cpu" + std::to_string(cpu) + '/' + name, text);
  }

  void add(const Words& words) {
    if (words[0] == "cores") {
      cores_.assign(words.begin() + 1, words.end());
      for (const std::string& core : cores_) {
        write_each(core, "topology/thread_siblings_list", core);
        all_.add(CpuSet::listed(core.c_str()));
      }
    } else if (words[0] == "cache") {
      const std::string folder = "cache/index" + (words[1] == "1" ? "0" : words[1]);
      for (const std::string& group : words[3] == "cores" ? cores_ : Words(words.begin() + 3, words.end())) {
        write_each(group, folder + "/type", "Unified");
        write_each(group, folder + "/level", words[1]);
        write_each(group, folder + "/size", words[2]);
        write_each(group, folder + "/shared_cpu_list", group);
      }
    } else if (words[0] == "nodes") {
      write("system/node/online", "0-" + std::to_string(words.size() - 2));
      for (std::size_t i = 1; i < words.size(); ++i)
        write("system/node/node" + std::to_string(i - 1) + "/cpulist", words[i]);
    } else if (words[0] == "file") {
      write_each(words[3], words[1], words[2]);
    }
  }

  std::string root_ = testing::TempDir() + "tilemul-sys-" + std::to_string(getpid());
  Words cores_;
  CpuSet all_;
};

inline const Topology& recorded(const std::string& name) {
  static std::map<std::string, Topology> known;
  if (!known.contains(name)) known[name] = RecordedMachine(name).read();
  return known[name];
}

}  // namespace tilemul::internal
