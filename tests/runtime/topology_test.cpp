#include <set>

#include "runtime/recorded.hpp"

namespace tilemul::internal {
namespace {

using Counts = std::array<int, 3>;

Counts counts_of(const Topology& topology) { return {topology.count, topology.cores, topology.domains}; }

TEST(RecordedTopology, HasItsCpusCoresAndDomains) {
  EXPECT_EQ(counts_of(recorded("epyc_7763")), (Counts{128, 128, 16}));
  EXPECT_EQ(counts_of(recorded("epyc_9654")), (Counts{384, 192, 24}));
  EXPECT_EQ(counts_of(recorded("xeon_6230")), (Counts{80, 40, 4})) << "two NUMA nodes divide each L3";
  EXPECT_EQ(counts_of(recorded("arm_128")), (Counts{128, 128, 4}));
  EXPECT_EQ(counts_of(recorded("power7")), (Counts{256, 64, 64}));
  EXPECT_EQ(counts_of(recorded("core_i7_1370p")), (Counts{20, 14, 1}));
  EXPECT_EQ(counts_of(recorded("gb10")), (Counts{20, 20, 2}));
}

TEST(RecordedTopology, PutsCpusWithOneL3AndNodeInOneDomain) {
  const Topology &epyc = recorded("epyc_9654"), &xeon = recorded("xeon_6230");
  for (int cpu = 0; cpu < epyc.count; ++cpu) EXPECT_EQ(epyc.domain_of(cpu), cpu % 192 / 8) << cpu;
  for (int cpu = 0; cpu < xeon.count; ++cpu) EXPECT_EQ(xeon.domain_of(cpu), cpu % 4) << cpu;
  EXPECT_EQ(epyc.domain_of(-1), 0) << "which sched_getcpu gives if it fails";
}

TEST(RecordedTopology, GivesThreadsACoreEachAndFastOnesFirst) {
  std::set<int> cores;
  for (int member = 0; member < 64; ++member) cores.insert(recorded("power7").cpu_of(member) / 4);
  EXPECT_EQ(cores.size(), 64);
  for (int member = 0; member < 20; ++member) {
    const int cpu = recorded("core_i7_1370p").cpu_of(member);
    EXPECT_EQ(cpu >= 12, member >= 6 && member < 14) << member;
    EXPECT_EQ(recorded("gb10").cpu_of(member) % 10 >= 5, member < 10) << member;
  }
}

TEST(RecordedTopology, DividesCachesAmongThoseThatShareThem) {
  EXPECT_EQ(recorded("xeon_6230").team(40).caches.l2, 1024 << 10);
  EXPECT_EQ(recorded("xeon_6230").team(80).caches.l2, 512 << 10);
  EXPECT_EQ(recorded("power7").team(256).caches.l1, 8 << 10);
  EXPECT_EQ(recorded("core_i7_1370p").team(6).caches.l2, 1280 << 10);
  EXPECT_EQ(recorded("core_i7_1370p").team(14).caches.l2, 512 << 10) << "four cores share 2 MiB";
  EXPECT_EQ(recorded("gb10").team(20).caches.l3, 8 << 20);
}

TEST(RecordedTopology, KnowsWhenATeamIsUneven) {
  EXPECT_EQ(recorded("xeon_6230").team(40).slowest, 1);
  EXPECT_EQ(recorded("xeon_6230").team(80).slowest, 1);
  EXPECT_EQ(recorded("xeon_6230").team(1000).slowest, 1);
  EXPECT_NEAR(recorded("xeon_6230").team(60).slowest, 0.75, 1e-9);
  EXPECT_GT(recorded("gb10").team(10).slowest, 0.98);
  EXPECT_LT(recorded("gb10").team(20).slowest, 0.85);
  const RecordedMachine hybrid("core_i7_1370p");
  hybrid.write("cpu_atom/cpus", "12-19");
  EXPECT_NEAR(hybrid.read().team(14).slowest, 0.6, 0.02);
}

TEST(RecordedTopology, CountsOnlyTheCpusOfTheProcess) {
  const RecordedMachine xeon("xeon_6230");
  EXPECT_EQ(counts_of(xeon.read("0,4,40")), (Counts{3, 2, 1}));
  EXPECT_EQ(counts_of(xeon.read("41-44")), (Counts{4, 4, 4}));
  EXPECT_EQ(xeon.read("41-44").team(4).caches.l2, 1024 << 10);
}

TEST(RecordedTopology, SurvivesFilesThatMakeNoSense) {
  const RecordedMachine machine("gb10");
  for (const char* text : {"", "none", "-1", "7-2", "0-99999999999999999999", "3,,4", "19"}) {
    for (const char* file : {"topology/thread_siblings_list", "cache/index2/shared_cpu_list",
                             "cache/index3/shared_cpu_list", "cpu_capacity"})
      machine.write(std::string("system/cpu/cpu0/") + file, text);
    const Topology topology = machine.read();
    EXPECT_EQ(topology.count, 20) << text;
    const Team team = topology.team(20);
    EXPECT_TRUE(team.caches.l1 > 0 && team.caches.l2 > 0 && team.slowest >= 0.2 && team.slowest <= 1 &&
                team.domains >= 1)
        << text;
  }
}

TEST(RecordedTopology, IsEvenIfASpeedIsMissing) {
  const RecordedMachine machine("core_i7_1370p");
  machine.write("system/cpu/cpu12/cpufreq/cpuinfo_max_freq", "");
  EXPECT_EQ(machine.read().team(14).slowest, 1);
}

TEST(Topology, IsFlatWithoutSysfs) {
  Topology topology{}, empty{};
  topology.read(CpuSet::listed("2-9"), {}, "/no/such/root");
  empty.read({}, {}, "/no/such/root");
  EXPECT_EQ(counts_of(topology), (Counts{8, 8, 1}));
  EXPECT_EQ(topology.team(8).caches.l2, Caches().l2);
  EXPECT_EQ(counts_of(empty), (Counts{1, 1, 1}));
}

}  // namespace
}  // namespace tilemul::internal
