#include "runtime/trace.hpp"

#include <pthread.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <chrono>
#include <cinttypes>
#include <functional>
#include <span>
#include <string_view>

#include "runtime/attach.hpp"
#include "runtime/call_log.hpp"
#include "runtime/settings.hpp"

namespace tilemul::internal {
namespace {

using Row = CallTable::Row;

constexpr std::size_t probes = 128;  // rows in which a shape may lie

struct ThisThread {
  std::uint64_t stripe = 0;  // from 1, once it has called
  bool inside_outer_call = false;
};
constinit thread_local ThisThread this_thread;

CallTable* attach_table() {
  CallTable* table = attach<CallTable>();
  if (table == nullptr) return nullptr;
  ++table->programs;
  pthread_atfork(nullptr, nullptr, [] { this_thread.stripe = 0; });
  return table;
}

// At load, so that a report can tell a program that never calls from one that never loaded us.
[[gnu::constructor]] void announce() {
  const int saved = errno;
  call_table();
  call_log();
  errno = saved;
}

/// Odd. The products do not wait for each other.
[[gnu::always_inline]] inline std::uint64_t hash_of(auto... words) {
  constexpr std::uint64_t factors[] = {0x9e37'79b9'7f4a'7c15, 0xbf58'476d'1ce4'e5b9, 0x94d0'49bb'1331'11eb,
                                       0xd6e8'feb8'6659'fd93, 0xff51'afd7'ed55'8ccd, 0xc4ce'b9fe'1a85'ec53};
  const std::uint64_t* factor = factors;
  std::uint64_t sum = 0;
  ((sum += static_cast<std::uint64_t>(words) * *factor++), ...);
  return (sum ^ sum >> 32) | 1;
}

/// Finds or makes a row. If the rows near its place are all taken, it replaces the one with the least time, so that a
/// costly shape is listed however late it comes. Null if another thread takes that row first.
[[gnu::noinline]] Row* row_of(CallTable& table, std::span<Row> rows, std::uint64_t hash, const CallShape& shape) {
  constexpr std::uint64_t changing = 2;  // no hash is even
  Row* cheapest = nullptr;
  std::uint64_t cheapest_hash = 0, least_time = UINT64_MAX;
  for (std::size_t probe = 0; probe < probes; ++probe) {
    Row& row = rows[(hash / 2 + probe) % rows.size()];
    std::uint64_t owner = row.hash.load(std::memory_order_relaxed);
    if (owner == 0 && row.hash.compare_exchange_strong(owner, hash)) {
      row.shape = shape;
      return &row;
    }
    if (owner == hash) return &row;
    // A row without time is just being filled.
    if (const std::uint64_t time = row.nanoseconds; owner != changing && time != 0 && time < least_time) {
      cheapest = &row;
      cheapest_hash = owner;
      least_time = time;
    }
  }
  table.overflowed = true;
  if (cheapest == nullptr || !cheapest->hash.compare_exchange_strong(cheapest_hash, changing)) return nullptr;
  cheapest->calls = cheapest->covered = cheapest->nanoseconds = cheapest->flops = 0;
  cheapest->shape = shape;
  cheapest->hash = hash;
  return cheapest;
}

// A routine's row is found by its name's letters, which all processes agree on. This process then remembers it by the
// name's address: each slot has a hash of that, with the row's index in its lowest bits.
constinit std::array<std::atomic<std::uint64_t>, 4096> known_routines{};
constexpr std::uint64_t routine_count = std::tuple_size_v<decltype(CallTable::routines)>;

std::uint64_t address_hash(const TracedCall& call, std::uint64_t stripe) {
  const auto word = [&](int piece) { return reinterpret_cast<std::uintptr_t>(call.name[piece]); };
  return hash_of(word(0), word(1), word(2), stripe);
}

std::atomic<std::uint64_t>& slot_of(std::uint64_t address) {
  return known_routines[address / 2 % known_routines.size()];
}

Row* routine_row(CallTable& table, const TracedCall& call, const CallShape& shape) {
  if (this_thread.stripe == 0) this_thread.stripe = 1 + table.threads++ % CallTable::stripes;
  const std::uint64_t hash = hash_of(std::hash<std::string_view>()(shape.routine.data()), this_thread.stripe);
  Row* row = row_of(table, table.routines, hash, {.routine = shape.routine});
  if (row == nullptr) return nullptr;
  const std::uint64_t address = address_hash(call, this_thread.stripe);
  const std::uint64_t known = address / routine_count * routine_count + (row - table.routines.data());
  if (slot_of(address).load(std::memory_order_relaxed) != known) slot_of(address) = known;
  return row;
}

std::uint64_t shape_hash(const TracedCall& call, std::uint64_t routine) {
  const auto [m, n, k] = call.work.sizes;
  return hash_of(2 * routine + (call.row_major ? 1 : 0), std::bit_cast<std::uint32_t>(call.flags), m, n, k,
                 call.work.batch);
}

/// Counts a call without its time, if its shape is known to be short and is not due for a sample. The gaps between
/// samples grow with the number of calls.
bool count_untimed(CallTable& table, const TracedCall& call, std::uint64_t stripe) {
  constexpr std::uint64_t longest_gap = 100;
  const std::uint64_t address = address_hash(call, stripe), known = slot_of(address).load(std::memory_order_relaxed);
  if (known / routine_count != address / routine_count) return false;
  const std::uint64_t routine = known % routine_count, hash = shape_hash(call, routine);
  for (std::size_t probe = 0; probe < probes; ++probe) {
    Row& row = table.shapes[(hash / 2 + probe) % table.shapes.size()];
    const std::uint64_t owner = row.hash.load(std::memory_order_relaxed);
    if (owner == 0) break;
    if (owner != hash) continue;
    const std::uint64_t covered = row.covered;
    if (row.nanoseconds >= covered * CallTable::short_nanoseconds) break;
    if (row.calls - covered >= std::min(covered / 8, longest_gap)) break;
    ++table.routines[routine].calls;
    ++row.calls;
    return true;
  }
  return false;
}

/// A timed call stands for the untimed ones of its shape before it, but an interruption of it counts only once.
void count_timed(CallTable& table, const TracedCall& call, const CallShape& shape, std::uint64_t nanoseconds,
                 std::uint64_t flops) {
  Row* routine = routine_row(table, call, shape);
  if (routine == nullptr) return;
  ++routine->calls;
  Row* row = row_of(table, table.shapes, shape_hash(call, routine - table.routines.data()), shape);
  std::uint64_t weight = 1;  // 0 if a later call on another thread has stood for this one
  if (row != nullptr) {
    const std::uint64_t calls = ++row->calls;
    std::uint64_t covered = row->covered;
    while (covered < calls && !row->covered.compare_exchange_weak(covered, calls)) continue;
    weight = calls - std::min(covered, calls);
  }
  const std::uint64_t usual = std::min(nanoseconds, 2 * CallTable::short_nanoseconds);
  for (Row* total : {routine, row}) {
    if (total == nullptr) continue;
    total->nanoseconds += nanoseconds - usual + weight * usual;
    total->flops += weight * flops;
  }
}

/// In nanoseconds.
std::int64_t read_clock() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

/// What an empty interval measures, which is more than the shortest calls take.
std::int64_t clock_latency() {
  std::int64_t least = INT64_MAX;
  for (int trial = 0; trial < 16; ++trial) {
    const std::int64_t start = read_clock();
    least = std::min(least, read_clock() - start);
  }
  return least;
}

// All in integers: the host's locale may have a decimal comma.
void log(const CallShape& shape, std::int64_t nanoseconds, std::uint64_t flops) {
  if (flops == 0)
    return warn("%s: %" PRId64 ".%03" PRId64 " us", shape.text().data(), nanoseconds / 1000, nanoseconds % 1000);
  const std::uint64_t tenths = 10 * flops / nanoseconds;
  warn("%s: %" PRId64 ".%03" PRId64 " us, %" PRIu64 ".%" PRIu64 " GFLOP/s", shape.text().data(), nanoseconds / 1000,
       nanoseconds % 1000, tenths / 10, tenths % 10);
}

}  // namespace

CallTable* call_table() { return Once<attach_table>::get(); }

CallShape shape_of(const TracedCall& call) {
  CallShape shape{.row_major = call.row_major, .sizes = call.work.sizes, .batch = call.work.batch};
  char* end = shape.routine.data();
  for (const std::string_view piece : call.name) end = std::ranges::copy(piece, end).out;
  std::ranges::remove_copy(call.flags, shape.flags.begin(), '\0');
  return shape;
}

bool is_traced() { return settings().verbose || call_table() != nullptr; }

std::int64_t tilemul_private_trace(const TracedCall* call, std::int64_t start) {
  if (!tracing()) return 0;
  this_thread.inside_outer_call = start == 0;
  if (call != nullptr && call_log() != nullptr) log_unread_call(shape_of(*call));
  if (call != nullptr) record(*call, start);
  return read_clock();
}

std::int64_t begin_trace(const TracedCall& call) {
  const ThisThread thread = this_thread;
  if (thread.inside_outer_call) return 0;
  // Without a log, there is a table.
  return !settings().verbose && count_untimed(*call_table(), call, thread.stripe) ? 0 : read_clock();
}

std::int64_t begin_own_trace(const TracedCall& call, std::uint64_t operands) {
  if (call_log() != nullptr && !this_thread.inside_outer_call) {
    if (operands != 0) {
      log_call(shape_of(call), operands);
    } else {
      log_unread_call(shape_of(call));
    }
  }
  return begin_trace(call);
}

void record(const TracedCall& call, std::int64_t start) {
  const std::int64_t elapsed = read_clock() - start;
  if (this_thread.inside_outer_call) return;
  const std::int64_t nanoseconds = std::max<std::int64_t>(elapsed - Once<clock_latency>::get(), 1);
  const std::uint64_t flops = call.work.flops * (is_complex(call.type) ? 4 : 1);
  const CallShape shape = shape_of(call);
  if (CallTable* table = call_table()) count_timed(*table, call, shape, nanoseconds, flops);
  if (settings().verbose) log(shape, nanoseconds, flops);
}

void record_on_device(const char* name, const char* model, std::uint64_t flops) {
  CallTable* table = call_table();
  if (table == nullptr) return;
  const std::uint64_t key = hash_of(std::hash<std::string_view>()(name), std::hash<std::string_view>()(model));
  for (CallTable::Device& row : table->devices) {
    if (std::uint64_t owner = 0; row.key.compare_exchange_strong(owner, key)) {
      std::string_view(name).copy(row.name.data(), row.name.size() - 1);
      std::string_view(model).copy(row.model.data(), row.model.size() - 1);
    }
    if (row.key != key) continue;
    row.flops += flops;
    return;
  }
}

}  // namespace tilemul::internal
