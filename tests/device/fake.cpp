// A plug-in whose devices are the CPU. Streams run as late, or as early, as their events allow, in a random order, and
// new memory holds NaN, so a missing wait gives wrong results.
#include "fake.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <sstream>
#include <vector>

#include "tilemul/tilemul.h"

namespace tilemul::fake_plugin {
namespace {

using namespace test;

using Status = tilemul_plugin_status;
using Index = std::int64_t;

struct Stream {
  int device;
  std::deque<std::function<void()>> queue;
  Index queued = 0, products = 0;

  Index done() const { return queued - std::ssize(queue); }
  void run_until(Index count) {
    for (; done() < count; queue.pop_front()) queue.front()();
  }
};

struct Event {
  std::shared_ptr<Stream> stream;
  Index count;
};

struct Device {
  std::recursive_mutex mutex;
  FakeControls controls;
  std::vector<std::shared_ptr<Stream>> streams;
  std::map<void*, Index> allocations;
  std::set<int> kernels;  // by type
  unsigned seed = 1;

  bool works() { return --controls.lifetime >= 0; }
};

Device* const devices = new Device[fake_devices];
const tilemul_plugin_host* host = nullptr;
thread_local const char* message = "";

Status refuse(Status status, const char* why) { return message = why, status; }
Status outcome(bool works) { return works ? TILEMUL_PLUGIN_OK : refuse(TILEMUL_PLUGIN_FAILED, "it fell off the bus"); }

/// As LLVM does. FAKE_PAUSES names two pipes, by which a program gets to act in the middle of the first such call.
void take_signals() {
  if (std::getenv("FAKE_TAKES_SIGNALS") == nullptr) return;
  static std::array<char, 1 << 16> memory;
  const stack_t stack{.ss_sp = memory.data(), .ss_flags = 0, .ss_size = memory.size()};
  sigaltstack(&stack, nullptr);
  for (const int signal : {SIGINT, SIGTERM, SIGSEGV, SIGRTMIN, SIGHUP}) std::signal(signal, [](int) {});
  static std::atomic<bool> paused = false;
  int out = 0, in = 0;
  char byte = 0;
  const char* pipes = std::getenv("FAKE_PAUSES");
  if (pipes == nullptr || paused.exchange(true)) return;
  std::istringstream(pipes) >> out >> in;
  if (write(out, &byte, 1) != 1 || read(in, &byte, 1) != 1) std::abort();
}

Stream& stream_of(void* handle) { return **static_cast<std::shared_ptr<Stream>*>(handle); }

Status enqueue(void* handle, std::function<void()> operation) {
  Stream& stream = stream_of(handle);
  Device& device = devices[stream.device];
  const std::lock_guard lock(device.mutex);
  if (!device.works()) return outcome(false);
  stream.queue.push_back(std::move(operation));
  ++stream.queued;
  Stream& lucky = *device.streams[rand_r(&device.seed) % device.streams.size()];
  if (rand_r(&device.seed) % 3 == 0) lucky.run_until(lucky.queued);
  return TILEMUL_PLUGIN_OK;
}

Status complete(Stream& stream, Index count) {
  Device& device = devices[stream.device];
  const std::lock_guard lock(device.mutex);
  stream.run_until(std::min(count, stream.queued));
  return outcome(device.works());
}

int count() { return std::getenv("FAKE_HAS_NO_DRIVER") != nullptr ? (message = "no driver", 0) : fake_devices; }

Status describe(int device, tilemul_plugin_device* description) {
  const std::uint32_t types = device == 2   ? 1U << TILEMUL_FLOAT32
                              : device == 3 ? 1U << TILEMUL_FLOAT64
                                            : (1U << TILEMUL_INT4) - 2;
  *description = {"Fake device", Index{1} << 30, Index{1} << 29, types, device == 2, 1};
  return TILEMUL_PLUGIN_OK;
}

void* poisoned(Index bytes) { return std::memset(std::malloc(bytes), 0xff, bytes); }

Status allocate(int index, Index bytes, void** memory) {
  Device& device = devices[index];
  const std::lock_guard lock(device.mutex);
  if (!device.works()) return outcome(false);
  if (bytes > device.controls.free_bytes) return refuse(TILEMUL_PLUGIN_NO_MEMORY, "out of memory");
  device.controls.allocated += device.allocations[*memory = poisoned(bytes)] = bytes;
  device.controls.most_allocated = std::max(device.controls.most_allocated, device.controls.allocated);
  return TILEMUL_PLUGIN_OK;
}

void release(int index, void* memory) {
  Device& device = devices[index];
  const std::lock_guard lock(device.mutex);
  device.controls.allocated -= device.allocations.extract(memory).mapped();
  std::free(memory);
}

Status create_stream(int index, int, void*, void** handle) {
  Device& device = devices[index];
  const std::lock_guard lock(device.mutex);
  if (!device.works()) return outcome(false);
  if (device.kernels.empty()) take_signals();
  *handle = new std::shared_ptr(device.streams.emplace_back(std::make_shared<Stream>(Stream{index, {}})));
  return TILEMUL_PLUGIN_OK;
}

void destroy_stream(void* handle) {
  const std::unique_ptr<std::shared_ptr<Stream>> stream(static_cast<std::shared_ptr<Stream>*>(handle));
  Device& device = devices[(*stream)->device];
  const std::lock_guard lock(device.mutex);
  (*stream)->run_until((*stream)->queued);
  std::erase(device.streams, *stream);
}

Status record(void* handle, void** event) {
  const Status status = enqueue(handle, [] {});
  const auto& stream = *static_cast<std::shared_ptr<Stream>*>(handle);
  if (status == TILEMUL_PLUGIN_OK) *event = new Event{stream, stream->queued};
  return status;
}

Status wait(void* handle, void* event) {
  return enqueue(handle, [awaited = *static_cast<Event*>(event)] { awaited.stream->run_until(awaited.count); });
}

Status copy(void* handle, const tilemul_plugin_region* to, const tilemul_plugin_region* from, Index bytes,
            Index lines) {
  Device& device = devices[stream_of(handle).device];
  const std::lock_guard lock(device.mutex);
  if (!device.controls.has_peers && to->device != from->device && std::min(to->device, from->device) >= 0)
    return refuse(TILEMUL_PLUGIN_UNSUPPORTED, "no peers");
  if (bytes <= 0 || lines <= 0 || std::min(to->pitch, from->pitch) < bytes) std::abort();
  for (const auto& other : device.streams) device.controls.overlaps += other->products > 0 ? 1 : 0;
  return enqueue(handle, [&device, to = *to, from = *from, bytes, lines] {
    const bool works = device.works();
    for (const auto& other : device.streams)
      device.controls.early_downloads += to.device == TILEMUL_PLUGIN_HOST && other->products > 0 ? 1 : 0;
    for (Index line = 0; line < lines; ++line) {
      char* target = static_cast<char*>(to.memory) + to.offset + line * to.pitch;
      works ? std::memcpy(target, static_cast<char*>(from.memory) + from.offset + line * from.pitch, bytes)
            : std::memset(target, 0x55, bytes);
    }
  });
}

Status gemm(void* handle, const tilemul_plugin_product* given) {
  Stream& stream = stream_of(handle);
  Device& device = devices[stream.device];
  const std::lock_guard lock(device.mutex);
  if (device.kernels.insert(given->a.type).second) take_signals();
  ++stream.products;
  return enqueue(handle, [&device, &stream, product = *given] {
    --stream.products;
    if (!device.works()) return;
    if (host->reference(&product) != TILEMUL_PLUGIN_OK) std::abort();
    if (device.controls.after_product) device.controls.after_product(product);
    for (Index j = 0; stream.device == 3 && j < product.n; ++j) {
      double& first = static_cast<double*>(product.c.memory)[product.c.offset / 8 + j * product.c.column_stride];
      first = first > -0x1p-1022 && first < 0x1p-1022 ? 0 : first;
    }
  });
}

constexpr tilemul_plugin table{
    .count = count,
    .describe = describe,
    .allocate = allocate,
    .release = release,
    .allocate_pinned = [](int, Index bytes, void** address) { return *address = poisoned(bytes), TILEMUL_PLUGIN_OK; },
    .release_pinned = [](int, void* address) { std::free(address); },
    .create_stream = create_stream,
    .destroy_stream = destroy_stream,
    .finish = [](void* handle) { return complete(stream_of(handle), INT64_MAX); },
    .record = record,
    .wait = wait,
    .synchronize =
        [](void* event) { return complete(*static_cast<Event*>(event)->stream, static_cast<Event*>(event)->count); },
    .destroy_event = [](void* event) { delete static_cast<Event*>(event); },
    .copy = copy,
    .gemm = gemm,
    .tune = nullptr,
    .last_error = [] { return message; }};

}  // namespace

}  // namespace tilemul::fake_plugin

tilemul::test::FakeControls* tilemul::test::fake_controls(int device) { return &fake_plugin::devices[device].controls; }

const tilemul_plugin* tilemul_plugin_open(int version, const tilemul_plugin_host* host) {
  tilemul::fake_plugin::host = host;
  tilemul::fake_plugin::take_signals();
  return version == TILEMUL_PLUGIN_VERSION ? &tilemul::fake_plugin::table : nullptr;
}
